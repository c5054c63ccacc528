"""What a transfer method is: a function from a context to phases, with what it needs."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from types import CodeType, FunctionType
from typing import Any

from agents.backbones.settings import Settings
from agents.core.agent import Agent, Phase
from agents.core.stack import Stack
from tlenvs import Bundle, Pair


@dataclass(frozen=True)
class Context:
    """`knowledge` takes the target's observations and gives its actions; `config` is the method's
    settings, and `settings` the backbone's. The knowledge may have come through another mapping
    than the pair's."""

    pair: Pair
    knowledge: Bundle
    stack: Stack
    build: Callable[[Stack, Any], Agent]
    settings: Any
    config: Any

    def backbone(self, **changes: Any) -> Agent:
        """The agent that scratch would be, but for any `changes` to its settings."""
        return self.build(self.stack, self.settings.checked(dict(self.settings) | changes))

    def on_target(self, agent: Agent) -> Phase:
        """The phase that spends the whole budget on the target."""
        return Phase("target", agent, self.stack.steps, self.stack.task)


@dataclass(frozen=True)
class Method:
    """`knowledge` names what the bundle must hold, and `further_knowledge` what more it must on
    some backbones.

    `backbone_defaults` gives settings that suit the teacher. Scratch gets them too.
    """

    name: str
    paper: str
    knowledge: tuple[str, ...]
    backbones: tuple[str, ...]
    phases: Callable[[Context], list[Phase]]
    settings: type[Settings] = Settings
    deviations: str = "None."
    backbone_defaults: Callable[[Bundle, str], dict[str, Any]] = lambda bundle, backbone: {}
    further_knowledge: dict[str, tuple[str, ...]] = field(default_factory=dict, hash=False)

    @property
    def fingerprint(self) -> str:
        """A digest of the code of `phases`, and of the numbers and texts that it refers to."""
        return hashlib.sha256(repr(_recipe(self.phases)).encode()).hexdigest()[:16]

    def objection(self, knowledge: Bundle, backbone: str) -> str | None:
        """Why the method cannot run with this bundle on this backbone, if it cannot."""
        if backbone not in self.backbones:
            return f"{self.name} runs on {', '.join(self.backbones)}, not on {backbone}"
        needed = *self.knowledge, *self.further_knowledge.get(backbone, ())
        if missing := " and ".join(kind for kind in needed if not knowledge.has(kind)):
            return (
                f"{self.name} on {backbone} needs the teacher's {missing}, which the bundle lacks"
            )
        return None


def _recipe(value: Any, module: dict[str, Any] | None = None, within: tuple[Any, ...] = ()) -> Any:
    """Plain data for a function, with the helpers that it calls in its own `module`."""
    parts: list[Any]
    if isinstance(value, partial):
        parts = [value.func, *value.args, *sorted(value.keywords.items())]
    elif isinstance(value, tuple | list):
        parts = list(value)
    elif isinstance(value, CodeType) and module is not None:
        parts = [value.co_code, value.co_names, value.co_consts, *map(module.get, value.co_names)]
    elif isinstance(value, FunctionType) and value not in within:
        if module is not None and value.__globals__ is not module:
            return value.__qualname__
        module, within = value.__globals__, (*within, value)
        parts = [value.__code__, value.__defaults__, list((value.__kwdefaults__ or {}).items())]
        parts += [cell.cell_contents for cell in value.__closure__ or ()]
    else:
        return value if isinstance(value, int | float | str | bytes) else type(value).__name__
    return [_recipe(part, module, within) for part in parts]
