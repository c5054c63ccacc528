import base64
import json
import os
import pickle
import subprocess
import sys
import zipfile

import gymnasium as gym
import numpy as np
import pytest
import torch
from sb3_contrib import QRDQN, TQC, RecurrentPPO
from stable_baselines3 import A2C, DDPG, DQN, PPO, SAC, TD3
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

from tlenvs import load_bundle

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


class Toy(gym.Env):
    """Lopsided spaces, so that a missing offset or scale shows."""

    def __init__(self, discrete=False, observations=None):
        self.observation_space = observations or gym.spaces.Box(-50, 50, (3,), np.float64)
        box = gym.spaces.Box(np.float32([-1 / 3, 2]), np.float32([1, 2.5]))
        self.action_space = gym.spaces.Discrete(3) if discrete else box
        self.observation_space.seed(0)

    def reset(self, *, seed=None, options=None):
        return self.observation_space.sample(), {}

    def step(self, action):
        return self.observation_space.sample(), 30.0, False, False, {}


class Payload:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


def build(algorithm, env, policy="MlpPolicy", settings=(), **options):
    if algorithm in (PPO, A2C, RecurrentPPO):
        options["n_steps"] = 4
    else:
        options["buffer_size"] = 20
    settings = {"net_arch": [8, 6], **dict(settings)}
    model = algorithm(policy, env, policy_kwargs=settings, seed=0, device="cpu", **options)
    with torch.no_grad():
        for parameter in model.policy.parameters():
            parameter += 0.3 * torch.randn_like(parameter)
    return model


def normalised(algorithm, folder, name="model.zip", env=Toy):
    envs = VecNormalize(DummyVecEnv([env]), clip_obs=1.5)
    model = build(algorithm, envs).learn(12)
    model.save(folder / name)
    return model, envs


def rewrite(path, **members):
    with zipfile.ZipFile(path) as archive:
        content = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in content.items():
            archive.writestr(name, members.get(name.partition(".pth")[0], lambda same: same)(data))


OBS = np.random.default_rng(0).normal(size=(50, 3)).astype(np.float32) * 2
TENSOR = torch.tensor(OBS)


@pytest.mark.parametrize(
    ("algorithm", "discrete", "options"),
    [
        (PPO, False, {}),
        (PPO, True, {"settings": {"net_arch": {"pi": [], "vf": [5]}}}),
        (PPO, False, {"use_sde": True, "settings": {"full_std": False}}),
        (PPO, False, {"use_sde": True, "settings": {"squash_output": True, "use_expln": True}}),
        (A2C, True, {"settings": {"activation_fn": torch.nn.LeakyReLU}}),
        (DQN, True, {"settings": {"net_arch": [4] * 7}}),
        (QRDQN, True, {"settings": {"n_quantiles": 5}}),
        (SAC, False, {"settings": {"activation_fn": torch.nn.GELU, "n_critics": 3}}),
        (SAC, False, {"use_sde": True}),
        (SAC, False, {"use_sde": True, "settings": {"clip_mean": 0.0}}),
        (TQC, False, {}),
        (TD3, False, {}),
        (DDPG, False, {"settings": {"activation_fn": torch.nn.Tanh}}),
    ],
)
@torch.no_grad()
def test_models_match_sb3(tmp_path, algorithm, discrete, options):
    model = build(algorithm, Toy(discrete), **options)
    model.save(tmp_path / "model")
    bundle = load_bundle(load_bundle(tmp_path / "model").save(tmp_path / "bundle"))
    actions = model.predict(OBS, deterministic=True)[0]
    np.testing.assert_allclose(bundle.policy(OBS), actions, atol=1e-5, rtol=0)
    assert bundle.action_space == model.action_space
    assert bundle.gamma == model.gamma
    policy = model.policy
    if algorithm in (PPO, A2C):
        values, densities, _ = policy.evaluate_actions(TENSOR, torch.tensor(actions))
        np.testing.assert_allclose(bundle.value(OBS), values[:, 0], atol=1e-5)
        if not policy.squash_output:
            np.testing.assert_allclose(bundle.policy.log_prob(OBS, actions), densities, 1e-4, 1e-4)
    elif discrete:
        expected = policy.q_net(TENSOR) if algorithm is DQN else policy.quantile_net(TENSOR).mean(1)
        np.testing.assert_allclose(bundle.q.all(OBS), expected, atol=1e-5)
    else:
        critics = policy.critic(TENSOR, torch.tensor(policy.scale_action(actions)))
        critics = critics if algorithm is TQC else torch.stack(critics, 1)
        np.testing.assert_allclose(bundle.q(OBS, actions), critics.mean(2).amin(1), atol=1e-5)
    if hasattr(bundle.policy, "gaussian"):
        if algorithm is PPO:
            expected = policy.get_distribution(TENSOR).distribution
        else:
            policy.actor(TENSOR)
            expected = policy.actor.action_dist.distribution
        np.testing.assert_allclose(np.exp(bundle.policy.gaussian(OBS)[1]), expected.stddev, 1e-4)


@pytest.mark.parametrize(
    "space",
    [
        gym.spaces.Discrete(5),
        gym.spaces.MultiDiscrete([2, 3]),
        gym.spaces.Box(-1, 1, (40, 30)),
        gym.spaces.Dict([("z", gym.spaces.Box(0, 1, (2,))), ("a", gym.spaces.Discrete(3))]),
    ],
)
def test_other_observation_spaces(tmp_path, space):
    model = build(PPO, Toy(observations=space), "MlpPolicy" if space.dtype else "MultiInputPolicy")
    model.save(tmp_path / "model")
    obs = gym.vector.utils.batch_space(space, 6).sample()
    expected = model.predict(obs, deterministic=True)[0]
    np.testing.assert_allclose(load_bundle(tmp_path / "model").policy(obs), expected, atol=1e-5)


@pytest.mark.parametrize("algorithm", [PPO, SAC])
@pytest.mark.parametrize(
    "name", ["model/vecnormalize.pkl", "Vec_Normalize.pkl", "model_vecnormalize.pkl"]
)
@torch.no_grad()
def test_a_normaliser_beside_the_zip_is_applied(tmp_path, algorithm, name):
    with torch.enable_grad():
        model, envs = normalised(algorithm, tmp_path)
    with pytest.raises(ValueError, match="trained under VecNormalize"):
        load_bundle(tmp_path / "model.zip")
    (tmp_path / name).parent.mkdir(exist_ok=True)
    envs.save(tmp_path / name)
    bundle, seen = load_bundle(tmp_path / "model.zip"), envs.normalize_obs(20 * OBS)
    actions = model.predict(seen, deterministic=True)[0]
    np.testing.assert_allclose(bundle.policy(20 * OBS), actions, atol=1e-5)
    if algorithm is PPO:
        values = model.policy.predict_values(torch.tensor(seen))[:, 0]
    else:
        unit = torch.tensor(model.policy.scale_action(actions))
        values = torch.cat(model.critic(torch.tensor(seen), unit), 1).amin(1)
    expected = envs.unnormalize_reward(values.numpy())
    np.testing.assert_allclose(bundle.value(20 * OBS), expected, 1e-4, 1e-3)


def test_observations_outside_the_space_show_a_missing_normaliser(tmp_path):
    normalised(TD3, tmp_path, env=lambda: Toy(observations=gym.spaces.Box(5, 6, (3,))))
    with pytest.raises(ValueError, match="trained under VecNormalize"):
        load_bundle(tmp_path / "model.zip")
    assert load_bundle(tmp_path / "model.zip", normalizer=False).policy.normalizer is None


def test_another_models_normaliser_is_not_taken(tmp_path):
    _, envs = normalised(PPO, tmp_path, "mine.zip")
    envs.save(tmp_path / "vecnormalize.pkl")
    build(PPO, Toy()).learn(4).save(tmp_path / "plain_ppo.zip")
    build(SAC, Toy()).learn(4).save(tmp_path / "plain_sac.zip")
    assert load_bundle(tmp_path / "mine.zip").policy.normalizer is not None
    assert load_bundle(tmp_path / "plain_ppo.zip").policy.normalizer is None
    with pytest.raises(ValueError, match="cannot be told"):
        load_bundle(tmp_path / "plain_sac.zip")


def test_pickles_are_not_run(tmp_path):
    model, envs = normalised(PPO, tmp_path)
    marker, path = tmp_path / "ran", tmp_path / "model.zip"
    envs.note = Payload(marker)
    envs.save(tmp_path / "vecnormalize.pkl")
    payload = pickle.dumps(Payload(marker))

    def replace_pickles(text):
        data = json.loads(text)
        for entry in data.values():
            if isinstance(entry, dict) and ":serialized:" in entry:
                entry[":serialized:"] = base64.b64encode(payload).decode()
        return json.dumps(data)

    rewrite(path, data=replace_pickles)
    expected = model.predict(envs.normalize_obs(OBS), deterministic=True)[0]
    np.testing.assert_allclose(load_bundle(path).policy(OBS), expected, atol=1e-5)
    torch.save({"weight": Payload(marker)}, tmp_path / "weights")
    rewrite(path, policy=lambda _: (tmp_path / "weights").read_bytes())
    with pytest.raises(ValueError, match="cannot load"):
        load_bundle(path)
    assert not marker.exists()


def test_importing_needs_neither_torch_nor_sb3(tmp_path):
    build(SAC, Toy()).save(tmp_path / "model.zip")
    code = "import sys, tlenvs; tlenvs.load_bundle(sys.argv[1]); assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code, tmp_path / "model.zip"], check=True)


def test_what_cannot_be_read_rightly_is_refused(tmp_path):
    class Doubling(torch.nn.Tanh):
        pass

    path = tmp_path / "model.zip"
    build(RecurrentPPO, Toy(), "MlpLstmPolicy", {"lstm_hidden_size": 4}).save(path)
    with pytest.raises(ValueError, match="recurrent"):
        load_bundle(path)
    build(PPO, Toy(), settings={"activation_fn": Doubling}).save(path)
    with pytest.raises(ValueError, match="activation"):
        load_bundle(path)
    model = build(PPO, Toy())
    model.policy.mlp_extractor.policy_net[1] = torch.nn.LayerNorm(8)
    model.save(path)
    with pytest.raises(ValueError, match="no part of a plain MLP"):
        load_bundle(path)
    model = build(PPO, Toy())
    model.policy.action_net.bias.data[0] = np.nan
    model.save(path)
    with pytest.raises(ValueError, match="NaN"):
        load_bundle(path)


def test_damaged_zips_are_refused(tmp_path):
    path = tmp_path / "model.zip"
    build(PPO, Toy()).save(path)
    whole = path.read_bytes()
    size_of_data = whole.rindex(b"PK\x01\x02", 0, whole.rindex(b"dataPK\x01\x02")) + 24
    for damaged, message in [
        (whole[: len(whole) // 2], "truncated"),
        (whole.replace(b'"gamma": 0.99', b'"gamma": 0.19'), "CRC"),
        (whole[:size_of_data] + b"\0\0\0\xf0" + whole[size_of_data + 4 :], "absurd size"),
        (b"", "it is not a bundle"),
    ]:
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match=message):
            load_bundle(path)
