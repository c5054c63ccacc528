"""The `imitation` library's side of against_imitation.py, which runs this in that library's venv.

Its settings are those that it ships as tuned for HalfCheetah, or ours for the network "sac". It
prints [CPU-seconds, return] at each check, and stops at the goal or the time limit.
"""

import json
import sys
import tempfile
import time
from contextlib import suppress
from importlib.resources import files

import gymnasium as gym
import numpy as np
import torch
from imitation.algorithms import bc, dagger
from imitation.algorithms.adversarial.gail import GAIL, RewardNetFromDiscriminatorLogit
from imitation.data import types
from imitation.data.wrappers import RolloutInfoWrapper
from imitation.policies.base import NonTrainablePolicy, NormalizeFeaturesExtractor
from imitation.policies.replay_buffer_wrapper import ReplayBufferRewardWrapper
from imitation.rewards.reward_nets import BasicRewardNet, NormalizedRewardNet
from imitation.util import logger
from imitation.util.networks import RunningNorm
from stable_baselines3 import PPO, SAC
from stable_baselines3.common.buffers import ReplayBuffer
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.vec_env import DummyVecEnv

ENV, ENVS, CHECK_EPISODES = "HalfCheetah-v4", 8, 5
NETWORKS = {
    "32x32": {"net_arch": [32, 32]},
    "128x128": {"net_arch": [128, 128], "activation_fn": torch.nn.ReLU},
}


class Finished(Exception):
    pass


class Teacher(NonTrainablePolicy):
    """A squashed actor on normalised observations, from its arrays."""

    def __init__(self, venv, arrays):
        super().__init__(venv.observation_space, venv.action_space)
        self.arrays = arrays

    def _predict(self, obs, deterministic=False):
        a = self.arrays
        x = ((obs.numpy() - a["mean"]) / a["std"]).clip(-a["clip"], a["clip"])
        for layer in range(2):
            x = np.maximum(x @ a[f"weight{layer}"] + a[f"bias{layer}"], 0)
        return torch.as_tensor(np.tanh(x @ a["weight2"] + a["bias2"])[:, :6])

    def _choose_action(self, obs):
        return self._predict(torch.as_tensor(obs[None]))[0].numpy()


def mean_return(policy) -> float:
    envs = gym.vector.SyncVectorEnv([lambda: gym.make(ENV)] * CHECK_EPISODES)
    obs, total = envs.reset(seed=2000)[0], 0.0
    for _ in range(1000):
        obs, reward, *_ = envs.step(policy.predict(obs, deterministic=True)[0])
        total += reward.mean()
    return float(total)


class Checks:
    """Scores the policy once in `every` CPU-seconds of training, off the clock."""

    def __init__(self, goal: float, limit: float, every: float):
        self.goal, self.limit, self.every = goal, limit, every
        self.start, self.due = time.process_time(), every

    def __call__(self, policy) -> None:
        paused = time.process_time()
        if (spent := paused - self.start) < self.due:
            return
        score = mean_return(policy)
        policy.set_training_mode(True)
        print(json.dumps([spent, score]), flush=True)
        if score >= self.goal or spent >= self.limit:
            raise Finished
        self.due = min(spent + self.every, self.limit)
        self.start += time.process_time() - paused


def train_like_ours(demos, spaces, seed: int, check: Checks, quiet: dict) -> None:
    """GAIL on SAC, with our sizes, rates and steps to an update. The rest is the library's."""
    venv = DummyVecEnv([lambda: gym.make(ENV)] * 24)
    layers = {"hid_sizes": (64, 64), "activation": torch.nn.Tanh}
    reward = BasicRewardNet(*spaces, normalize_input_layer=RunningNorm, **layers)
    paying = RewardNetFromDiscriminatorLogit(reward).predict_processed
    learner = SAC(
        "MlpPolicy",
        venv,
        learning_rate=1e-3,
        buffer_size=150_000,
        learning_starts=24_000,
        batch_size=128,
        tau=0.01,
        gamma=0.97,
        gradient_steps=2,
        replay_buffer_class=ReplayBufferRewardWrapper,
        replay_buffer_kwargs={"replay_buffer_class": ReplayBuffer, "reward_fn": paying},
        policy_kwargs=NETWORKS["128x128"]
        | {"features_extractor_class": NormalizeFeaturesExtractor},
        seed=seed,
    )
    GAIL(
        demonstrations=demos,
        demo_batch_size=128,
        venv=venv,
        gen_algo=learner,
        reward_net=reward,
        gen_train_timesteps=1920,
        n_disc_updates_per_round=30,
        gen_replay_buffer_capacity=150_000,
        disc_opt_kwargs={"lr": 2e-3},
        **quiet,
    ).train(2_400_000, lambda _: check(learner.policy))


def train(method: str, network: str, arrays: dict, seed: int, goal: float, limit: float) -> None:
    name = f"scripts/config/tuned_hps/{method}_seals_half_cheetah_best_hp_eval.json"
    tuned = json.loads(files("imitation").joinpath(name).read_text())
    venv = DummyVecEnv([lambda: RolloutInfoWrapper(gym.make(ENV))] * ENVS)
    venv.seed(seed)
    torch.manual_seed(seed)
    spaces, rng = (venv.observation_space, venv.action_space), np.random.default_rng(seed)
    if method == "dagger":
        print(
            f"its copy of the teacher earns {mean_return(Teacher(venv, arrays))}", file=sys.stderr
        )
    steps = len(arrays["obs"])
    demos = types.Transitions(
        arrays["obs"], arrays["acts"], np.full(steps, {}), arrays["next"], np.zeros(steps, bool)
    )
    folder = tempfile.TemporaryDirectory()
    quiet = {"custom_logger": logger.configure(folder.name, [])}
    shape = NETWORKS.get(network, {}) | {"features_extractor_class": NormalizeFeaturesExtractor}
    check = Checks(goal, limit, limit / 8)

    if network == "sac":
        train_like_ours(demos, spaces, seed, check, quiet)
        return
    if method == "gail":
        settings = tuned["rl"]["rl_kwargs"] | {"n_steps": tuned["rl"]["batch_size"] // ENVS}
        learner = PPO("MlpPolicy", venv, policy_kwargs=shape, seed=seed, **settings)
        reward = BasicRewardNet(*spaces, normalize_input_layer=RunningNorm)
        trainer = GAIL(
            demonstrations=demos,
            venv=venv,
            gen_algo=learner,
            reward_net=NormalizedRewardNet(reward, RunningNorm),
            **tuned["algorithm_kwargs"] | quiet,
        )
        trainer.train(tuned["total_timesteps"], lambda _: check(learner.policy))
        return

    policy, settings = ActorCriticPolicy(*spaces, lambda _: 1e-3, **shape), tuned["bc"]
    cloner = bc.BC(
        observation_space=spaces[0],
        action_space=spaces[1],
        rng=rng,
        policy=policy,
        demonstrations=demos if method == "bc" else None,
        **{key: settings[key] for key in ("batch_size", "l2_weight", "optimizer_kwargs")} | quiet,
    )
    fitting = {
        "n_epochs": settings["train_kwargs"]["n_epochs"],
        "on_batch_end": lambda: check(policy),
        "progress_bar": False,
        "log_rollouts_venv": None,
    }
    if method == "bc":
        cloner.train(**fitting)
    else:
        schedule = tuned["dagger"]["beta_schedule"]["decay_probability"]
        dagger.SimpleDAggerTrainer(
            venv=venv,
            scratch_dir=folder.name,
            expert_policy=Teacher(venv, arrays),
            rng=rng,
            bc_trainer=cloner,
            beta_schedule=dagger.ExponentialBetaSchedule(schedule),
            **quiet,
        ).train(
            tuned["dagger"]["total_timesteps"],
            rollout_round_min_episodes=tuned["dagger"]["rollout_round_min_episodes"],
            bc_train_kwargs=fitting,
        )
    check.due = 0
    check(policy)


if __name__ == "__main__":
    torch.set_num_threads(1)
    torch.optim.Adam([torch.zeros(1, requires_grad=True)]).step()  # Its imports, off the clock.
    method, network, path, seed, goal, limit = sys.argv[1:]
    with suppress(Finished):
        train(method, network, dict(np.load(path)), int(seed), float(goal), float(limit))
