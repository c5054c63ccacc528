"""Observation entries that never varied in the source, and may in the target.

Their weights were never fitted, and the normaliser would magnify any change a thousandfold.
"""

import torch
from torch import nn

from agents.core.encoder import Encoder
from agents.core.layers import Net

_CONSTANT = 1e-12


def checkpoint_fixed_entries(encoder: Encoder) -> None:
    """For an encoder whose fixed entries are decided during the run. Call it while building."""
    if "fixed" in vars(encoder):
        encoder.fixed = nn.Buffer(vars(encoder).pop("fixed"))


@torch.no_grad()
def release_constants(encoder: Encoder, *readers: nn.Module) -> None:
    """Fix the entries that have varied. The rest start without weight, and are normalised anew.

    Every `Net` among the `readers` must take the encoder's features as its first inputs.
    """
    if not encoder.normalizes:
        return
    # A phase too short for any statistics shows no entry to be constant.
    unmeasured = (encoder.moments.count == 0) & ~encoder.fixed.any(-1, keepdim=True)
    known = encoder.fixed | unmeasured | (encoder.moments.variance > _CONSTANT)
    encoder.fixed.copy_(known)
    encoder.std.copy_(torch.where(known, encoder.std, 1.0))
    encoder.moments.count.zero_()
    for net in nn.ModuleList(readers).modules():
        if isinstance(net, Net):
            net.layers[0].weight[:, :, : known.shape[-1]] *= known[..., None]
