"""What the commands that name a domain share."""

from typing import Annotated, Any

import typer
import yaml

from tlenvs.registry.reading import _Loader

Level = Annotated[str | None, typer.Option(help="The domain's level: easy, medium or hard.")]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="Another argument of the domain, in YAML."),
]


def domain_arguments(level: str | None, settings: list[str] | None) -> dict[str, Any]:
    """`--level` and each `--set` as keyword arguments."""
    arguments: dict[str, Any] = {} if level is None else {"level": level}
    for setting in settings or ():
        name, equals, text = setting.partition("=")
        try:
            arguments[name] = yaml.load(text, _Loader)
        except yaml.YAMLError:
            equals = ""
        if not equals:
            raise ValueError(f"cannot read --set {setting!r}; write it like scale=0.5")
    return arguments


def printable(line: str) -> str:
    """A file's text must not reach the terminal as control codes."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in line)
