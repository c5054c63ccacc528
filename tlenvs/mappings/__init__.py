"""Mappings of observations and actions between two domains."""

from tlenvs.mappings.derive import derive_mapping
from tlenvs.mappings.mapping import LAWS, Lost, Mapping
from tlenvs.mappings.maps import Affine, Lookup

__all__ = ["LAWS", "Affine", "Lookup", "Lost", "Mapping", "derive_mapping"]
