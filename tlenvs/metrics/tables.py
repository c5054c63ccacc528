"""Metrics as text, for the terminal and for reports."""

from dataclasses import dataclass
from math import floor, isfinite, isnan, log10
from typing import TYPE_CHECKING

from tlenvs.metrics.curves import Curves
from tlenvs.metrics.per_seed import accumulated, asymptotic, jumpstart
from tlenvs.metrics.statistics import MIN_SEEDS, Estimate, estimate

if TYPE_CHECKING:
    from rich.console import RenderableType

Cell = tuple[str, str]
"""A value and its interval as text; either may be empty."""

CURVE_METRICS = {
    "jumpstart": ("Jumpstart", jumpstart),
    "asymptotic": ("Asymptotic return", asymptotic),
    "accumulated": ("Accumulated (return × steps)", accumulated),
}


@dataclass(frozen=True)
class Table:
    """Labelled rows of formatted cells, with notes. Works with `print` and with rich."""

    columns: tuple[str, ...]
    rows: tuple[tuple[str, tuple[Cell, ...]], ...]
    notes: tuple[str, ...]

    def __str__(self) -> str:
        lines = [["Metric", *self.columns]]
        lines += [[label, *(" ".join(cell).strip() for cell in row)] for label, row in self.rows]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        aligned = ["  ".join(map(str.ljust, line, widths)).rstrip() for line in lines]
        return "\n".join([*aligned, *(f"- {note}" for note in self.notes)])

    def __rich__(self) -> "RenderableType":
        from rich import box, table
        from rich.console import Group
        from rich.text import Text

        grid = table.Table(box=box.SIMPLE_HEAD, pad_edge=False)
        grid.add_column("Metric", overflow="fold")
        for column in self.columns:
            grid.add_column(Text(column), justify="right", overflow="fold")
        for label, row in self.rows:
            cells = (Text.assemble(value, (ends and f"\n{ends}", "dim")) for value, ends in row)
            grid.add_row(Text(label), *cells)
        return Group(grid, *(Text(f"- {note}", "dim") for note in self.notes))


def summary(arms: dict[str, Curves]) -> Table:
    """The metrics of each arm on its own, for runs that have nothing to be compared with."""
    rows = tuple(
        (label, tuple(format_cell(estimate(metric(curves))) for curves in arms.values()))
        for label, metric in CURVE_METRICS.values()
    )
    return Table(tuple(arms), rows, tuple(seed_notes(arms)))


def seed_notes(arms: dict[str, Curves]) -> list[str]:
    """What a reader must know of the seeds: how they are pooled, and which diverged."""
    counts = ", ".join(f"{name}: {len(curves.seeds)}" for name, curves in arms.items())
    notes = [f"Values are interquartile means over seeds ({counts})"]
    if all(len(curves.seeds) >= MIN_SEEDS for curves in arms.values()):
        notes[0] += ", with 95% bootstrap intervals."
    else:
        notes[0] += f". There are no intervals below {MIN_SEEDS} seeds."
    for name, curves in arms.items():
        if diverged := curves.diverged:
            listed = ", ".join(f"seed {seed} at step {step:,}" for seed, step in diverged.items())
            notes.append(
                f"{len(diverged)} of {len(curves.seeds)} seeds diverged in {name} ({listed})."
                " No seed is dropped: values that rest on a non-finite return are n/a."
            )
    return notes


def format_number(value: float, signed: bool = False) -> str:
    """At least three significant digits, with M and G for millions and billions."""
    if not isfinite(value):
        return "n/a" if isnan(value) else f"{value:+}"
    sign = "+" if signed and value else ""
    size = abs(value)
    for unit, suffix in ((1e9, "G"), (1e6, "M")):
        if unit <= size < 1e3 * unit:
            return format_number(value / unit, signed) + suffix
    if not 1e-4 <= size < 1e12:
        return f"{value + 0.0:{sign}.3g}"
    return f"{value:{sign},.{max(0, 2 - floor(log10(size)))}f}"


def format_cell(number: Estimate, signed: bool = False) -> Cell:
    value, low, high = (format_number(part, signed) for part in number)
    return value, f"[{low}, {high}]" if number.has_interval else ""
