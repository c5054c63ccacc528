"""Stable-Baselines3 and SB3-Contrib models with MLP policies."""

import json
import math
import re
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from tlenvs.knowledge.bundle import Bundle
from tlenvs.knowledge.importers.inert import read_member, read_state_dict
from tlenvs.knowledge.importers.options import Options
from tlenvs.knowledge.importers.sb3_data import saved_space, training_return
from tlenvs.knowledge.importers.sb3_normalizer import Scaling, find_scaling
from tlenvs.knowledge.networks import ACTIVATIONS, MLP
from tlenvs.knowledge.policies import (
    CategoricalPolicy,
    DeterministicPolicy,
    GaussianPolicy,
    GreedyPolicy,
    Policy,
    SquashedGaussianPolicy,
    StateDependentNoisePolicy,
)
from tlenvs.knowledge.spaces import action_count
from tlenvs.knowledge.values import DiscreteNetworkQ, NetworkQ, NetworkValue

Layer = tuple[np.ndarray, np.ndarray]

_AS_FUNCTION = "load it with SB3 and give Bundle(policy=function) its predict"


@dataclass
class _Model:
    """A saved policy. Reading a layer removes it, so what is left over was not understood."""

    tensors: dict[str, np.ndarray]
    settings: dict[str, Any]
    activation: str
    actions: Space
    scaling: Scaling

    def layers(self, *names: str) -> list[Layer]:
        """The named Linear layers, and those of the named Sequentials, as [in, out] and bias."""
        found = []
        for name in names:
            numbered = (f"{name}.{2 * i}" for i in range(len(self.tensors)))
            for layer in (name, *numbered):
                if f"{layer}.weight" in self.tensors:
                    weight, bias = (self.tensors.pop(f"{layer}.{x}") for x in ("weight", "bias"))
                    found.append((weight.T, bias))
        return found

    def network(self, layers: list[Layer]) -> MLP:
        return MLP([weight for weight, _ in layers], [bias for _, bias in layers], self.activation)

    def critic(self, name: str, outputs: int = 1) -> MLP:
        """A Q network in the env's reward units, averaging its quantiles if it has them."""
        *hidden, last = self.layers(name)
        weight, bias = (
            self.scaling.reward_scale * x.reshape(*x.shape[:-1], -1, outputs).mean(-2) for x in last
        )
        return self.network([*hidden, (weight, bias)])

    def box(self) -> dict[str, Any]:
        """The arguments of a policy that stretches tanh over the action space."""
        if not isinstance(self.actions, spaces.Box) or len(self.actions.shape) != 1:
            raise ValueError(f"actions in {self.actions} cannot be read; {_AS_FUNCTION}")
        if not self.actions.is_bounded():
            raise ValueError(f"its actions have no limits, {self.actions}; {_AS_FUNCTION}")
        low, high = self.actions.low, self.actions.high
        limits = {"low": low, "high": high, "normalizer": self.scaling.normalizer}
        return {"center": low / 2 + high / 2, "scale": high / 2 - low / 2, **limits}

    def state_dependent(self, network: MLP, log_std: np.ndarray, **options: Any) -> Policy:
        std = np.exp(log_std)
        if self.settings.get("use_expln"):
            std = np.where(log_std > 0, np.log1p(log_std.clip(0) + 1e-6) + 1, std)
        std = np.broadcast_to(std, network.weights[-1].shape)
        return StateDependentNoisePolicy(network, std, **self.box(), **options)

    def twin_q(self) -> NetworkQ:
        names = dict.fromkeys(re.findall(r"\bcritic\.qf\d+", " ".join(self.tensors)))
        box = self.box()
        networks = [self.critic(name) for name in names]
        return NetworkQ(networks, box["center"], box["scale"], self.scaling.normalizer)


def _actor_critic(model: _Model) -> dict[str, Any]:
    normalizer = model.scaling.normalizer
    shared = model.layers("mlp_extractor.shared_net")
    actor = model.network(shared + model.layers("mlp_extractor.policy_net", "action_net"))
    critic = model.network(shared + model.layers("mlp_extractor.value_net", "value_net"))
    value = NetworkValue(critic, normalizer, model.scaling.reward_scale)
    if isinstance(model.actions, spaces.Discrete):
        return {"policy": CategoricalPolicy(actor, normalizer), "value": value}
    box, log_std = model.box(), model.tensors.pop("log_std")
    policy: Policy
    if log_std.ndim == 2:
        squashed = bool(model.settings.get("squash_output"))
        policy = model.state_dependent(actor, log_std, squashed=squashed)
    else:
        policy = GaussianPolicy(actor, log_std, box["low"], box["high"], normalizer)
    return {"policy": policy, "value": value}


def _soft_actor_critic(model: _Model) -> dict[str, Any]:
    clips_mean = "actor.mu.0.weight" in model.tensors
    *hidden, mean = model.layers("actor.latent_pi", "actor.mu")
    policy: Policy
    if "actor.log_std" in model.tensors:
        limit = float(model.settings.get("clip_mean", 2)) if clips_mean else math.inf
        log_std = model.tensors.pop("actor.log_std")
        policy = model.state_dependent(model.network([*hidden, mean]), log_std, mean_limit=limit)
    else:
        (spread,) = model.layers("actor.log_std")
        both = np.hstack([mean[0], spread[0]]), np.hstack([mean[1], spread[1]])
        policy = SquashedGaussianPolicy(model.network([*hidden, both]), **model.box())
    return {"policy": policy, "q": model.twin_q()}


def _deterministic_actor_critic(model: _Model) -> dict[str, Any]:
    policy = DeterministicPolicy(model.network(model.layers("actor.mu")), **model.box())
    return {"policy": policy, "q": model.twin_q()}


def _q_learner(model: _Model) -> dict[str, Any]:
    name = "q_net.q_net" if "q_net.q_net.0.weight" in model.tensors else "quantile_net.quantile_net"
    network = model.critic(name, action_count(model.actions, model))
    q = DiscreteNetworkQ(network, model.scaling.normalizer)
    return {"policy": GreedyPolicy(q), "q": q}


# By the module of the policy class: the algorithms that use it, and its reader.
_FAMILIES: dict[str, tuple[str, Callable[[_Model], dict[str, Any]]]] = {
    "stable_baselines3.common.policies": ("PPO, A2C or TRPO", _actor_critic),
    "stable_baselines3.dqn.policies": ("DQN", _q_learner),
    "stable_baselines3.sac.policies": ("SAC", _soft_actor_critic),
    "stable_baselines3.td3.policies": ("TD3 or DDPG", _deterministic_actor_critic),
    "sb3_contrib.qrdqn.policies": ("QR-DQN", _q_learner),
    "sb3_contrib.tqc.policies": ("TQC", _soft_actor_critic),
}


def read(archive: zipfile.ZipFile, path: Path, options: Options) -> Bundle:
    """The policy and values of a saved model."""
    if not {"data", "policy.pth"} <= set(archive.namelist()):
        raise ValueError(
            "the zip holds no Stable-Baselines3 model; if it holds a folder, unpack it"
        )
    options.allow("an SB3 model", "normalizer")
    data = json.loads(read_member(archive, "data"))
    module = data["policy_class"].get("__module__")
    if module not in _FAMILIES:
        raise ValueError(f"policies from {module} cannot be read; {_AS_FUNCTION}")
    algorithm, read_parts = _FAMILIES[module]
    on_policy = read_parts is _actor_critic
    settings = data.get("policy_kwargs") or {}
    observations, actions = (
        saved_space(data["observation_space"]),
        saved_space(data["action_space"]),
    )
    tensors = read_state_dict(read_member(archive, "policy.pth"))
    _require_plain_inputs(observations, settings)
    activation = _activation(settings.get("activation_fn"), "tanh" if on_policy else "relu")
    scaling = find_scaling(path, data, observations, on_policy, options)
    parts = read_parts(_Model(tensors, settings, activation, actions, scaling))
    if unread := [name for name in tensors if not name.partition(".")[0].endswith("_target")]:
        raise ValueError(f"its layer {unread[0]} is no part of a plain MLP; {_AS_FUNCTION}")
    return Bundle(
        observations,
        actions,
        **parts,
        gamma=data["gamma"] if isinstance(data.get("gamma"), int | float) else None,
        source_steps=data["num_timesteps"] if isinstance(data.get("num_timesteps"), int) else None,
        provenance={
            "format": "Stable-Baselines3",
            "algorithm": algorithm,
            "normalizer": scaling.file,
            "training_return": training_return(data),
        },
    )


def _require_plain_inputs(space: Space, settings: dict[str, Any]) -> None:
    extractor = settings.get("features_extractor_class", "torch_layers.FlattenExtractor")
    if not re.search(r"torch_layers\.(Flatten|Combined)Extractor", str(extractor)):
        raise ValueError(f"its features extractor, {extractor}, is code; {_AS_FUNCTION}")
    for part in space.values() if isinstance(space, spaces.Dict) else [space]:
        if isinstance(part, spaces.Box) and len(part.shape) == 3 and part.dtype == np.uint8:
            raise ValueError(f"policies over images cannot be read; {_AS_FUNCTION}")


def _activation(printed_class: str | None, default: str) -> str:
    if printed_class is None:
        return default
    match = re.fullmatch(r"<class 'torch\.nn\.modules\.\w+\.(\w+)'>", printed_class)
    names = {name.replace("_", ""): name for name in ACTIVATIONS}
    if match is None or match[1].lower() not in names:
        raise ValueError(f"its activation, {printed_class}, cannot be read; {_AS_FUNCTION}")
    return names[match[1].lower()]
