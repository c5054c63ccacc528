"""The learners that transfer methods build on, by name."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from agents.backbones import dqn, least_squares, ppo, sac, td3, temporal_difference, trpo
from agents.backbones.presets import preset_values
from agents.backbones.settings import BackboneSettings
from agents.core.agent import Agent
from agents.core.stack import Stack
from agents.core.tasks import Task
from tlenvs.errors import unknown


@dataclass(frozen=True)
class Backbone:
    """`deep` backbones use networks and may run on a GPU; the others always run on the CPU."""

    name: str
    build: Callable[[Stack, Any], Agent]
    settings: type[BackboneSettings]
    actions: Literal["discrete", "bounded", "any"]
    deep: bool = True

    def objection(self, task: Task) -> str | None:
        """Why this backbone cannot train on the task, if it cannot."""
        actions = task.actions
        if self.actions == "discrete" and not actions.discrete:
            return f"{self.name} needs Discrete actions, but {task.name} has {actions.space}"
        if self.actions == "bounded" and (actions.discrete or not actions.bounded):
            return f"{self.name} needs bounded Box actions, but {task.name} has {actions.space}"
        return None

    def settings_for(
        self, task: Task, steps: int, preset: str, values: dict[str, Any]
    ) -> BackboneSettings:
        """The preset's settings for the task, with `values` on top."""
        if objection := self.objection(task):
            fitting = [other.name for other in BACKBONES.values() if not other.objection(task)]
            raise ValueError(f"{objection}; these would fit: {', '.join(fitting)}")
        if values.get("hindsight_goals"):  # Neighbouring steps get different goals.
            values = {"n_step": 1} | values
        return self.settings.checked(preset_values(self.name, preset, task.robot, steps) | values)


_td, _ls = temporal_difference, least_squares
BACKBONES = {
    backbone.name: backbone
    for backbone in (
        Backbone("q_learning", _td.q_learning, _td.TraceSettings, "discrete", deep=False),
        Backbone("sarsa", _td.sarsa, _td.TraceSettings, "discrete", deep=False),
        Backbone("r_learning", _td.r_learning, _td.AverageRewardSettings, "discrete", deep=False),
        Backbone("lspi", _ls.lspi, _ls.BatchSettings, "discrete", deep=False),
        Backbone("fqi", _ls.fqi, _ls.BatchSettings, "discrete", deep=False),
        Backbone("dqn", dqn.dqn, dqn.DQNSettings, "discrete"),
        Backbone("soft_q", dqn.soft_q, dqn.SoftQSettings, "discrete"),
        Backbone("a2c", ppo.a2c, ppo.A2CSettings, "any"),
        Backbone("ppo", ppo.ppo, ppo.PPOSettings, "any"),
        Backbone("trpo", trpo.trpo, trpo.TRPOSettings, "any"),
        Backbone("ddpg", td3.ddpg, td3.DDPGSettings, "bounded"),
        Backbone("td3", td3.td3, td3.TD3Settings, "bounded"),
        Backbone("sac", sac.sac, sac.SACSettings, "bounded"),
    )
}


def find_backbone(name: str) -> Backbone:
    if name not in BACKBONES:
        raise unknown("backbone", name, BACKBONES)
    return BACKBONES[name]


def preferred_backbones(task: Task) -> list[str]:
    """The backbones that fit a task, the default one first."""
    order = ["q_learning"] * bool(task.observations.states) + ["sac", "dqn", "ppo", *BACKBONES]
    return [name for name in dict.fromkeys(order) if not BACKBONES[name].objection(task)]
