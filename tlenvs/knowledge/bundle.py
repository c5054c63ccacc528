"""The bundle: what a teacher knows, with what makes that usable."""

import json
import math
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import Space

from tlenvs.errors import unknown
from tlenvs.knowledge import origins, rollouts
from tlenvs.knowledge.cache import digest_of
from tlenvs.knowledge.callables import CallableDynamics, CallablePolicy, CallableQ, CallableValue
from tlenvs.knowledge.demonstrations import Demonstrations
from tlenvs.knowledge.dynamics import Dynamics
from tlenvs.knowledge.encoding import Encoder, decode
from tlenvs.knowledge.fingerprints import fingerprint, mapping_fingerprint, part_fingerprint
from tlenvs.knowledge.folder import read_folder, write_folder
from tlenvs.knowledge.mapped import carry
from tlenvs.knowledge.origins import Origin
from tlenvs.knowledge.parts import Part
from tlenvs.knowledge.policies import GreedyPolicy, Policy
from tlenvs.knowledge.recordings import record_once
from tlenvs.knowledge.simulated import own_dynamics
from tlenvs.knowledge.values import DiscreteQ, Q, Value

DEFAULT_EPISODES = 10
INFERRED_SPACES = "inferred from the data"
_FACTS = ("gamma", "measured_return", "source_steps")
_TRAIN = "train a teacher with `tlagents train`, or load one that has it"


@dataclass(frozen=True)
class _Slot:
    """A kind of knowledge: its class, the wrapper for a plain function, and how to get it."""

    holds: type
    wrap: Callable[[Any], Part] | None
    advice: str


_SLOTS = {
    "policy": _Slot(Policy, CallablePolicy, f"{_TRAIN}, or use bundle.replace(policy=function)"),
    "value": _Slot(Value, CallableValue, f"{_TRAIN}, or use bundle.replace(value=function)"),
    "q": _Slot(Q, CallableQ, f"{_TRAIN} (SAC, TD3 and DQN learn a Q; PPO does not)"),
    "dynamics": _Slot(
        Dynamics,
        CallableDynamics,
        "use bundle.replace(dynamics=...) with tlenvs.knowledge.fit_dynamics(demonstrations), or "
        "with SimulatorDynamics(domain) if it may be inexact",
    ),
    "demonstrations": _Slot(
        Demonstrations,
        None,
        "record them from a policy with bundle.record(domain), or load a dataset with load_bundle",
    ),
}


class MissingKnowledge(ValueError):
    """A bundle lacks the kind of knowledge that was asked for."""


@dataclass(eq=False, repr=False)
class PolicyValue(Value):
    """`q(obs, policy(obs))`, the value of a bundle that holds none."""

    q: Q
    policy: Policy

    def __call__(self, obs: Any) -> np.ndarray:
        return self.q(obs, self.policy(obs))


class Bundle:
    """Any of a policy, values, a dynamics model and demonstrations, for one pair of spaces.

    The first four may be plain functions of one observation (and action). What a bundle does not
    hold but can work out, it offers too: a greedy policy from a discrete Q, a value from Q and the
    policy, demonstrations from the policy and the domain, dynamics from the domain's simulator.
    Asking for anything else raises
    `MissingKnowledge`. `parts` is what it holds.
    """

    def __init__(
        self,
        observation_space: Space | None = None,
        action_space: Space | None = None,
        domain: "Origin | None" = None,
        *,
        policy: Policy | Callable[..., Any] | None = None,
        value: Value | Callable[..., Any] | None = None,
        q: Q | Callable[..., Any] | None = None,
        dynamics: Dynamics | Callable[..., Any] | None = None,
        demonstrations: Demonstrations | None = None,
        extras: dict[str, Part] | None = None,
        gamma: float | None = None,
        measured_return: float | None = None,
        source_steps: int | None = None,
        provenance: dict[str, Any] | None = None,
    ) -> None:
        self.domain = None if domain is None else origins.as_origin(domain)
        if observation_space is None or action_space is None:
            if self.domain is None:
                raise ValueError("a bundle needs a domain, or observation_space and action_space")
            observation_space, action_space = origins.spaces_of(self.domain)
        if not (isinstance(observation_space, Space) and isinstance(action_space, Space)):
            raise TypeError("a bundle's spaces must be Gymnasium spaces; name a domain as domain=")
        if self.domain is not None and not isinstance(self.domain, str):
            origins.require_fit(observation_space, action_space, self.domain)
        self.observation_space, self.action_space = observation_space, action_space
        given = zip(_SLOTS, (policy, value, q, dynamics, demonstrations), strict=True)
        self.parts = {name: self._adopt(name, part) for name, part in given if part is not None}
        self.extras = {name: self._bind(part) for name, part in (extras or {}).items()}
        self.gamma = _number("gamma", gamma, float, 0, 1)
        self.measured_return = _number("measured_return", measured_return, float)
        self.source_steps = _number("source_steps", source_steps, int, 0)
        self.provenance = dict(provenance or {})
        self.mapping: Any = None
        self._before_mapping: Bundle | None = None
        self._derived: dict[str, Part] = {}

    @property
    def policy(self) -> Policy:
        """The teacher: `policy(obs)`, `policy.sample(obs, rng)`, `policy.log_prob(obs, action)`."""
        return self._get("policy")

    @property
    def value(self) -> Value:
        """V: `value(obs)`."""
        return self._get("value")

    @property
    def q(self) -> Q:
        """Q: `q(obs, action)`, and `q.all(obs)` over discrete actions."""
        return self._get("q")

    @property
    def dynamics(self) -> Dynamics:
        """The model: `dynamics(obs, action)` is the next observation."""
        return self._get("dynamics")

    @property
    def demonstrations(self) -> Demonstrations:
        """Those held, or else ten episodes of the policy in the domain where it was made."""
        return self._get("demonstrations")

    @property
    def original(self) -> "Bundle":
        """The bundle before any mapping."""
        return self if self._before_mapping is None else self._before_mapping.original

    @property
    def mapping_from_original(self) -> Any:
        """All the mappings that the bundle has gone through, as one; None if there are none."""
        earlier = self._before_mapping and self._before_mapping.mapping_from_original
        return earlier.then(self.mapping) if earlier else self.mapping

    @property
    def fingerprint(self) -> str:
        """A digest of the knowledge, its domain and γ, which saving and loading do not change.

        Functions and mappings count by their answers to a few fixed questions.
        """
        parts = {name: part_fingerprint(part) for name, part in (self.parts | self.extras).items()}
        content = [parts, origins.origin_to_data(self.domain), self.gamma]
        content.append(fingerprint([self.observation_space, self.action_space]))
        if self._before_mapping is not None:
            content += [self._before_mapping.fingerprint, mapping_fingerprint(self.mapping)]
        return digest_of(content)

    def has(self, kind: str) -> bool:
        """Whether the bundle holds, or can work out, this kind of knowledge."""
        if kind not in _SLOTS:
            raise unknown("kind of knowledge", kind, _SLOTS)
        return kind in self.parts or self._derivation(kind) is not None

    def replace(self, **changes: Any) -> "Bundle":
        """This bundle with some of the constructor's arguments changed; None removes a part."""
        kept = ("observation_space", "action_space", "domain", "extras", *_FACTS, "provenance")
        if "policy" in changes:
            changes.setdefault("measured_return", None)
        arguments: dict[str, Any] = {name: getattr(self, name) for name in kept}
        arguments |= self.parts | changes
        if isinstance(changes.get("domain"), str):
            origins.require_fit(
                arguments["observation_space"],
                arguments["action_space"],
                origins.as_origin(changes["domain"]),
            )
        bundle = Bundle(**arguments)
        if self._before_mapping is not None:
            removed = {name: None for name in _SLOTS if name in changes and changes[name] is None}
            bundle._before_mapping = self._before_mapping.replace(**removed)
            bundle.mapping = self.mapping
        return bundle

    def for_domain(self, domain: Origin) -> "Bundle":
        """This bundle, checked to fit `domain`, which becomes its own if it has none.

        A dataset whose file gave no spaces takes the domain's, its actions clipped as an env would.
        """
        domain = origins.as_origin(domain)
        if self.provenance.get("spaces") == INFERRED_SPACES and set(self.parts) == {
            "demonstrations"
        }:
            observation_space, action_space = origins.spaces_of(domain)
            demos = self.demonstrations.bound(observation_space, action_space)
            return self.replace(
                observation_space=observation_space,
                action_space=action_space,
                domain=domain,
                demonstrations=demos.clipped(),
                provenance=self.provenance | {"spaces": "the domain's"},
            )
        origins.require_fit(self.observation_space, self.action_space, domain, self.domain)
        return self if self.domain is not None else self.replace(domain=domain)

    def through(self, mapping: Any) -> "Bundle":
        """The bundle in the spaces of the mapping's target.

        Values and dynamics stay the source's beliefs. Demonstrations are carried when first asked
        for. The return measured in the source stays with `original`.
        """
        source = self.for_domain(mapping.source)
        bundle = Bundle(
            mapping.target.observation_space,
            mapping.target.action_space,
            mapping.target,
            gamma=self.gamma,
            source_steps=self.source_steps,
            provenance=self.provenance | {"mapped_from": origins.name_of(mapping.source)},
        )
        bundle._before_mapping, bundle.mapping = source, mapping
        return bundle

    def evaluate(
        self, domain: "Origin | None" = None, episodes: int = DEFAULT_EPISODES, seed: int = 0
    ) -> np.ndarray:
        """The deterministic policy's return in each episode, reset with `seed`, `seed + 1`, ..."""
        return rollouts.evaluate(self.policy, self._place(domain), episodes, seed)

    def record(
        self,
        domain: "Origin | None" = None,
        *,
        episodes: int | None = None,
        steps: int | None = None,
        seed: int = 0,
        noise: float = 0.0,
        stochastic: bool = False,
        cache: bool = True,
    ) -> Demonstrations:
        """Demonstrations of the policy in `domain`, by default the bundle's own.

        Give `episodes` (ten by default) or `steps`. `noise` disturbs the actions that are taken:
        in half-ranges of a Box, or as the chance of a random discrete action. `stochastic` samples
        from the policy. Equal arguments give equal data, which is kept in the cache.
        """
        if episodes is not None and steps is not None:
            raise ValueError("give episodes or steps, and not both")
        if steps is None and episodes is None:
            episodes = DEFAULT_EPISODES
        place, policy = self._place(domain), self.policy
        request: dict[str, Any] = {"episodes": episodes, "steps": steps, "seed": seed}
        request |= {"noise": noise, "stochastic": stochastic}
        record = record_once if cache else rollouts.record
        return self._bind(record(policy, place, **request))

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the bundle as the folder `path`. A failure leaves any bundle there whole."""
        from pydantic_core import to_json

        encoder = Encoder()
        content = {"domain": origins.origin_to_data(self.domain)}
        for name in ("observation_space", "action_space", *_FACTS):
            content[name] = encoder.encode(getattr(self, name), name)
        content["provenance"] = json.loads(
            to_json(self.provenance, inf_nan_mode="strings", fallback=_plain)
        )
        held = {name: self._get(name) for name in _SLOTS if self._holds(name)}
        for group, parts in (("parts", held), ("extras", self.extras)):
            content[group] = {name: encoder.encode(part, name) for name, part in parts.items()}
        folder = Path(path).expanduser()
        write_folder(folder, content, encoder.arrays)
        return folder

    def __repr__(self) -> str:
        home = "no domain" if self.domain is None else origins.name_of(self.domain)
        return f"Bundle({home}: {', '.join(filter(self._holds, _SLOTS)) or 'empty'})"

    def _holds(self, kind: str) -> bool:
        before = self._before_mapping
        return kind in self.parts or (before is not None and before._holds(kind))

    def _get(self, kind: str) -> Any:
        if kind in self.parts:
            return self.parts[kind]
        if kind not in self._derived:
            derive = self._derivation(kind)
            if derive is None:
                raise MissingKnowledge(f"{self!r} has no {kind}: {_SLOTS[kind].advice}")
            self._derived[kind] = derive()
        return self._derived[kind]

    def _derivation(self, kind: str) -> Callable[[], Part] | None:
        """How to work out a kind that the bundle does not hold."""
        before = self._before_mapping
        if before is not None and before.has(kind):
            return lambda: carry(before._get(kind), self.mapping, before.domain)
        if kind == "policy" and isinstance(q := self.parts.get("q"), DiscreteQ):
            return lambda: self._bind(GreedyPolicy(q))
        if kind == "value" and self.has("q") and self.has("policy"):
            return lambda: self._bind(PolicyValue(self.q, self.policy))
        if kind == "demonstrations" and self.domain is not None and self.has("policy"):
            return self.record
        if kind == "dynamics" and before is None and not isinstance(self.domain, str | None):
            model = own_dynamics(self.domain)
            return None if model is None else lambda: self._bind(model)
        return None

    def _adopt(self, kind: str, part: Any) -> Part:
        slot = _SLOTS[kind]
        if slot.wrap is not None and callable(part) and not isinstance(part, Part):
            part = slot.wrap(part)
        if not isinstance(part, slot.holds):
            raise TypeError(f"{kind} must be a {slot.holds.__name__}, not {type(part).__name__}")
        return self._bind(part)

    def _bind(self, part: Any) -> Any:
        return part.bound(self.observation_space, self.action_space)

    def _place(self, domain: "Origin | None") -> Origin:
        """Where to run the policy."""
        domain = self.domain if domain is None else origins.as_origin(domain)
        if domain is None:
            raise ValueError("the bundle does not say which domain it is for; name one")
        origins.require_fit(self.observation_space, self.action_space, domain, self.domain)
        return domain


def read_bundle(folder: Path) -> Bundle:
    """The bundle that `Bundle.save` wrote."""
    try:
        manifest, arrays = read_folder(folder)
        bundle = Bundle(
            decode(manifest["observation_space"], arrays),
            decode(manifest["action_space"], arrays),
            **{name: decode(part, arrays) for name, part in manifest["parts"].items()},
            extras={name: decode(part, arrays) for name, part in manifest["extras"].items()},
            **{name: manifest[name] for name in _FACTS},
            provenance=manifest["provenance"],
        )
        # Checked where it is used, so that a bundle opens even if its simulator is not installed.
        bundle.domain = origins.origin_from_data(manifest["domain"])
        return bundle
    except ValueError as error:
        raise ValueError(f"cannot load the bundle {folder}: {error}") from error
    except (LookupError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError(f"the manifest of {folder} breaks the bundle format: {error!r}") from error


def _number(
    name: str, number: Any, kind: type, least: float = -math.inf, most: float = math.inf
) -> Any:
    if number is None:
        return None
    if not (math.isfinite(number) and least <= number <= most):
        raise ValueError(f"{name} must be finite and from {least} to {most}, not {number}")
    return kind(number)


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)
