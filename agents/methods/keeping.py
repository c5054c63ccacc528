"""Keep what a method learns in the source in its bundles, and reuse it without training again."""

from torch import Tensor, nn

from agents.core.agent import Agent
from agents.core.layers import assign, to_numpy
from agents.methods.method import Context
from agents.methods.origins import EVERYTHING, require_same
from tlenvs.knowledge import Arrays


def keep(agent: Agent, name: str, module: nn.Module) -> None:
    """Store each seed's parameters and buffers of `module` in that seed's bundle.

    `agent` is the last phase's, and `name` the method's.
    """
    agent.kept[name] = lambda seed: Arrays.of(
        {key: to_numpy(tensor[seed]) for key, tensor in _learned(module).items()}
    )


def recall(
    context: Context, name: str, module: nn.Module, same: tuple[str, ...] = EVERYTHING
) -> bool:
    """Fill every seed's `module` from the bundle of an earlier run, if one was given.

    That run must have had the `same` view of the source, settings, sources and teachers.
    """
    kept = context.earlier and context.earlier.extras.get(name)
    if not isinstance(kept, Arrays):
        return False
    require_same(context, name, same)
    arrays, tensors = kept.to_dict(), _learned(module)
    stored = {key: array.shape for key, array in arrays.items()}
    wanted = {key: tuple(tensor.shape[1:]) for key, tensor in tensors.items()}
    if stored != wanted:
        key = next(key for key in wanted | stored if stored.get(key) != wanted.get(key))
        raise ValueError(
            f"what the bundle keeps of {name} does not fit: {key} has shape {stored.get(key)}, not "
            f"{wanted.get(key)}; use the backbone, sizes and spaces of the run that made it"
        )
    for key, tensor in tensors.items():
        assign(tensor, arrays[key])
    return True


def _learned(module: nn.Module) -> dict[str, Tensor]:
    """The module's own tensors, without the stack's clock and noise."""
    named = dict(module.named_parameters()) | dict(module.named_buffers())
    return {key: t for key, t in named.items() if t.ndim and "stack" not in key.split(".")}
