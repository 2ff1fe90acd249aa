import json
import os
import shutil
import signal
import time

import h5py
import numpy as np
import pytest
from driver import ENDLESS, ROOT, Workspace, read_checkpoint, settings, wait_for


def test_stopping_at_any_step_changes_nothing(work, uninterrupted):
    for steps in ("0", "1", "6", "8", "7"):
        work.run("--max-steps", steps, code=75)
    assert work.checkpoint_steps() == [15, 22]
    work.dapple("resume", work.directory, "--max-steps", "18")
    assert work.results() == uninterrupted


def test_cadence_changes_no_bit(work, uninterrupted):
    work.run(*settings("output.every=never", "diagnostics.per_decade=5", "checkpoint.every=1 step"))
    assert work.frames() == []
    assert [work.results()[name] for name in "uv"] == [uninterrupted[name] for name in "uv"]


def test_a_finished_run_is_untouched_and_can_be_extended(work):
    work.write(work.path.joinpath("model.yaml").read_text().replace("output: {every: 15 steps}", ""))
    work.run()
    assert "already finished" in work.refused(code=0)
    earlier = work.rows()
    work.run(*settings("time.end=40", "diagnostics.values={top: maximum(u)}"))
    assert [step for step, _ in work.frames()] == list(range(0, 81, 2))
    assert work.rows()[: len(earlier)] == [{**row, "top": ""} for row in earlier]
    assert work.rows()[-1]["mass"] == ""
    assert float(work.rows()[-1]["top"]) == work.state()["u"].max()


def test_an_extension_is_remembered_from_its_start(work):
    work.run()
    with work.start("resume", work.directory, *ENDLESS) as process:
        wait_for(lambda: len(work.rows()) > 9)
        process.kill()
    work.dapple("resume", work.directory, "--max-steps", "1", code=75)


def test_results_whose_checkpoints_were_deleted_are_kept(work, uninterrupted):
    work.run()
    shutil.rmtree(work.directory / "checkpoints")
    assert "model.earlier-1" in work.run().stderr
    assert work.results() == uninterrupted
    assert len(list(work.path.glob("runs/model.earlier-1/fields/*"))) == 4


def test_a_resolved_configuration_follows_its_directory_and_its_checkpoint(work):
    work.run()
    original = work.results()
    copy = shutil.copytree(work.directory, work.path / "copy")
    work.dapple("run", "copy/config.yaml", "--set", "time.end=21")
    assert work.results() == original
    work.directory = work.path / "next"
    work.dapple(
        "run", "copy/config.yaml", "--from", work.checkpoints(copy)[-1], "--output", "next", "--set", "time.end=22"
    )
    assert work.frames() == [(0, 21), (2, 22)]


def test_a_signal_is_obeyed_before_the_first_step(work):
    os.mkfifo(work.path / "slow.yaml")
    with work.start("run", "slow.yaml") as process, (work.path / "slow.yaml").open("w"):
        process.terminate()
        assert process.wait(60) == 75


def test_lowering_the_end_to_the_checkpoint_writes_the_last_state(work):
    work.run("--max-steps", "9", code=75)
    work.run("--set", "time.steps=9")
    assert [step for step, _ in work.frames()] == [0, 9]


def test_a_moved_directory_needs_nothing_else(work, uninterrupted):
    work.run("--max-steps", "13", code=75)
    (work.path / "model.yaml").unlink()
    work.directory = work.directory.rename(work.path / "moved")
    work.dapple("resume", "moved/")
    assert work.results() == uninterrupted
    assert not list((work.path / "runs").iterdir())


def test_checkpoints_at_named_times_are_never_pruned(work):
    work.run("--max-steps", "20", *settings("checkpoint.at=[0, 2.5]", "checkpoint.keep=1"), code=75)
    work.run(*settings("checkpoint.keep=1"))
    assert work.checkpoint_steps() == [0, 5, 40]


def test_refusals_touch_nothing(work):
    work.run("--max-steps", "12", code=75)
    for setting in ("parameters.F=0.05", "time.dt=0.25", "seed=1", "precision=double", "species.v.initial=0"):
        message = work.refused("--set", setting)
        assert setting.split("=")[0] in message
        assert "--from" in message
    assert "before the checkpoint" in work.refused("--set", "time.end=1")
    assert "of its own" in work.refused("--from", work.checkpoints()[0])
    (work.path / "thesis").mkdir()
    (work.path / "thesis/config.yaml").write_text("mine: 1")
    assert "not a Dapple run's" in work.refused("--output", "thesis", "--fresh")


def damage(path):
    with h5py.File(path) as file:
        place = file["species/v"].id.get_chunk_info(0).byte_offset + 5
    data = bytearray(path.read_bytes())
    data[place] ^= 1
    path.write_bytes(data)


def test_a_damaged_checkpoint_is_named_and_skipped(work, uninterrupted):
    work.run("--max-steps", "31", code=75)
    damage(work.checkpoints()[-1])
    assert "000000000031.h5 is damaged" in work.run("--quiet").stderr
    assert work.results() == uninterrupted
    for path in work.checkpoints():
        damage(path)
    assert "every checkpoint" in work.refused()


def test_a_newer_format_is_refused(work):
    work.run("--max-steps", "12", code=75)
    with h5py.File(work.checkpoints()[-1], "r+") as file:
        file.attrs["format_version"] = 99
    assert "format version 99" in work.refused()


def test_fresh_moves_the_earlier_run_aside(work, uninterrupted):
    work.run("--set", "seed=5")
    earlier = work.results()
    assert "positive" in work.refused("--fresh", "--set", "time.dt=0")
    assert "model.earlier-1" in work.run("--fresh", "--quiet").stderr
    assert work.results() == uninterrupted
    work.directory = work.path / "runs/model.earlier-1"
    assert work.results() == earlier


def test_from_takes_fields_and_time_and_can_be_repeated(work):
    work.write(
        "parameters: {D: 1}\nspecies: {u: {rate: D*lap(u), initial: sin(x)*cos(2*y)}}\n"
        "domain: {size: [2*pi, 2*pi], points: [8, 6]}\ntime: {dt: 0.05, end: 0.1}"
    )
    work.run()
    changes = settings("parameters.D=2", "time={dt: 0.025, end: 0.2}", "precision=single", "domain.points=[10, 15]")
    command = ["--from", work.checkpoints()[-1], "--output", "next", *changes]
    assert "domain.size" in work.refused(*command, "--set", "domain.size=[1, 1]")
    assert "no species w" in work.refused(*command, "--set", "species.w.rate=0")
    work.run(*command, "--max-steps", "1", code=75)
    assert "did not start from" in work.refused(*command[2:], "--from", "other.h5")
    work.run(*command, "--max-steps", "1", code=75)
    shutil.rmtree(work.directory)
    work.run(*command)

    work.directory = work.path / "next"
    assert work.frames()[0] == (0, 0.1)
    assert work.frames()[-1] == (4, 0.2)
    y, x = np.meshgrid(np.arange(15) * 2 * np.pi / 15, np.arange(10) * 2 * np.pi / 10, indexing="ij")
    assert work.state()["u"].dtype == np.float32
    assert np.abs(work.state()["u"] - np.exp(-1.5) * np.sin(x) * np.cos(2 * y)).max() < 3e-7


def is_stepping(work):
    return (work.directory / "diagnostics.csv").exists() and len(work.rows()) > 1


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_a_signal_checkpoints_and_exits_75(work, number):
    with work.start("run", "model.yaml", *ENDLESS, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)) as process:
        wait_for(lambda: is_stepping(work))
        process.send_signal(number)
        assert number.name in process.communicate(timeout=60)[1]
    assert process.returncode == 75
    straight = Workspace(work.path / "straight")
    straight.run(*ENDLESS, "--max-steps", str(work.checkpoint_steps()[0]), code=75)
    assert work.results() == straight.results()


def test_sigusr1_checkpoints_and_the_directory_stays_locked(work):
    with work.start("run", "model.yaml", *ENDLESS) as process:
        try:
            wait_for(lambda: is_stepping(work))
            assert work.frames() == [(0, 0)]
            process.send_signal(signal.SIGUSR1)
            wait_for(work.checkpoints)
            for options in ([], ["--fresh"]):
                assert "another process" in work.run(*ENDLESS, *options, code=5).stderr
            assert process.poll() is None
        finally:
            process.kill()


def test_wall_time_checkpoints_and_stops(work):
    with work.start("run", "model.yaml", *ENDLESS, "--set", "checkpoint.every=0.1 s") as process:
        wait_for(lambda: len(work.checkpoints()) > 1)
        process.kill()
    started = time.monotonic()
    assert "--wall-time" in work.run(*ENDLESS, "--wall-time", "0:00:02", code=75).stderr
    assert time.monotonic() - started >= 2


def test_format_version_1_still_continues(work):
    work.directory = shutil.copytree(ROOT / "tests/fixtures/version-1", work.path / "old")
    stored, rows = read_checkpoint(work.checkpoints()[-1]), work.rows()
    work.dapple("resume", "old")
    assert [step for step, _ in work.frames()] == [0, 4, 8, 10]
    assert work.rows()[: len(rows)] == rows
    # The fixture's u diffuses from cos(x) + sin(2y), and w keeps its random values.
    y, x = np.meshgrid(np.arange(6) * np.pi / 3, np.arange(8) * np.pi / 4, indexing="ij")
    assert np.abs(work.state()["u"] - np.exp(-0.5) * np.cos(x) - np.exp(-2) * np.sin(2 * y)).max() < 1e-14
    assert np.array_equal(work.state()["w"], stored["w"])
    work.dapple("resume", "old", "--fresh")
    assert np.array_equal(work.state()["w"], stored["w"])


def test_a_run_goes_on_with_the_numerics_in_its_checkpoint(work):
    work.run("--max-steps", "5", *settings("time.scheme=etdrk2"), code=75)
    assert "time.scheme changed" in work.refused()
    # As if an earlier release had chosen it.
    with h5py.File(work.checkpoints()[-1], "r+") as file:
        file.attrs.modify("scheme_asked", 0)
    assert "time.scheme changed" in work.refused(*settings("time.scheme=strang"))
    assert "etdrk2" in work.run().stderr
    assert json.loads(work.dapple("info", work.checkpoints()[-1], "--json").stdout)["scheme"] == "etdrk2"


def test_the_resolved_configuration_names_the_scheme_that_ran(work):
    options = settings("time.scheme=etdrk4", "domain.shape=x < 9")
    work.run(*options, "--max-steps", "5", code=75)
    assert "scheme: rk4" in (work.directory / "config.yaml").read_text()
    assert "continuing from" in work.run(*options).stderr
