"""Copy a teacher's weights into a model, folding the pair's mapping into the outer layers.

The mapping is taken to be linear, and every copy is then checked against the mapped teacher.
"""

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from gymnasium import spaces

from agents.backbones.linear import LinearModel
from agents.core.distributions import ActionRange
from agents.core.encoder import LEAST_STD
from agents.core.layers import Net, assign, to_numpy
from agents.core.models import ActorCritic, Model, QCritic, QNetwork
from agents.core.stack import Stack
from agents.methods.method import Context
from agents.methods.teacher import network_input
from tlenvs import Bundle, knowledge

_PROBES = 32
_NUDGE = 2.0**-6  # A power of two, so that the slope of an identity comes out exact.


def teacher_shape(teacher: Bundle, backbone: str) -> dict[str, Any]:
    """The settings that give a backbone the networks of a teacher that it could copy."""
    policy = teacher.original.policy
    copying_backbones = {
        knowledge.SquashedGaussianPolicy: ("sac",),
        knowledge.DeterministicPolicy: ("td3", "ddpg"),
        knowledge.GaussianPolicy: ("ppo", "a2c", "trpo"),
        knowledge.CategoricalPolicy: ("ppo", "a2c", "trpo"),
        knowledge.GreedyPolicy: ("dqn", "soft_q"),
    }.get(type(policy), ())
    return teacher_layers(teacher) if backbone in copying_backbones else {}


def teacher_layers(teacher: Bundle) -> dict[str, Any]:
    """The settings that give a backbone the hidden layers of the teacher's policy, if any do."""
    network = _dense_part(getattr(teacher.original.policy, "network", None))
    if network is None or network.activation not in ("relu", "tanh"):
        return {}
    return {"hidden": [len(bias) for bias in network.biases[:-1]], "activation": network.activation}


def copy_teacher(context: Context, model: Model) -> set[str]:
    """Copy what can be copied exactly, and return which of "policy" and "values" that is."""
    with torch.no_grad():
        copier = _Copier(context.stack, context.knowledge, model)
        if isinstance(model, ActorCritic):
            copied = {"policy": copier.actor(model), "values": copier.critic(model)}
        else:
            copied = dict.fromkeys(("policy", "values"), copier.action_values(model))
    return {name for name, exact in copied.items() if exact}


def copy_features(stack: Stack, teacher: Bundle, model: Model, net: Net) -> bool:
    """Copy the convolutions of the teacher's policy into `net`, or else its first layer.

    Returns whether `net` then computes the teacher's features exactly.
    """
    return _Copier(stack, teacher, model).lowest_layers(net)


def _probes(stack: Stack) -> Any:
    """Observations of the target on which to check a copy."""
    space = stack.observations.space
    if isinstance(space, spaces.Discrete):
        return np.arange(space.n) + space.start
    with closing(stack.task.envs(_PROBES, threads=1)) as envs:
        probes = envs.start(list(range(_PROBES)))
    if isinstance(space, spaces.Box) and not stack.observations.image:
        return np.random.default_rng(0).normal(probes, 0.1).clip(space.low, space.high)
    return probes


class _Copier:
    def __init__(self, stack: Stack, teacher: Bundle, model: Model) -> None:
        self.teacher, self.source = teacher, teacher.original
        self.mapping, self.stack = teacher.mapping_from_original, stack
        self.encoder, self.probes = model.encoder, _probes(stack)
        self.slope, self.offset = self._observation_map()
        self._hold_constants()
        rows = stack.tensor(model.perceive(self.probes)).expand(stack.size, -1, -1)
        self.features = lambda: model.encode(rows)
        self.encoder_taken = False

    def lowest_layers(self, net: Net) -> bool:
        policy: Any = self.source.policy
        theirs, seen = policy.network, network_input(self.teacher, self.probes)
        if isinstance(theirs, knowledge.ConvNetwork):
            if not (net.convolutions and net.convolutions.fits(theirs)):
                return False
            net.convolutions.load(theirs)
            return np.array_equal(seen, self.probes)
        first = net.layers[0]
        alike = (net.activation, first.bias.shape[-1]) == (theirs.activation, len(theirs.biases[0]))
        if self.slope is None or not alike or len(net.layers) < 2:
            return False
        ours = self._reading_target(theirs, policy)
        assign(first.weight, ours.weights[0])
        assign(first.bias, ours.biases[0])
        rows = knowledge.flatten(self.stack.observations.space, self.probes)
        rows = normalizer(rows) if (normalizer := self.encoder.export(0)) else rows
        found = rows @ ours.weights[0] + ours.biases[0]
        return _same(found, seen @ theirs.weights[0] + theirs.biases[0])

    def actor(self, model: ActorCritic) -> bool:
        policy: Any = self.source.policy
        dense = _dense_part(getattr(policy, "network", None))
        if not dense or type(policy) is not model.actor.stored_as:
            return False
        policy = self._acting_in_target(policy)
        if policy is None or not self._fits(model.actor.net, policy.network):
            return False
        model.actor.load(replace(policy, network=self._reading_target(policy.network, policy)))
        acted = to_numpy(model.actor(self.features()).mode()[0])
        return _same(self.stack.actions.for_env(acted), self.teacher.policy(self.probes))

    def critic(self, model: ActorCritic) -> bool:
        critic = model.critic
        if isinstance(critic, QCritic):
            return self.source.has("q") and self._q_critic(critic, self.source.q)
        value = self.source.value if self.source.has("value") else None
        if not isinstance(value, knowledge.NetworkValue) or not self._fits(
            critic.net, value.network
        ):
            return False
        critic.net.load(self._reading_target(value.network, value))
        critic.fix_scale(value.scale)
        return _same(
            value.scale * to_numpy(critic(self.features())[0]), self.teacher.value(self.probes)
        )

    def action_values(self, model: Any) -> bool:
        q: Any = self.source.q
        wanted = self.teacher.q.all(self.probes)  # type: ignore[attr-defined]
        if isinstance(model, LinearModel) and model.tiles is None:
            assign(model.weights, wanted)
        elif isinstance(q, knowledge.LinearQ) and isinstance(model, LinearModel):
            if len(q.weights) != model.features:
                return False
            assign(model.weights, q.weights[:, self._source_choices()])
        elif isinstance(q, knowledge.DiscreteNetworkQ) and isinstance(model, QNetwork):
            network = _dense_part(q.network) and _with_outputs(q.network, self._source_choices())
            if not self._fits(model.net, network):
                return False
            model.net.load(self._reading_target(network, q))
        else:
            return False
        return _same(to_numpy(model.q(self.features())[0]), wanted)

    def _q_critic(self, critic: QCritic, q: Any) -> bool:
        span = critic.range
        if not isinstance(q, knowledge.NetworkQ) or not self._fits(critic.net, q.networks[0]):
            return False
        middle = ActionRange(self.stack).center
        slope, offset = _linear_part(self.mapping.action_to_source, middle)
        # From the model's unit action to the teacher's.
        action_map = (
            span.scale[:, None] * slope / q.scale,
            (span.center @ slope + offset - q.center) / q.scale,
        )
        for member in range(critic.members):
            network = q.networks[member % len(q.networks)]
            critic.net.load(self._reading_target(network, q, action_map), member)
        actions = self.teacher.policy(self.probes)
        tried = self.stack.tensor(actions).expand(self.stack.size, -1, -1)
        found = to_numpy(critic(self.features(), tried)[0]).min(0)
        kept = replace(q, networks=q.networks[: critic.members])
        seen = self.mapping.obs_to_source(self.probes), self.mapping.action_to_source(actions)
        return _same(
            found, kept.bound(self.source.observation_space, self.source.action_space)(*seen)
        )

    def _fits(self, net: Net, network: Any) -> bool:
        if net.convolutions:
            return self.source.observation_space.shape == net.convolutions.image and net.fits(
                network
            )
        return self.slope is not None and net.fits(network)

    def _observation_map(self) -> tuple[Any, Any]:
        """The source's flat observation as `target's @ slope + offset`."""
        source, target = self.source.observation_space, self.stack.observations
        if target.image or type(source) is not type(target.space):
            return None, None
        if isinstance(source, spaces.Discrete):
            states = self.mapping.obs_to_source(self.probes) - source.start
            return np.eye(source.n)[states], np.zeros(source.n)
        if isinstance(source, spaces.Box):
            return _linear_part(self.mapping.obs_to_source, self.probes.mean(0))
        return (
            (np.eye(target.width), np.zeros(target.width))
            if source == target.space
            else (None, None)
        )

    def _hold_constants(self) -> None:
        """Keep the entries that never varied for the teacher at its mean, in the map and probes.

        Its weights on them were never fitted, and its normaliser would clip any change.
        """
        theirs = getattr(self.source.policy, "normalizer", None)
        if theirs is None or self.slope is None or not self.encoder.can_normalize:
            return
        held = np.isclose(theirs.std, LEAST_STD) & self.slope.any(0)
        if not held.any():
            return
        space = self.stack.observations.space
        rows = knowledge.flatten(space, self.probes)
        gaps = theirs.mean - (rows @ self.slope + self.offset)
        rows = rows + (held * gaps) @ np.linalg.pinv(self.slope)
        self.probes = _refilled(space, self.probes, rows)
        self.slope, self.offset = self.slope * ~held, np.where(held, theirs.mean, self.offset)

    def _source_choices(self) -> np.ndarray:
        actions = self.stack.actions
        choices = actions.for_env(np.arange(actions.count)[:, None])
        return self.mapping.action_to_source(choices) - self.source.action_space.start  # type: ignore[attr-defined]

    def _acting_in_target(self, policy: Any) -> Any:
        """The policy with the target's actions as outputs, each taken from one of the source's."""
        actions, network = self.stack.actions, policy.network
        if actions.discrete:
            return replace(policy, network=_with_outputs(network, self._source_choices()))
        middle = self.mapping.action_to_source(ActionRange(self.stack).center)
        slope, offset = _linear_part(self.mapping.action_to_target, middle)
        columns = np.abs(slope).argmax(0)
        factor = slope[columns, np.arange(actions.width)]
        if not factor.all():
            return None
        bounds: dict[str, Any] = {"low": actions.low, "high": actions.high}
        # Neither a tanh nor a clip of the teacher's fits a range that is wider than it can reach.
        ends = np.sort([end[columns] * factor + offset for end in (policy.low, policy.high)], 0)
        slack = 1e-3 * np.abs(factor)
        if (ends[0] - slack > actions.low).any() or (ends[1] + slack < actions.high).any():
            return None
        if isinstance(policy, knowledge.GaussianPolicy):
            network = _with_outputs(network, columns, factor, offset)
            log_std = policy.log_std[columns] + np.log(np.abs(factor))
            return replace(policy, network=network, log_std=log_std, **bounds)
        center, scale = (
            policy.center[columns] * factor + offset,
            policy.scale[columns] * abs(factor),
        )
        signs = np.sign(factor)
        if isinstance(policy, knowledge.SquashedGaussianPolicy):
            columns, signs = np.r_[columns, columns + len(slope)], np.r_[signs, abs(signs)]
        network = _with_outputs(network, columns, signs)
        return replace(policy, network=network, center=center, scale=scale, **bounds)

    def _reading_target(self, network: Any, owner: Any, action_map: Any = None) -> Any:
        """The network with the model's features as inputs."""
        dense = _dense_part(network)
        first, bias = dense.weights[0], dense.biases[0]
        sources = len(first) - (len(action_map[1]) if action_map else 0)
        weights = first[:sources]
        if dense is network:  # Images are read as they are.
            theirs = owner.normalizer or knowledge.Normalizer(np.zeros(sources), np.ones(sources))
            ours = self._take_normalizer(theirs)
            slope = ours.std[:, None] * self.slope / theirs.std
            offset = (ours.mean @ self.slope + self.offset - theirs.mean) / theirs.std
            weights, bias = slope @ weights, bias + offset @ weights
        if action_map:
            weights = np.vstack([weights, action_map[0] @ first[sources:]])
            bias = bias + action_map[1] @ first[sources:]
        return _with_layer(network, 0, weights, bias)

    def _take_normalizer(self, theirs: knowledge.Normalizer) -> knowledge.Normalizer:
        """Normalise the entries that the teacher reads as it does; others stay free to adapt."""
        entries = len(self.slope)
        if not self.encoder.can_normalize:
            return knowledge.Normalizer(np.zeros(entries), np.ones(entries))
        if not self.encoder_taken:
            self.encoder_taken = True
            read, source = self.slope.any(1), np.abs(self.slope).argmax(1)
            factor = np.where(read, self.slope[np.arange(entries), source], 1.0)
            mean = np.where(read, (theirs.mean - self.offset)[source] / factor, 0.0)
            std = np.where(read, theirs.std[source] / np.abs(factor), 1.0)
            self.encoder.fix(knowledge.Normalizer(mean, std, theirs.clip), read)
        return self.encoder.export(0)  # type: ignore[return-value]


def _refilled(space: spaces.Space, batch: Any, rows: np.ndarray) -> Any:
    """A batch of observations, with its Box entries taken from flat rows."""
    if not isinstance(space, spaces.Dict):
        return rows.reshape(batch.shape) if isinstance(space, spaces.Box) else batch
    parts = np.hsplit(rows, np.cumsum([*map(spaces.flatdim, space.values())])[:-1])
    return {k: _refilled(space[k], batch[k], part) for k, part in zip(space, parts, strict=True)}


def _linear_part(function: Callable[..., Any], near: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The slope and offset for which `function(x) = x @ slope + offset` around a point."""
    point = (np.asarray(near, float) / _NUDGE).round() * _NUDGE
    nudged = point + _NUDGE * np.eye(point.size).reshape(-1, *point.shape)
    here = np.ravel(function(point)).astype(float)
    slope = (np.reshape(function(nudged), (point.size, -1)) - here) / _NUDGE
    return slope, here - point.ravel() @ slope


def _dense_part(network: Any) -> Any:
    """A perceptron, or the one behind convolutions; None for any other network."""
    dense = network.head if isinstance(network, knowledge.ConvNetwork) else network
    return dense if isinstance(dense, knowledge.MLP) else None


def _with_layer(network: Any, index: int, weight: np.ndarray, bias: np.ndarray) -> Any:
    dense = _dense_part(network)
    weights, biases = list(dense.weights), list(dense.biases)
    weights[index], biases[index] = weight, bias
    changed = replace(dense, weights=weights, biases=biases)
    return changed if dense is network else replace(network, head=changed)


def _with_outputs(network: Any, columns: np.ndarray, factor: Any = 1, shift: Any = 0) -> Any:
    dense = _dense_part(network)
    weight, bias = dense.weights[-1][:, columns], dense.biases[-1][columns]
    return _with_layer(network, -1, weight * factor, bias * factor + shift)


def _same(ours: np.ndarray, theirs: np.ndarray) -> bool:
    return bool(np.abs(ours - theirs).max() <= 1e-3 * max(1.0, np.abs(theirs).max()))
