"""The demonstrations that a method learns from, in the target's spaces."""

import numpy as np
from gymnasium.spaces import Discrete
from pydantic import Field

from agents.backbones.settings import Settings
from agents.core.models import Model
from agents.methods.method import Context
from tlenvs import Bundle
from tlenvs.knowledge import Demonstrations

_RECORDED_EPISODES = 10


class DemonstrationSettings(Settings):
    demonstrations: int | None = Field(
        None, gt=0, description="Episodes to use; None: all that the bundle holds, or else 10"
    )
    demonstration_noise: float = Field(
        0.0,
        ge=0,
        description="On the teacher's actions in a recording: in half-ranges, or a discrete chance",
    )

    def recorded(self) -> tuple[int, float]:
        """The episodes and the noise of a recording."""
        return self.demonstrations or _RECORDED_EPISODES, self.demonstration_noise

    def check_against(self, teacher: Bundle) -> None:
        """Noise on stored actions would pair them with the outcomes of other actions."""
        asked = "demonstration_noise" in self.model_fields_set and self.demonstration_noise
        if asked and "demonstrations" in teacher.original.parts:
            raise ValueError(
                "demonstration_noise is for recording a policy, and the bundle holds episodes "
                "already; store bundle.record(noise=...) in it, or for wrong labels "
                "demonstrations.degrade(action_noise=...)"
            )


def recording(teacher: Bundle, config: DemonstrationSettings) -> Demonstrations:
    """The teacher's policy in its source. The run is charged for these steps."""
    episodes, noise = config.recorded()
    return teacher.original.record(episodes=episodes, noise=noise)


def source_demonstrations(context: Context, teacher: Bundle | None = None) -> Demonstrations:
    """Those that the bundle holds, or else a recording of its policy, in the source's own spaces.

    All seeds share them, as they share the teacher.
    """
    original = (teacher or context.knowledge).original
    count = context.config.demonstrations
    if "demonstrations" not in original.parts:
        return recording(original, context.config)
    held = original.demonstrations
    if count and count > len(held.ends):
        raise ValueError(
            f"demonstrations={count}, but the bundle holds {len(held.ends)} episodes; ask for fewer"
        )
    return held.subsample(count) if count else held


def demonstrations(context: Context, teacher: Bundle | None = None) -> Demonstrations:
    """The same in the target's spaces. Unless `source_rewards` is set, rewards are the target's."""
    teacher = teacher or context.knowledge
    held = teacher.original.replace(demonstrations=source_demonstrations(context, teacher))
    mapping = teacher.mapping_from_original
    return (held.through(mapping) if mapping else held).demonstrations


def demonstration_fields(
    context: Context, model: Model, demos: Demonstrations | None = None
) -> dict[str, np.ndarray]:
    """The fields of a collected step, as a `Dataset` takes them; `reward` only if it is known."""
    demos = demonstrations(context) if demos is None else demos
    space = context.stack.actions.space
    actions = demos.actions - space.start if isinstance(space, Discrete) else demos.actions
    fields = {
        "obs": model.perceive(_columns(demos.observations)),
        "action": actions.reshape(len(demos), -1),
        "next_obs": model.perceive(_columns(demos.next_observations)),
        "terminated": demos.terminated,
        "truncated": demos.truncated,
        "time": np.arange(len(demos)) - demos.starts.repeat(demos.lengths),
    }
    if demos.rewards is not None:
        fields["reward"] = demos.rewards
    return {name: np.asarray(field, np.float32) for name, field in fields.items()}


def _columns(observations: np.ndarray) -> np.ndarray | dict[str, object]:
    keys = observations.dtype.names
    return {key: _columns(observations[key]) for key in keys} if keys else observations
