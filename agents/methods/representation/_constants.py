"""Hand a source's normaliser on, with the entries that never varied there left open."""

from collections.abc import Iterable

import torch

from agents.core.encoder import Encoder
from agents.core.layers import Linear
from agents.methods.constants import release_constants


@torch.no_grad()
def release(encoder: Encoder, readers: Iterable[Linear], keeps_moving: bool = False) -> None:
    """`release_constants`, for the layers that take the encoder's features as their first inputs.

    If the normaliser `keeps_moving`, a seed without constant entries goes on as it was.
    """
    if not encoder.normalizes:
        return
    fixed, count = encoder.fixed, encoder.moments.count.clone()
    release_constants(encoder)
    for layer in readers:
        layer.weight[:, :, : fixed.shape[-1]] *= fixed[..., None]
    if keeps_moving:
        all_varied = fixed.all(-1, keepdim=True)
        encoder.moments.count.copy_(count * all_varied)
        fixed &= ~all_varied
