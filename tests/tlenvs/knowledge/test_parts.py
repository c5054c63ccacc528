import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import spaces
from torch import distributions as D

from tlenvs import knowledge as k
from tlenvs.knowledge.networks import ACTIVATIONS

RNG = np.random.default_rng(1)
OBS = spaces.Box(-np.inf, np.inf, (3,))
BOX = spaces.Box(np.float32([-2, 0]), np.float32([2, 1]))
RANGE = {"center": [0, 0.5], "scale": [2, 0.5], "low": BOX.low, "high": BOX.high}


@pytest.mark.parametrize("name", sorted(set(ACTIVATIONS) - {"identity"}))
def test_activations_are_torchs(name):
    x = np.linspace(-100, 100, 4001, dtype=np.float32)
    expected = getattr(torch.nn.functional, name)(torch.tensor(x))
    np.testing.assert_allclose(ACTIVATIONS[name](x.copy()), expected, atol=1e-5, rtol=1e-6)


def test_convolutions_are_torchs(mlp):
    first, second = torch.nn.Conv2d(3, 4, 4, 2), torch.nn.Conv2d(4, 5, 3, 1)
    head = mlp(5 * 3 * 4, 8, 2)
    network = k.ConvNetwork(
        [first.weight.detach().numpy(), second.weight.detach().numpy()],
        [first.bias.detach().numpy(), second.bias.detach().numpy()],
        [2, 1],
        head,
    )
    images = RNG.integers(256, size=(6, 13, 15, 3), dtype=np.uint8)
    maps = second(first(torch.tensor(images).permute(0, 3, 1, 2) / 255).relu()).relu()
    expected = head(maps.flatten(1).detach().numpy())
    pixels = spaces.Box(0, 255, (13, 15, 3), np.uint8)
    q = k.Bundle(pixels, spaces.Discrete(2), q=k.DiscreteNetworkQ(network)).q
    np.testing.assert_allclose(q.all(images), expected, atol=1e-5)
    np.testing.assert_allclose(q.all(images[2]), expected[2], atol=1e-5)


@pytest.mark.parametrize(
    "space",
    [
        spaces.Box(0, 1, (2, 3)),
        spaces.Box(0, 1, ()),
        spaces.Discrete(4, start=-1),
        spaces.MultiDiscrete([[2, 3], [4, 2]], start=[[1, 0], [0, -1]]),
        spaces.MultiBinary(3),
        spaces.Dict(b=spaces.Discrete(2), a=spaces.Tuple([spaces.Box(0, 1), spaces.Discrete(3)])),
    ],
)
def test_flatten_is_gymnasiums_on_batches(space):
    batched = gym.vector.utils.batch_space(space, 5)
    batched.seed(0)
    batch = batched.sample()
    rows = list(gym.vector.utils.iterate(batched, batch))
    expected = [spaces.flatten(space, row) for row in rows]
    np.testing.assert_array_equal(k.flatten(space, batch), expected)
    np.testing.assert_array_equal(k.flatten(space, rows[0]), expected[0])


def test_squashed_density_is_torchs_and_matches_the_samples(mlp):
    policy = k.SquashedGaussianPolicy(mlp(3, 8, 4), **RANGE)
    obs = RNG.normal(size=(7, 3))
    mean, log_std = (torch.tensor(x).double() for x in policy.gaussian(obs))
    stretch = D.AffineTransform(torch.tensor(RANGE["center"]), torch.tensor(RANGE["scale"]))
    exact = D.TransformedDistribution(D.Normal(mean, log_std.exp()), [D.TanhTransform(), stretch])
    actions = policy.sample(obs, RNG)
    expected = exact.log_prob(torch.tensor(actions).double()).sum(-1)
    np.testing.assert_allclose(policy.log_prob(obs, actions), expected, atol=1e-4)
    assert np.isfinite(policy.log_prob(obs, BOX.high)).all()
    many = policy.sample(np.tile(obs[0], (20_000, 1)), RNG)
    unit = np.arctanh(((many - RANGE["center"]) / RANGE["scale"]).clip(-0.999999, 0.999999))
    np.testing.assert_allclose(unit.std(0), log_std[0].exp(), rtol=0.03)


def test_gaussian_policy_clips_actions_and_scores_the_unclipped(mlp):
    network = k.MLP([np.zeros((3, 2))], [[5.0, 0.5]])
    policy = k.GaussianPolicy(network, [0, np.log(2)], BOX.low, BOX.high)
    assert policy(np.zeros(3)).tolist() == [2, 0.5]
    assert policy.log_prob(np.zeros(3), [5, 0.5]) == pytest.approx(-np.log(4 * np.pi))


def test_every_leading_shape_gives_the_rows(mlp):
    normalizer = k.Normalizer([1, 2, 3], [2, 2, 2], clip=1)
    bundle = k.Bundle(
        OBS,
        BOX,
        policy=k.DeterministicPolicy(mlp(3, 8, 2), **RANGE, normalizer=normalizer),
        q=k.NetworkQ([mlp(5, 8, 1), mlp(5, 8, 1)], RANGE["center"], RANGE["scale"], normalizer),
    )
    obs = RNG.normal(size=(4, 5, 3))
    assert bundle.policy(obs).shape == (4, 5, 2)
    assert bundle.value(obs[:0]).shape == (0, 5)
    np.testing.assert_allclose(bundle.policy(obs)[1, 2], bundle.policy(obs[1, 2]), atol=1e-6)
    action = bundle.policy(obs[1, 2])
    x = np.r_[((obs[1, 2] - [1, 2, 3]) / 2).clip(-1, 1), (action - [0, 0.5]) / [2, 0.5]]
    least = min(network(x)[0] for network in bundle.q.networks)
    assert bundle.value(obs)[1, 2] == pytest.approx(least, abs=1e-6)
    with pytest.raises(ValueError, match="deterministic"):
        bundle.policy.log_prob(obs, action)
    with pytest.raises(ValueError, match=r"do not end in \(3,\)"):
        bundle.policy(np.zeros((3, 1)))


def test_discrete_spaces_may_start_anywhere():
    table = np.log([[0.2, 0.8], [0.9, 0.1]])
    states, actions = spaces.Discrete(2, start=5), spaces.Discrete(2, start=-1)
    for policy in (
        k.CategoricalPolicy(k.MLP([table], [np.zeros(2)])),
        k.GreedyPolicy(k.TableQ(2 * table), temperature=2),
        k.TablePolicy(np.exp(table)),
    ):
        policy = k.Bundle(states, actions, policy=policy).policy
        assert policy([5, 6]).tolist() == [0, -1]
        np.testing.assert_allclose(policy.probabilities(5), [0.2, 0.8], rtol=1e-6)
        np.testing.assert_allclose(policy.log_prob([5, 6], 0), table[:, 1], rtol=1e-6)
        assert (policy.sample(np.full(5000, 5), 0) == 0).mean() == pytest.approx(0.8, abs=0.02)
        with pytest.raises(ValueError, match="from 5 to 6"):
            policy(4)


def test_a_discrete_q_gives_a_policy_and_a_value():
    table = np.arange(12.0).reshape(6, 2) * [1, -1]
    bundle = k.Bundle(spaces.MultiDiscrete([2, 3]), spaces.Discrete(2), q=k.TableQ(table))
    assert bundle.value([[1, 0], [0, 2]]).tolist() == [6, 4]
    assert bundle.policy.probabilities([1, 1]).tolist() == [1, 0]


def test_a_table_over_vectors_takes_the_nearest_state():
    value = k.TableValue([1, 2, 3], states=np.array([[0, 0], [0, 1], [1, 1.0]]))
    bundle = k.Bundle(spaces.Box(0, 1, (2,)), spaces.Discrete(2), value=value)
    assert bundle.value([[0.9, 1], [0, 0.2]]).tolist() == [3, 1]
    assert bundle.value([0, 1]) == 2


def test_tiles_generalise_with_distance():
    tiles = k.TileCoding([0, -1], [1, 1], tilings=8, tiles=4)
    active = tiles.active(RNG.uniform(-2, 2, size=(500, 2)))
    assert (active // 25 == np.arange(8)).all()
    assert tiles.size == 200

    def shared(distance):
        return (tiles.active([0.26, 0]) == tiles.active([0.26 + distance, 0])).sum()

    assert [shared(d) for d in (0, 0.125, 0.25)] == [8, 4, 0]
    q = k.LinearQ(np.ones((200, 2)) * [1, 2], features=tiles)
    assert q.all([0.5, 0]).tolist() == [8, 16]


def test_plain_functions_get_one_row_at_a_time():
    def in_place(obs):
        obs *= 2
        return int(obs[0] > 0)

    bundle = k.Bundle(
        OBS,
        spaces.Discrete(2),
        policy=in_place,
        q=lambda obs, action: obs[1] * action,
        dynamics=k.CallableDynamics(lambda obs, action: obs + action[:, None], batched=True),
    )
    obs = np.array([[1.0, 2, 3], [-1, 5, 0], [1, 7, 0]])
    assert bundle.policy(obs).tolist() == [1, 0, 1]
    assert bundle.value(obs).tolist() == [2, 0, 7]
    assert bundle.q.all(obs[0]).tolist() == [0, 2]
    assert bundle.dynamics(obs[0], 1).tolist() == [2, 3, 4]
    with pytest.raises(ValueError, match="are needed"):
        bundle.replace(value=lambda obs: obs).value(obs)


def test_parts_copy_the_weights_that_they_are_given():
    weight = np.ones((3, 1), np.float32)
    network = k.MLP([weight], [[0]])
    weight *= 2
    assert network(np.ones(3)) == 3


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda mlp: k.MLP([[[np.nan]]], [[0]]), "NaN"),
        (lambda mlp: k.MLP([np.ones((2, 3))], [np.ones(2)]), r"\[in, out\]"),
        (lambda mlp: mlp(2, 2, activation="rellu"), "Did you mean 'relu'"),
        (lambda mlp: k.Normalizer([0], [0]), "positive std"),
        (lambda mlp: k.Bundle(OBS, BOX, value=k.NetworkValue(mlp(4, 1))), "4 inputs"),
        (lambda mlp: k.Bundle(OBS, BOX, policy=k.CategoricalPolicy(mlp(3, 2))), "Discrete"),
        (lambda mlp: k.Bundle(OBS, BOX, value=k.TableValue([1])), "states="),
        (lambda mlp: k.Bundle(OBS, BOX, gamma=1.5), "gamma"),
        (lambda mlp: k.Bundle(OBS, BOX).q, "has no q: train"),
        (lambda mlp: k.Bundle(OBS, BOX).has("polcy"), "Did you mean 'policy'"),
    ],
)
def test_bad_parts_are_refused(mlp, build, message):
    with pytest.raises(ValueError, match=message):
        build(mlp)
