"""Observation entries that never varied in the source, and may in the target.

Their weights were never fitted, and the normaliser would magnify any change a thousandfold.
"""

from collections.abc import Iterable

import torch
from torch import nn

from agents.core.encoder import Encoder
from agents.core.layers import Linear, Net

_CONSTANT = 1e-12


def checkpoint_fixed_entries(encoder: Encoder) -> None:
    """For an encoder whose fixed entries are decided during the run. Call it while building."""
    if "fixed" in vars(encoder):
        encoder.fixed = nn.Buffer(vars(encoder).pop("fixed"))


def first_layers(*modules: nn.Module) -> list[Linear]:
    """Of every `Net` in these."""
    return [net.layers[0] for net in nn.ModuleList(modules).modules() if isinstance(net, Net)]


@torch.no_grad()
def release_constants(
    encoder: Encoder, readers: Iterable[Linear], keeps_moving: bool = False
) -> None:
    """Fix the entries that have varied. The rest start without weight, and are normalised anew.

    The `readers` take the encoder's features as their first inputs. If the normaliser
    `keeps_moving`, a seed without constant entries goes on as it was.
    """
    if not encoder.normalizes:
        return
    # A phase too short for any statistics shows no entry to be constant.
    unmeasured = (encoder.moments.count == 0) & ~encoder.fixed.any(-1, keepdim=True)
    known = encoder.fixed | unmeasured | (encoder.moments.variance > _CONSTANT)
    goes_on = known.all(-1, keepdim=True) & keeps_moving
    encoder.fixed.copy_(known & ~goes_on)
    encoder.std.copy_(torch.where(known, encoder.std, 1.0))
    encoder.moments.count.mul_(goes_on)
    for layer in readers:
        layer.weight[:, :, : known.shape[-1]] *= known[..., None]
