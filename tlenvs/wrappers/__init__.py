"""The same shifts, on an env that you already hold."""

from tlenvs.wrappers.shifted import Shifted

__all__ = ["Shifted"]
