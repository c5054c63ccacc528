"""One self-contained HTML page for a run."""

import base64
import io
import os
import warnings

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib import rc_context

from agents.study.plots import learning_curves
from tlenvs import metrics
from tlenvs.files import write_atomically

_TEMPLATES = Environment(
    loader=PackageLoader("agents.study", "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def write_report(
    path: str | os.PathLike[str],
    *,
    title: str,
    arms: dict[str, metrics.Curves],
    comparison: metrics.Comparison | None = None,
    references: dict[str, float] | None = None,
    facts: dict[str, str] | None = None,
) -> None:
    """Write the verdict, learning curves, metrics and facts of a run as one page.

    Without a comparison, the table holds each arm's own metrics. `references` are returns to
    draw as level lines, such as the random policy's.
    """
    evaluated = {name: curves for name, curves in arms.items() if len(curves.steps)}
    has_interval = [
        len(curves.seeds) >= metrics.MIN_SEEDS and not curves.diverged
        for curves in evaluated.values()
    ]
    page = _TEMPLATES.get_template("report.html").render(
        title=title,
        verdict=comparison and comparison.verdict,
        table=comparison.to_table() if comparison else metrics.summary(evaluated),
        plots=evaluated and [_plot(evaluated, references, narrow) for narrow in (False, True)],
        bands=any(len(curves.seeds) >= metrics.MIN_SEEDS for curves in evaluated.values()),
        single_seeds=not all(has_interval),
        facts=facts,
    )
    write_atomically(path, page)


def _plot(
    arms: dict[str, metrics.Curves], references: dict[str, float] | None, narrow: bool
) -> str:
    """The figure as a data URL. As an image, an SVG can run no script and load nothing."""
    svg = io.BytesIO()
    # The browser sets the text, so it has glyphs that matplotlib's font lacks.
    settings = rc_context({"svg.fonttype": "none", "svg.hashsalt": "report", "text.usetex": False})
    with settings, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure = learning_curves(arms, references, narrow=narrow)
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
