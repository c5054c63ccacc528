"""What the `tlenvs` and `tlagents` commands share."""

import sys

import typer


def new_app(summary: str) -> typer.Typer:
    """A command group with the project's settings."""
    return typer.Typer(
        help=summary, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
    )


def run_app(app: typer.Typer) -> None:
    """Run a command, turning bad input into one line on standard error and exit status 1."""
    try:
        app()
    except (ValueError, OSError, ImportError, MemoryError) as error:
        sys.exit(f"error: {' '.join(str(error).split())}")
