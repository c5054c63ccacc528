"""The domain that a bundle belongs to: one of this package's, or any Gymnasium id."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import gymnasium as gym
from gymnasium import Space

import tlenvs
from tlenvs.knowledge.cache import digest_of
from tlenvs.knowledge.spaces import agree

if TYPE_CHECKING:
    from tlenvs.domains import Domain

Origin: TypeAlias = "Domain | str"

# No colon: Gymnasium would import the module that stands before one.
_PLAIN_ID = re.compile(r"[\w./-]+")
_CARRY = "carry it across with pair.knowledge(bundle) or bundle.through(mapping)"


@dataclass(frozen=True)
class GymnasiumDomain:
    """A foreign Gymnasium id, with the little of a Domain that bundles use."""

    id: str

    def make(self) -> gym.Env:
        try:
            return gym.make(self.id)
        except gym.error.Error as error:
            raise ValueError(f"cannot make {self.id}: {error} Name another domain.") from None

    def make_vec(self, count: int, **options: Any) -> gym.vector.VectorEnv:
        return gym.vector.SyncVectorEnv([self.make] * count, **options)


def as_origin(domain: Any) -> Origin:
    """A Domain for a Domain or one of this package's ids; any other id stays text."""
    if not isinstance(domain, str):
        if not isinstance(domain, tlenvs.Domain):
            raise TypeError(f"domain must be a tlenvs Domain or a Gymnasium id, not {domain!r}")
        return domain
    plain = domain.rpartition(":")[2]
    return tlenvs.domain(plain) if is_ours(plain) else domain


def is_ours(env_id: str) -> bool:
    """Whether this package registered the id."""
    return env_id.startswith("TL") and env_id in tlenvs.ids()


def runnable(origin: Origin) -> Any:
    """Something with `make` and `make_vec`."""
    return GymnasiumDomain(origin) if isinstance(origin, str) else origin


def name_of(origin: Any) -> str:
    """A short name for messages."""
    return origin if isinstance(origin, str) else str(getattr(origin, "id", origin))


def cache_key(domain: "Domain") -> str:
    """A digest that equal domains share, and that an edit to a user's model file changes."""
    data = domain.to_data()
    del data["id"]
    files = [data.get("options", {}).get("xml_file"), data.get("definition", {}).get("mjcf")]
    paths = [Path(file).expanduser() for file in files if file]
    return digest_of([data, [path.read_bytes().hex() for path in paths if path.is_file()]])


def origin_to_data(origin: "Origin | None") -> dict[str, Any] | None:
    """The manifest's entry."""
    if isinstance(origin, str):
        return {"gymnasium": origin.rpartition(":")[2]}
    return None if origin is None else {"tlenvs": origin.to_data()}


def origin_from_data(data: dict[str, Any] | None) -> "Origin | None":
    """The inverse of `origin_to_data`."""
    if data is None:
        return None
    if "tlenvs" in data:
        return tlenvs.Domain.from_data(data["tlenvs"])
    if not is_plain_id(data["gymnasium"]):
        raise ValueError(f"its domain {data['gymnasium']!r} is not a plain Gymnasium id")
    return data["gymnasium"]


def is_plain_id(text: object) -> bool:
    """Whether `gym.make(text)` would look only among the ids that are already registered."""
    return isinstance(text, str) and bool(_PLAIN_ID.fullmatch(text))


def spaces_of(origin: Origin) -> tuple[Space, Space]:
    """The observation space and the action space."""
    if not isinstance(origin, str):
        return origin.observation_space, origin.action_space
    env = GymnasiumDomain(origin).make()
    env.close()
    return env.observation_space, env.action_space


def require_fit(
    observation_space: Space, action_space: Space, origin: Origin, home: "Origin | None" = None
) -> None:
    """Raise ValueError unless a bundle with these spaces, made in `home`, can act in the domain."""
    observations, actions = spaces_of(origin)
    for what, ours, theirs, bounds in (
        ("observations", observation_space, observations, False),
        ("actions", action_space, actions, True),
    ):
        if not agree(ours, theirs, bounds=bounds):
            raise ValueError(
                f"the bundle's {what}, {describe(ours)}, do not fit those of {name_of(origin)}, "
                f"{describe(theirs)}; use a bundle of that domain, or {_CARRY}"
            )
    # Equal spaces can mean other things: HalfCheetah's are Walker2d's.
    if home is not None and home != origin:
        names = _entry_names(home), _entry_names(origin)
        if all(names) and names[0] != names[1]:
            raise ValueError(
                f"the bundle is for {name_of(home)}, whose observations or actions mean other "
                f"things than those of {name_of(origin)}; {_CARRY}"
            )


def _entry_names(origin: Origin) -> Any:
    """What the entries of the spaces are, where this package has the domain or its twin."""
    if isinstance(origin, str):
        twin = f"TL{origin.rpartition('-v')[0]}-v0"
        if not is_ours(twin):
            return None
        origin = tlenvs.domain(twin)
    return tuple(origin.observation_names), tuple(origin.action_names)


def describe(space: Space) -> str:
    """The space on one line."""
    return " ".join(str(space).split())
