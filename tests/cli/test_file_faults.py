"""Kills and full disks at each write of a run, through the preloaded shim."""

import os
import resource
import shutil

import numpy as np
import pytest
from driver import Workspace, read_checkpoint, settings

# The sanitizers make each run several times as slow, so they take a sample.
STRIDE = int(os.environ.get("DAPPLE_FAULT_STRIDE", "1"))
SHORT = settings("time.steps=4", "output.every=3 steps", "diagnostics.every=1 step", "checkpoint={every: 1, keep: 1}")


def fault_points(work):
    """The numbers of all writes but those inside a checkpoint's many, where one fails like the next."""
    work.run(*SHORT, shim={"log": work.path / "log"})
    names = [line.split()[0] for line in (work.path / "log").read_text().splitlines() if not line.startswith("cl")]
    return [n for n in range(1, len(names) + 1) if n < 3 or names[n - 3 : n + 1] != ["pwrite"] * 4]


@pytest.mark.parametrize(("fault", "code"), [("kill", -9), ("full", 5)])
def test_after_a_fault_at_any_write_the_same_command_finishes(work, fault, code):
    points = fault_points(work)
    expected = work.results()
    assert len(points) > 30
    for point in points[:: STRIDE * (1 if fault == "kill" else 2)]:
        shutil.rmtree(work.directory)
        failed = work.run(*SHORT, shim={fault: point}, code=None)
        # How many writes the rows and the live report take depends on the clock, so the last may not come.
        if failed.returncode == 0 and point > points[-20]:
            continue
        assert failed.returncode == code, failed.stderr
        assert fault == "kill" or "No space left on device" in failed.stderr
        assert "damaged" not in work.run(*SHORT).stderr
        assert work.results() == expected, point


def test_a_file_size_limit_exits_5(work, uninterrupted):
    work.run("--max-steps", "12", code=75)
    # The limit would also hit the driver's cache, so it is set once the run directory is locked again.
    with work.start("run", "model.yaml", shim={"delay": 200_000}) as process:
        stamp = (work.directory / "config.yaml").stat().st_mtime_ns
        while (work.directory / "config.yaml").stat().st_mtime_ns == stamp:
            assert process.poll() is None
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (3000, 3000))
        assert "File too large" in process.communicate()[1]
    assert process.returncode == 5
    work.run()
    assert work.results() == uninterrupted


def test_an_unwritable_directory_exits_5(work):
    assert "/proc/dapple" in work.run("--output", "/proc/dapple/run", code=5).stderr


def test_divergence_exits_3_and_leaves_the_last_sound_checkpoint(tmp_path):
    work = Workspace(
        tmp_path,
        "species: {calm: {rate: lap(calm)}, wild: {rate: wild^2, initial: 1}}\n"
        "domain: {size: 1, points: 8}\ntime: {dt: 0.01, end: 2}\ncheckpoint: {every: 1 step}",
    )
    message = work.run(code=3).stderr
    last = work.checkpoint_steps()[-1]
    assert 99 <= last <= 100
    assert "species wild stopped being finite at t = 1.0000" in message
    assert work.checkpoints()[-1].name in message
    assert all(np.isfinite(read_checkpoint(path)["wild"]).all() for path in work.checkpoints())
