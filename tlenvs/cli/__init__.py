"""The `tlenvs` command."""

from tlenvs.cli import bundle, domains
from tlenvs.console import new_app, run_app

app = new_app("Inspect and check domains and knowledge bundles.")
app.add_typer(domains.app)
app.add_typer(bundle.app, name="bundle")


def main() -> None:
    run_app(app)
