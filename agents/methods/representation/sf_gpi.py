"""Successor features with generalised policy improvement, over one task after another."""

from functools import partial
from typing import Any

from pydantic import Field
from torch import Tensor

from agents.core.agent import Agent, Phase
from agents.core.batch import Batch
from agents.methods.keeping import keep, recall
from agents.methods.method import Context, Method
from agents.methods.origins import MEANING
from agents.methods.representation._improvement import (
    CONTINUOUS,
    TeacherSettings,
    actor_shape,
    improve_on_teachers,
)
from agents.methods.representation._library import Library
from agents.methods.representation._stages import OBJECTS, with_settings
from agents.methods.representation._successors import (
    beginning,
    bootstrapped,
    fitting,
    kept_arrays,
    library_agent,
)
from agents.methods.representation._traces import Traces
from agents.methods.representation._weights import (
    RegressedSettings,
    Regression,
    target_weights,
    unshared_features,
)
from agents.methods.showcase import Showcase


class SFGPISettings(RegressedSettings, TeacherSettings):
    use_gpi: bool = Field(True, description="Act on all the policies; else on the newest alone")


def _agent(context: Context, library: Library, source_steps: int = 0) -> Agent:
    steps = fitting(context, library, bootstrapped(library))
    agent = library_agent(context, library, steps, source_steps)
    if library.is_table and context.settings.trace_decay:
        learner: Any = agent.learners["backbone"]
        learner.steps["successors"] = Traces(context, library, agent.envs)
    return agent


def _sources_in_turn(context: Context, library: Library) -> list[Phase]:
    """The last source first, since a sequence lists its latest task first."""
    count, steps = library.shape[0], context.config.source_steps
    agent = _agent(context, library, steps * count)

    def of_this_source(batch: Batch) -> Tensor:
        """Replay also holds the earlier sources' steps. In source i, i + 1 policies are current."""
        return batch.reward_features * (batch.task + 1 == library.current.sum(1))[..., None]

    ridge = context.config.ridge
    agent.learners["weights"] = Regression(agent, library, library, ridge, of_this_source)
    phases = [context.on_source(agent, steps, index) for index in reversed(range(count))]
    return [beginning(p, partial(library.take_over, library, n)) for n, p in enumerate(phases)]


def sf_gpi(context: Context) -> list[Phase]:
    stack, terms = context.stack, context.stack.task.reward_features
    consulted = slice(0 if context.config.use_gpi else -1, None)
    if not stack.actions.discrete:
        return improve_on_teachers(context, "sf_gpi", consulted)
    kept = kept_arrays(context, "sf_gpi", "observation", "action", "reward")
    count = len(kept.get("tastes", context.teachers))
    learned, library = (Library(stack, context.settings, n, terms) for n in (count, count + 1))
    learned.consulted = library.consulted = consulted
    phases = (
        [] if recall(context, "sf_gpi", learned, MEANING) else _sources_in_turn(context, learned)
    )

    agent = _agent(context, library)
    weigh = target_weights(context, agent, library, library)
    keep(agent, "sf_gpi", library)
    inherit = partial(library.take_over, learned, count)
    return [*phases, beginning(context.on_target(agent), inherit, library.release_constants, weigh)]


SF_GPI = Method(
    name="sf_gpi",
    paper="Barreto et al. 2017",
    knowledge=(),
    further_knowledge=dict.fromkeys(CONTINUOUS, ("policy",)),
    backbones=("q_learning", "dqn", *CONTINUOUS),
    phases=sf_gpi,
    settings=SFGPISettings,
    backbone_defaults=actor_shape,
    summary="Learns each task's successor features, regresses the new reward on the env's reward "
    "features, and acts on the best of all the policies.",
    deviations="Every step refreshes every old policy, not only the one that acted. The weights "
    "come from ridge regression, not gradient steps. Policies share a network's hidden layers. "
    "Tables use the backbone's traces; trace_decay=0 is the paper's update. "
    "With continuous actions the old policies are the teachers, the backbone trains the new one "
    "from a copy of the first, and the maximum is over their actions.",
    differences=("R",),
    regime="few-shot",
    requires=unshared_features,
    several_sources=True,
    cost="A step updates policies × reward terms values, where the backbone updates one.",
    showcase=Showcase(
        **with_settings(OBJECTS, source_steps=150_000, source_envs=128),
        off={"use_gpi": False},
        # Only the sources follow this schedule of ε.
        trials=[
            {"learning_rate": 1.0, "trace_decay": 0.0, "epsilon_start": 1.0, "epsilon_until": 1.0}
        ],
    ),
)
