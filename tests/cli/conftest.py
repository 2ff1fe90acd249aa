import itertools
import os

import pytest
from driver import Workspace


def pytest_collection_modifyitems(items):
    stride = int(os.environ.get("DAPPLE_CASE_STRIDE", "1"))
    groups = itertools.groupby(items, lambda item: item.function)
    items[:] = [case for _, cases in groups for case in list(cases)[::stride]]


@pytest.fixture
def work(tmp_path):
    return Workspace(tmp_path)


@pytest.fixture(scope="session")
def uninterrupted(tmp_path_factory):
    """The results of the standard model, run in one go."""
    work = Workspace(tmp_path_factory.mktemp("uninterrupted"))
    work.run()
    return work.results()
