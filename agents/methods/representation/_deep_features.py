"""Features φ that a network learns from reconstruction and reward, with their successors."""

from typing import Any

import numpy as np
from pydantic import Field
from torch import Tensor, nn

from agents.core.batch import Batch
from agents.core.layers import Linear, Net
from agents.core.learners import Descent, Step
from agents.methods.method import Context
from agents.methods.representation._library import Library, folded, with_layers
from agents.methods.representation._successors import SourceSettings, bootstrapped, fitting
from tlenvs import knowledge


class FeatureSettings(SourceSettings):
    features: int = Field(64, gt=0, le=4096, description="Size of φ")
    reconstruction: float = Field(1.0, ge=0, description="Weight of the decoder's loss")
    value_weight: float = Field(10.0, ge=0, description="Extra weight on ψ's error along w")


class DeepFeatures(Library):
    """A step's features are φ of the observation that it leads to, and ψ reads φ alone."""

    def __init__(self, context: Context) -> None:
        stack, settings, size = context.stack, context.settings, context.config.features
        super().__init__(stack, settings, 1, size, inputs=size)
        hidden, activation = settings.hidden, settings.activation
        self.phi = Net(stack, "φ", hidden, size, activation)
        # A deep decoder lets φ be nearly singular, and a new w then magnifies the errors of ψ.
        self.decoder = Net(stack, "decoder", (), self.feature_width, activation, inputs=size)
        self.weights = nn.Parameter(stack.zeros(1, size))

    def encode(self, obs: Tensor) -> Tensor:
        """Detached: TD errors would shrink φ to zero, where they vanish (Kulkarni et al. 2016)."""
        return self.phi(self.encoder(obs)).detach()

    def readers(self) -> list[Linear]:
        return self.phi.layers[:1]

    def member(self, seed: int, policy: int) -> Any:
        return self.q_through(self, seed, np.eye(self.shape[-1]))

    def q_through(self, reader: "DeepFeatures", seed: int, matrix: np.ndarray) -> Any:
        """This model's Q as one NumPy network, on the reader's φ times `matrix`."""
        head = folded(self.head.export(seed), self.scoring(seed, 0))

        def append(weights: list[Any], biases: list[Any]) -> None:
            joint = matrix @ head.weights[0]
            weights[-1:] = weights[-1] @ joint, *head.weights[1:]
            biases[-1:] = biases[-1] @ joint + head.biases[0], *head.biases[1:]

        network = with_layers(reader.phi.export(seed), append)
        return knowledge.DiscreteNetworkQ(network, reader.encoder.export(seed))


def successor_steps(context: Context, model: DeepFeatures) -> dict[str, Step]:
    wanted = bootstrapped(model, lambda batch: batch.next_features)
    return fitting(context, model, wanted, value_weight=context.config.value_weight)


def feature_step(context: Context, model: DeepFeatures, *further: Tensor) -> Descent:
    """Trains φ, w, the decoder and any `further` parameters. Its terms find φ in `batch.phi`."""
    brightest = 255 if model.observations.image else 1

    def prepare(batch: Batch) -> Batch:
        seen = model.encoder(batch.next_obs)
        return batch.replace(seen=seen, phi=model.phi(seen))

    def reward(batch: Batch) -> Tensor:
        return ((batch.phi * model.weights).sum(-1) - batch.reward).square()

    def reconstruction(batch: Batch) -> Tensor:
        errors = model.decoder(batch.phi) - batch.seen / brightest
        return context.config.reconstruction * errors.square().sum(-1)

    trained = [*model.phi.parameters(), *model.decoder.parameters(), model.weights, *further]
    adam = context.settings.adam(context.stack, trained)
    return Descent(
        context.stack, adam, prepare, {"reward": reward, "reconstruction": reconstruction}
    )
