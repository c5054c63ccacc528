"""Transfer metrics over learning curves from any library."""

from tlenvs.metrics.comparison import Comparison, Row, Verdict, compare
from tlenvs.metrics.curves import Curves, write_curves
from tlenvs.metrics.per_seed import accumulated, asymptotic, at_step, jumpstart, time_to_threshold
from tlenvs.metrics.statistics import MIN_SEEDS, Estimate, estimate, interval, iqm
from tlenvs.metrics.tables import Table, format_number, summary

__all__ = [
    "MIN_SEEDS",
    "Comparison",
    "Curves",
    "Estimate",
    "Row",
    "Table",
    "Verdict",
    "accumulated",
    "asymptotic",
    "at_step",
    "compare",
    "estimate",
    "format_number",
    "interval",
    "iqm",
    "jumpstart",
    "summary",
    "time_to_threshold",
    "write_curves",
]
