"""From a family's table, a level and direct arguments to one shift."""

from collections.abc import Mapping
from typing import Any

from tlenvs.errors import unknown
from tlenvs.registry import LEVELS
from tlenvs.shifts import Parameters, Setup, Shift, kind_of

_OPEN = (Parameters, Setup)


def argument_names(table: Mapping[str, Any]) -> list[str]:
    """The arguments that go to the family's shift, and not to the robot."""
    kind = kind_of(table["shift"])
    if kind not in _OPEN:
        return list(kind.rules)
    tables = [_level(table, level) for level in LEVELS]
    return list({name: None for each in (_common(table), *tables) for name in each})


def shift_at(table: Mapping[str, Any], level: str | None, given: Mapping[str, Any]) -> Shift:
    """The family's shift.

    Direct arguments override a level that is named. Without one, an argument that says how far the
    shift goes (such as `scale`) stands alone, and any other overrides the medium level.
    """
    kind = kind_of(table["shift"])
    if level is not None and level not in LEVELS:
        raise unknown("level", level, LEVELS)
    chosen = _level(table, level or "medium")
    if "variant" in given:
        variant = given["variant"]
        by_level = table.get("variants", {}).get(variant) if isinstance(variant, str) else None
        if by_level is not None:
            index = LEVELS.index(level or "medium")
            chosen = {name: values[index] for name, values in by_level.items()}
        elif chosen.get("variant") != variant:
            chosen = {}
    elif level is None and any(name in given for name in kind.amounts):
        chosen = {}
    listed = _common(table) | chosen
    if any(name in given for name in kind.alternatives):
        listed = {name: value for name, value in listed.items() if name not in kind.alternatives}
    return kind.from_arguments({**listed, **given})


def _common(table: Mapping[str, Any]) -> dict[str, Any]:
    return {k: v for k, v in table.items() if k not in (*LEVELS, "shift", "variants")}


def _level(table: Mapping[str, Any], level: str) -> dict[str, Any]:
    """A level is a table of arguments, or the bare value of the main one."""
    value, amounts = table[level], kind_of(table["shift"]).amounts
    if isinstance(value, Mapping):
        return dict(value)
    if not amounts:
        raise ValueError(f"each level of a {table['shift']} family must map names to values")
    return {amounts[0]: value}
