"""The `tlenvs` command."""

from tlenvs.console import new_app, run_app

app = new_app("Inspect and check domains and knowledge bundles.")


def main() -> None:
    run_app(app)
