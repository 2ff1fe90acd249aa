import itertools
import os

import pytest
from driver import Workspace


def pytest_collection_modifyitems(items):
    stride = int(os.environ.get("DAPPLE_CASE_STRIDE", "1"))
    tables = [list(cases) for _, cases in itertools.groupby(items, lambda item: item.function)]
    items[:] = [case for cases in tables for case in cases[:: stride if len(cases) > 2 else 1]]


@pytest.fixture
def work(tmp_path):
    return Workspace(tmp_path)


@pytest.fixture(scope="session")
def uninterrupted(tmp_path_factory):
    """The results of the standard model, run in one go."""
    work = Workspace(tmp_path_factory.mktemp("uninterrupted"))
    work.run()
    return work.results()
