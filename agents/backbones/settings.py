"""Hyper-parameters that several backbones share."""

from collections.abc import Callable, Iterable
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, ValidationError
from torch import Tensor

from agents.core.optimizer import Adam
from agents.core.stack import Stack
from tlenvs.errors import unknown


class Settings(BaseModel):
    """Typed, checked and documented hyper-parameters."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def checked(cls, values: dict[str, Any]) -> Self:
        """Build from a user's values, with a one-line error for the first bad one."""
        for name in values:
            if name not in cls.model_fields:
                raise unknown("setting", name, cls.model_fields)
        try:
            return cls(**values)
        except ValidationError as error:
            first = error.errors()[0]
            name = str(first["loc"][0])
            raise ValueError(f"setting {name}={values[name]!r}: {first['msg']}") from None


class BackboneSettings(Settings):
    envs: int = Field(1, gt=0, le=65_536, description="Envs that each seed steps side by side")
    gamma: float = Field(0.99, ge=0, le=1, description="Discount")


class DeepSettings(BackboneSettings):
    learning_rate: float = Field(3e-4, gt=0, description="Adam's step size")
    anneal: bool = Field(False, description="Lower the learning rate linearly to zero")
    hidden: tuple[PositiveInt, ...] = Field((64, 64), description="Sizes of the hidden layers")
    activation: Literal["relu", "tanh"] = Field("relu", description="Of the hidden layers")
    normalize: bool = Field(False, description="Standardise observations by running statistics")

    def adam(self, stack: Stack, parameters: Iterable[Tensor], **options: float) -> Adam:
        clock = stack.clock if self.anneal else None
        return Adam(parameters, self.learning_rate, anneal_on=clock, **options)


class EpsilonSettings(Settings):
    epsilon_start: float = Field(1.0, ge=0, le=1, description="Share of random actions at first")
    epsilon_end: float = Field(0.05, ge=0, le=1, description="Share of random actions in the end")
    epsilon_until: float = Field(0.1, gt=0, description="Share of the run over which it falls")

    def epsilon(self, stack: Stack) -> Callable[[], Tensor | float]:
        """The schedule, for use inside an update or an action."""
        if self.epsilon_start == self.epsilon_end:
            return lambda: self.epsilon_end
        return lambda: stack.clock.linear(self.epsilon_start, self.epsilon_end, self.epsilon_until)
