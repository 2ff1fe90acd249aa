"""A driver's cache of kernels that is damaged or cannot be written changes no result."""

import os
import shutil

import pytest
from driver import Workspace

MODEL = """\
species: {u: {rate: lap(u), initial: rand()}}
domain: {size: 4, points: 4}
time: {dt: 0.1, steps: 3}
"""


def state_with_cache(work, cache):
    temporary = work.path / "tmp"
    temporary.mkdir(exist_ok=True)
    work.run("--fresh", env={"POCL_CACHE_DIR": str(cache), "CUDA_CACHE_PATH": str(cache), "TMPDIR": str(temporary)})
    assert not list(temporary.iterdir())
    return work.state()["u"].tobytes()


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    work = Workspace(tmp_path_factory.mktemp("filled"), MODEL)
    return work.path / "cache", state_with_cache(work, work.path / "cache")


def test_a_cache_that_cannot_be_written_is_harmless(tmp_path, filled):
    work = Workspace(tmp_path, MODEL)
    assert state_with_cache(work, work.path / "model.yaml/cache") == filled[1]


@pytest.mark.parametrize("damaged", ["*", "*.so", "gather.so"])
def test_a_damaged_cache_is_harmless(tmp_path, filled, damaged):
    work = Workspace(tmp_path, MODEL)
    cache = shutil.copytree(filled[0], work.path / "cache")
    for path in cache.rglob(damaged):
        if path.is_file():
            os.truncate(path, path.stat().st_size // 2)
    assert state_with_cache(work, cache) == filled[1]
    assert [path.name for path in work.directory.parent.iterdir()] == ["model"]
