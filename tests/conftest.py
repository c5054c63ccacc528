import os

import pytest

# Test processes run side by side, one to a core.
os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(autouse=True, scope="session")
def private_cache(tmp_path_factory):
    """Keep the tests away from the user's cached teachers and demonstrations."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TLENVS_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield
