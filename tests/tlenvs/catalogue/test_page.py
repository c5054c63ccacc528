import re
import runpy
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[3] / "docs"


def test_the_catalogue_is_up_to_date():
    pytest.importorskip("tlenvs.sim.suite", exc_type=ImportError)
    page = runpy.run_path(str(DOCS / "make_catalogue.py"))["page"]()
    written = (DOCS / "catalogue.md").read_text(encoding="utf-8")
    assert written.splitlines() == page.splitlines(), "run `python docs/make_catalogue.py`"


def test_the_pictures_are_those_that_it_shows_and_are_small():
    shown = re.findall(r"\(pictures/(.+?)\)", (DOCS / "catalogue.md").read_text(encoding="utf-8"))
    pictures = list((DOCS / "pictures").iterdir())
    mend = "run `python docs/make_catalogue.py --pictures`"
    assert sorted(shown) == sorted(path.name for path in pictures), mend
    assert sum(path.stat().st_size for path in pictures) < 1_500_000
