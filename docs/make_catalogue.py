"""Writes docs/catalogue.md from the registry. With --pictures it draws docs/pictures/ too."""

import io
import sys
from collections.abc import Iterator
from pathlib import Path

import tlenvs
from tlenvs import registry
from tlenvs.catalogue.description import describe
from tlenvs.catalogue.listing import brief
from tlenvs.catalogue.opengl import choose_backend
from tlenvs.files import write_atomically

DOCS = Path(__file__).parent
PICTURE_SIZE = 160
PICTURED_FAMILIES = ("morphology", "layout")

HEAD = """\
# Catalogue

Every built-in id, written from `registry.yaml` by `python docs/make_catalogue.py` (add `--pictures`
to draw those again). Change the registry, not this page.

A robot `R` has the source `TL<R>-v0` and a target `TL<R>-<family>-v0` for each family, which takes
`level="easy"`, `"medium"` (the default) or `"hard"`. The tables give each level's arguments and
tell the medium one in words; `tlenvs describe ID` tells all three. The parts of the MDP are S
(states), A (actions), R (reward), T (transitions), μ0 (initial states) and τ (horizon).
[domains.md](domains.md) explains the arguments, and [checking.md](checking.md) how each entry is
verified.
"""


def table(header: list[str], rows: list[list[object]]) -> str:
    cells = [header, ["---"] * len(header), *rows]
    lines = (" | ".join(str(cell).replace("|", r"\|") for cell in row) for row in cells)
    return "".join(f"| {line} |\n" for line in lines)


def pictured(robot: str) -> list[tuple[str, str, dict[str, str]]]:
    """Each picture's file, id and arguments: the source, and a target that looks unlike it."""
    families = registry.robots[robot].get("families", {})
    shown = [name for name in PICTURED_FAMILIES if name in families]
    return [(f"{robot}.webp", registry.id_of(robot), {})] + [
        (f"{robot}-{name}.webp", registry.id_of(robot, name), {"level": "hard"}) for name in shown
    ]


def robot_section(robot: str) -> Iterator[str]:
    data = describe(registry.id_of(robot))
    source = data["sources"][0]
    yield f"### {robot}\n"
    pictures = pictured(robot)
    yield " ".join(f"![{id}](pictures/{name})" for name, id, _ in pictures) + "\n"
    facts = [f"`{source['id']}`" + (f" equals {data['original']}" if data["original"] else "")]
    facts += [f"Observations: {source['observations']}", f"Actions: {source['actions']}"]
    facts += [
        f"At most {source['steps']} steps",
        f"Reward terms: {', '.join(source['reward_names'])}",
    ]
    if source["reference_returns"]:
        returns = (f"{policy} {value:g}" for policy, value in source["reference_returns"].items())
        facts.append(f"Returns: {', '.join(returns)}")
    facts += [f"The second picture is `{id}` at the hard level" for _, id, _ in pictures[1:]]
    yield ". ".join(facts) + ".\n"
    rows = []
    for family in data["families"]:
        entry = registry.entry(registry.id_of(robot, family))
        differences = tlenvs.pair(entry.id).differences
        parts = ", ".join(dict.fromkeys(each.part for each in differences))
        levels = [f"`{brief(entry.table[level])}`" for level in registry.LEVELS]
        text = "; ".join(dict.fromkeys(each.text for each in differences)).replace("*", r"\*")
        if variants := entry.table.get("variants"):
            text += f". Variants: {', '.join(variants)}"
        rows.append([parts, family, *levels, text])
    rows.sort(key=lambda row: tlenvs.shifts.PARTS.index(row[0].split(",")[0]))
    yield table(["Part", "Family", "Easy", "Medium", "Hard", "At medium"], rows)


def sections() -> Iterator[str]:
    yield HEAD
    yield "## Robots\n"
    yield ", ".join(f"[{name}](#{name.lower()})" for name in registry.robots) + "\n"
    for robot in registry.robots:
        yield from robot_section(robot)
    yield "## Pairs\n\n`tlenvs.pair` takes these names, and any id above.\n"
    ends = ("source", "target")
    rows = [
        [name, *(f"`{brief(p.get(end, 'its own'))}`" for end in ends)]
        for name, p in registry.pairs.items()
    ]
    yield table(["Name", "Sources", "Target"], rows)
    yield "## Sequences\n\n`tlenvs.sequence(name)` gives a pair for each change of task.\n"
    rows = [
        [name, ", ".join(f"`{brief(t)}`" for t in tasks)]
        for name, tasks in registry.sequences.items()
    ]
    yield table(["Name", "Tasks"], rows)
    yield "## Suites\n\n`tlenvs.suite(name)` gives the pairs by these labels.\n"
    yield table(
        ["Name", "Pairs"], [[name, ", ".join(each)] for name, each in registry.suites.items()]
    )


def page() -> str:
    """The text of catalogue.md."""
    return "\n".join(sections())


def draw_pictures() -> None:
    from tlenvs.catalogue.film import camera_env, picture

    for robot in registry.robots:
        for name, id, arguments in pictured(robot):
            with camera_env(tlenvs.domain(id, **arguments), PICTURE_SIZE) as env:
                env.reset(seed=0)
                buffer = io.BytesIO()
                picture(env, PICTURE_SIZE).save(buffer, "WEBP", quality=85)
            write_atomically(DOCS / "pictures" / name, buffer.getvalue())


if __name__ == "__main__":
    if "--pictures" in sys.argv:
        choose_backend()
        draw_pictures()
    write_atomically(DOCS / "catalogue.md", page())
