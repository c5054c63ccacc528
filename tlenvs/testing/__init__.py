"""Property tests for mappings, and Hypothesis strategies for spaces, shifts and domains."""

from tlenvs.testing.laws import check_mapping
from tlenvs.testing.spaces import from_space
from tlenvs.testing.strategies import domains, pairs, reachable_states, shifts

__all__ = ["check_mapping", "domains", "from_space", "pairs", "reachable_states", "shifts"]
