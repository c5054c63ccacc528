"""Feed-forward networks on NumPy, and the normaliser in front of them."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import Space, spaces
from numpy.lib.stride_tricks import sliding_window_view

from tlenvs.errors import unknown
from tlenvs.knowledge.parts import Part, finite_array, finite_arrays
from tlenvs.knowledge.spaces import flatten


def _sigmoid(x: np.ndarray) -> np.ndarray:
    return 0.5 * np.tanh(0.5 * x) + 0.5


def _gelu(x: np.ndarray) -> np.ndarray:
    from scipy.special import ndtr

    return x * ndtr(x)


# Each may overwrite its argument. The constants are PyTorch's defaults.
ACTIVATIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "relu": lambda x: x.clip(0, np.inf, out=x),  # Several times faster than np.maximum(x, 0).
    "tanh": lambda x: np.tanh(x, out=x),
    "elu": lambda x: np.maximum(x, 0) + np.expm1(np.minimum(x, 0)),
    "gelu": _gelu,
    "identity": lambda x: x,
    "leaky_relu": lambda x: np.maximum(x, 0.01 * x, out=x),
    "mish": lambda x: x * np.tanh(np.logaddexp(x, 0)),
    "sigmoid": _sigmoid,
    "silu": lambda x: x * _sigmoid(x),
    "softplus": lambda x: np.logaddexp(x, 0),
}


@dataclass(eq=False, repr=False)
class Normalizer(Part, kind="normalizer"):
    """`clip((obs - mean) / std, -clip, clip)`."""

    mean: np.ndarray
    std: np.ndarray
    clip: float = math.inf

    def __post_init__(self) -> None:
        self.mean = finite_array("the normaliser's mean", self.mean, dtype=np.float64)
        self.std = finite_array("the normaliser's std", self.std, dtype=np.float64)
        self.clip = float(self.clip)
        if self.mean.shape != self.std.shape or not (self.std > 0).all() or not self.clip > 0:
            raise ValueError("a normaliser needs a positive clip, and a positive std for each mean")

    def __call__(self, obs: np.ndarray) -> np.ndarray:
        scaled = (obs - self.mean) / self.std
        if self.clip < math.inf:
            np.minimum(np.maximum(scaled, -self.clip, out=scaled), self.clip, out=scaled)
        return scaled


@dataclass(eq=False, repr=False)
class MLP(Part, kind="mlp"):
    """Dense layers, `weights[i]` being [in, out], with no activation after the last."""

    weights: list[np.ndarray]
    biases: list[np.ndarray]
    activation: str = "relu"

    def __post_init__(self) -> None:
        self.weights = finite_arrays("weights", self.weights, 2)
        self.biases = finite_arrays("biases", self.biases, 1)
        if self.activation not in ACTIVATIONS:
            raise unknown("activation", self.activation, ACTIVATIONS)
        inputs, outputs = ([weight.shape[axis] for weight in self.weights] for axis in (0, 1))
        if not inputs or inputs[1:] != outputs[:-1] or outputs != [len(b) for b in self.biases]:
            raise ValueError(
                f"weights of shapes {[w.shape for w in self.weights]} and biases of sizes "
                f"{[len(b) for b in self.biases]} do not chain; each weight must be [in, out]"
            )

    @property
    def inputs(self) -> int:
        return self.weights[0].shape[0]

    @property
    def outputs(self) -> int:
        return self.weights[-1].shape[1]

    def __call__(self, x: np.ndarray, extra: np.ndarray | None = None) -> np.ndarray:
        """The output for `x` [..., inputs], with `extra` (a critic's action) appended to it."""
        return self.last_layer(self.hidden(x, extra))

    def hidden(self, x: np.ndarray, extra: np.ndarray | None = None) -> np.ndarray:
        """What the last layer reads."""
        x = np.asarray(x if extra is None else side_by_side(x, extra), np.float32)
        if x.shape[-1:] != (self.inputs,):
            raise ValueError(f"the network takes {self.inputs} inputs, not shape {x.shape}")
        activate = ACTIVATIONS[self.activation]
        for layer in range(len(self.weights) - 1):
            x = activate(_affine(x, self.weights[layer], self.biases[layer]))
        return x

    def last_layer(self, hidden: np.ndarray) -> np.ndarray:
        return _affine(hidden, self.weights[-1], self.biases[-1])

    def __repr__(self) -> str:
        return f"MLP({self.inputs}, {', '.join(str(len(b)) for b in self.biases)})"


@dataclass(eq=False, repr=False)
class ConvNetwork(Part, kind="conv_network"):
    """Unpadded ReLU convolutions over images [..., H, W, C] scaled by 1/255, then `head`.

    `filters[i]` is [out, in, k, k] and the head reads the maps channel first, both as in PyTorch.
    """

    filters: list[np.ndarray]
    filter_biases: list[np.ndarray]
    strides: list[int]
    head: MLP

    def __post_init__(self) -> None:
        self.filters = finite_arrays("filters", self.filters, 4)
        self.filter_biases = finite_arrays("filter_biases", self.filter_biases, 1)
        self.strides = [int(stride) for stride in self.strides]
        outputs, inputs = ([each.shape[axis] for each in self.filters] for axis in (0, 1))
        if (
            inputs[1:] != outputs[:-1]
            or outputs != [len(bias) for bias in self.filter_biases]
            or len(self.strides) != len(outputs)
            or min(self.strides, default=0) < 1
        ):
            raise ValueError("each filter must be [out, in, k, k], with its biases and a stride")

    @property
    def outputs(self) -> int:
        return self.head.outputs

    def __call__(self, images: np.ndarray, extra: np.ndarray | None = None) -> np.ndarray:
        """The output for `images`, with `extra` (a critic's action) appended to their encoding."""
        return self.last_layer(self.hidden(images, extra))

    def hidden(self, images: np.ndarray, extra: np.ndarray | None = None) -> np.ndarray:
        """What the last layer reads."""
        return self.head.hidden(self.encode(images), extra)

    def last_layer(self, hidden: np.ndarray) -> np.ndarray:
        return self.head.last_layer(hidden)

    def encode(self, images: np.ndarray) -> np.ndarray:
        """The flattened feature maps."""
        x = np.asarray(images, np.float32) / 255
        channels = self.filters[0].shape[1]
        if x.ndim < 3 or x.shape[-1] != channels:
            raise ValueError(f"the network takes images [H, W, {channels}], not shape {x.shape}")
        for kernel, bias, step in zip(self.filters, self.filter_biases, self.strides, strict=True):
            windows = sliding_window_view(x, kernel.shape[2:], axis=(-3, -2))
            x = np.tensordot(
                windows[..., ::step, ::step, :, :, :], kernel, ([-3, -2, -1], [1, 2, 3])
            )
            x = np.maximum(x + bias, 0)
        return np.moveaxis(x, -1, -3).reshape(*x.shape[:-3], math.prod(x.shape[-3:]))

    def __repr__(self) -> str:
        return f"ConvNetwork({', '.join(str(len(each)) for each in self.filters)}, {self.head})"


Network = MLP | ConvNetwork


def _affine(x: np.ndarray, weight: np.ndarray, bias: np.ndarray) -> np.ndarray:
    if x.ndim > 2:  # One large product is far faster than a stack of small ones.
        return _affine(x.reshape(-1, x.shape[-1]), weight, bias).reshape(*x.shape[:-1], len(bias))
    y = np.dot(x, weight)
    y += bias
    return y


def side_by_side(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Join along the last axis, broadcasting the others."""
    if left.shape[:-1] != right.shape[:-1]:
        shape = np.broadcast_shapes(left.shape[:-1], right.shape[:-1])
        left, right = (np.broadcast_to(x, (*shape, x.shape[-1])) for x in (left, right))
    return np.concatenate([left, right], axis=-1)


def network_input(
    network: Network, normalizer: Normalizer | None, space: Space | None, obs: Any
) -> np.ndarray:
    """Observations as `network` reads them: flattened unless they are images, and normalised."""
    x = np.asarray(obs) if isinstance(network, ConvNetwork) else flatten(space, obs)
    return x if normalizer is None else normalizer(x)


def check_input(
    owner: Part, network: Network, normalizer: Normalizer | None, space: Space, extra: int = 0
) -> None:
    """Raise ValueError unless `network` reads this space's values and `extra` more numbers."""
    if isinstance(network, ConvNetwork):
        encoded = network.encode(np.zeros(space.shape or ())).shape[-1]
        owner.expect_size("encoded inputs", network.head.inputs, encoded + extra)
        return
    owner.expect_size("inputs", network.inputs, spaces.flatdim(space) + extra)
    if normalizer is not None:
        owner.expect_size("normalised inputs", normalizer.mean.size, spaces.flatdim(space))


@dataclass(eq=False, repr=False)
class TileCoding(Part, kind="tile_coding"):
    """Overlapping grids over the box from `low` to `high`, `tiles` across on each axis.

    Grid `t` is displaced by `t * (1, 3, 5, ...) / tilings` of a tile (Sutton and Barto 2018,
    section 9.5.4), so it holds one more tile on each axis. Observations are clipped to the box.
    """

    low: np.ndarray
    high: np.ndarray
    tilings: int
    tiles: np.ndarray

    def __post_init__(self) -> None:
        self.low = finite_array("the tiles' low", self.low, 1, np.float64)
        self.high = finite_array("the tiles' high", self.high, 1, np.float64)
        self.tilings = int(self.tilings)
        self.tiles = np.broadcast_to(self.tiles, self.low.shape).astype(np.int64)
        if not (self.high > self.low).all() or self.tilings < 1 or self.tiles.min() < 1:
            raise ValueError("tile coding needs low < high, and at least one tiling and one tile")
        if self.size > 2**31 or self.tilings > 2**16:
            raise ValueError(f"{self.size} tiles are too many; use fewer tilings, tiles or axes")
        odd = 2 * np.arange(len(self.low)) + 1
        self._offsets = np.outer(np.arange(self.tilings), odd) % self.tilings / self.tilings
        self._density = self.tiles / (self.high - self.low)
        self._strides = np.cumprod([1, *(self.tiles[:-1] + 1)])
        self._starts = np.arange(self.tilings) * (self.size // self.tilings)

    @property
    def size(self) -> int:
        """The number of features."""
        return self.tilings * math.prod((self.tiles + 1).tolist())

    def active(self, obs: np.ndarray) -> np.ndarray:
        """The index of the one active feature of each tiling: [..., tilings]."""
        position = (np.minimum(np.maximum(obs, self.low), self.high) - self.low) * self._density
        cells = (position[..., None, :] + self._offsets).astype(np.int64)
        return cells @ self._strides + self._starts
