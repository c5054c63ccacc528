"""What a transfer method is: a function from a context to phases, with what it needs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from agents.backbones.settings import Settings
from agents.core.agent import Agent, Phase
from agents.core.stack import Stack
from tlenvs import Bundle, Pair


@dataclass(frozen=True)
class Context:
    """`knowledge` takes the target's observations and gives its actions; `config` is the method's
    settings; `backbone()` makes the agent that scratch would be."""

    pair: Pair
    knowledge: Bundle
    stack: Stack
    backbone: Callable[[], Agent]
    config: Any

    def on_target(self, agent: Agent) -> Phase:
        """The phase that spends the whole budget on the target."""
        return Phase("target", agent, self.stack.steps, self.stack.task)


@dataclass(frozen=True)
class Method:
    """`knowledge` names what the bundle must hold.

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

    def objection(self, knowledge: Bundle, backbone: str) -> str | None:
        """Why the method cannot run with this bundle on this backbone, if it cannot."""
        if backbone not in self.backbones:
            return f"{self.name} runs on {', '.join(self.backbones)}, not on {backbone}"
        if missing := [kind for kind in self.knowledge if not knowledge.has(kind)]:
            return (
                f"{self.name} needs the teacher's {' and '.join(missing)}, which the bundle lacks"
            )
        return None
