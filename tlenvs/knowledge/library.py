"""Finding knowledge: by a shipped name, by path, or for a source domain."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from tlenvs.errors import unknown
from tlenvs.knowledge import origins
from tlenvs.knowledge.bundle import Bundle, read_bundle
from tlenvs.knowledge.cache import cache_folder, digest_of
from tlenvs.knowledge.folder import MANIFEST

if TYPE_CHECKING:
    from tlenvs.domains import Domain

QUALITIES = ("expert", "medium")
_SHIPPED = Path(__file__).parent / "teachers"


class NoTeacher(ValueError):
    """No teacher is shipped, solvable or cached for a domain."""


def shipped_teachers() -> list[str]:
    """The names that `load_bundle` knows."""
    return sorted(manifest.parent.name for manifest in _SHIPPED.glob(f"*/{MANIFEST}"))


def load_bundle(source: str | os.PathLike[str]) -> Bundle:
    """A shipped teacher, or the bundle at a path."""
    if isinstance(source, str) and source in shipped_teachers():
        return read_bundle(_SHIPPED / source)
    path = Path(source).expanduser()
    if not path.exists():
        raise FileNotFoundError(
            f"no file {path}, and {unknown('teacher', source, shipped_teachers())}"
        )
    return read_bundle(path)


def teacher_cache_path(domain: "Domain", quality: str = "expert") -> Path:
    """The folder in which `knowledge_for` looks for a teacher trained on this very domain."""
    if quality not in QUALITIES:
        raise unknown("quality", quality, QUALITIES)
    name = f"{domain.robot}-{quality}-{digest_of(domain.to_data())[:16]}"
    return cache_folder() / "teachers" / name


def knowledge_for(
    domain: "Domain", knowledge: Bundle | str | os.PathLike[str] = "expert"
) -> Bundle:
    """A bundle that fits `domain`: its "expert" or "medium" teacher, or the one named or given."""
    if isinstance(knowledge, str) and knowledge in QUALITIES:
        return _teacher(domain, knowledge)
    bundle = knowledge if isinstance(knowledge, Bundle) else load_bundle(knowledge)
    origins.require_fit(bundle.observation_space, bundle.action_space, domain)
    return bundle if bundle.domain is not None else bundle.replace(domain=domain)


def _teacher(domain: "Domain", quality: str) -> Bundle:
    name = f"{domain.robot}-{quality}"
    if not domain.shifts and name in shipped_teachers():
        return knowledge_for(domain, name)
    cached = teacher_cache_path(domain, quality)
    if (cached / MANIFEST).exists():
        return knowledge_for(domain, cached)
    raise NoTeacher(
        f"there is no {quality} teacher for {domain.id}; `tlagents transfer` trains and caches "
        "one, or give the path of your own bundle"
    )
