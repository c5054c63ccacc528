"""Errors that say what is allowed."""

from collections.abc import Iterable
from difflib import get_close_matches

_MOST_LISTED = 24


def unknown(kind: str, name: object, known: Iterable[str]) -> ValueError:
    """The error for a name that is not among `known`, with the nearest one that is."""
    by_lower_case = {choice.lower(): choice for choice in known}
    nearest = get_close_matches(str(name).lower(), by_lower_case, n=1)
    message = f"unknown {kind} {name!r}."
    if nearest:
        message += f" Did you mean {by_lower_case[nearest[0]]!r}?"
    if len(by_lower_case) <= _MOST_LISTED:
        message += f" Allowed: {', '.join(by_lower_case.values()) or 'none'}."
    return ValueError(message)
