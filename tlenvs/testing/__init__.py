"""Tests of mappings and domains, and Hypothesis strategies for spaces, shifts and domains."""

from tlenvs.checks import check_domain
from tlenvs.testing.laws import check_mapping
from tlenvs.testing.spaces import from_space
from tlenvs.testing.strategies import domains, pairs, reachable_states, shifts

__all__ = [
    "check_domain",
    "check_mapping",
    "domains",
    "from_space",
    "pairs",
    "reachable_states",
    "shifts",
]
