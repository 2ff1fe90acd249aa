"""Automatic and watched steps, as a run shows them."""

import json
import math
import shutil

import pytest
from driver import ROOT, Workspace, settings

AUTOMATIC = """\
species:
  u: {rate: "lap(u) + 20*u*(1 - u)*(u - v - 0.1) + (mod(t, 0.7) < 0.01)", initial: 0.8*rand()}
  v: {rate: u - v}
events: [{at: 1/3, every: 1, set: {v: v/2}}]
domain: {size: [12, 8], points: [12, 8]}
time: {end: pi}
output: {every: 0.7}
checkpoint: {every: 0.9}
diagnostics: {every: 0.3, values: {mass: mean(u)}}
"""
# The reaction is slow until t = 4, and far too fast for the step from there to t = 6.
UNSAFE_FOR_A_WHILE = """\
definitions: {fast: 1 + 60*exp(-(t - 5)^4)}
species: {u: {rate: lap(u) + fast*(1 + sin(t)/2 - u^2), initial: 1}}
domain: {size: 8, points: 8}
time: {dt: 0.1, end: 20}
output: {every: 0.5}
checkpoint: {every: 3.3}
diagnostics: {every: 0.1, values: {level: mean(u)}}
"""


def test_output_falls_at_the_times_asked(work):
    work.write(AUTOMATIC)
    work.run()
    assert [time for _, time in work.frames()] == [0, 0.7, 1.4, 2.1, 2.8, math.pi]
    assert [float(row["time"]) for row in work.rows()] == [*(n * 3 / 10 for n in range(11)), math.pi]
    assert all(len(path.stem) == 12 for path in (work.directory / "fields").iterdir())
    assert "Time step" in (work.directory / "report.html").read_text()


@pytest.mark.parametrize("model", [AUTOMATIC, UNSAFE_FOR_A_WHILE], ids=["automatic", "watched"])
def test_stops_cadence_and_devices_change_no_bit(work, tmp_path, model):
    work.write(model)
    work.run()
    stopped, other = Workspace(tmp_path / "stopped", model), Workspace(tmp_path / "other", model)
    while stopped.run("--max-steps", "37", code=None).returncode == 75:
        pass
    assert stopped.results() == work.results()
    other.run(*settings("output.every=1.1", "diagnostics.every=never", "time.end=2"), *other.contexts(2))
    other.run(*settings("output.every=never", "diagnostics.every=1.3"))
    assert other.state()["u"].tobytes() == work.state()["u"].tobytes()


def test_a_member_of_a_sweep_has_the_bits_of_its_run_alone(work):
    work.write(AUTOMATIC)
    work.run()
    work.dapple("sweep", "model.yaml", "--vary", "seed=0,1")
    assert work.state(work.path / "runs/model-sweep/members/seed=0")["u"].tobytes() == work.state()["u"].tobytes()


def test_an_unsafe_stretch_is_taken_back_and_named_once(work):
    work.write(UNSAFE_FOR_A_WHILE)
    assert work.run().stderr.count("is too long here") == 1
    rows = work.rows()
    assert [int(row["step"]) for row in rows] == list(range(201))
    assert len(work.frames()) == 41
    work.run("--fresh", *settings("time.dt=0.001"))
    for row, exact in zip(rows, work.rows(), strict=True):
        assert float(row["level"]) == pytest.approx(float(exact["level"]), abs=0.01)


def test_a_real_blow_up_leaves_its_last_finite_state_as_a_frame(work):
    work.write("species: {u: {rate: lap(u) + u^2, initial: 1}}\ndomain: {size: 8, points: 8}\ntime: {dt: 0.01, end: 2}")
    message = work.run(code=3).stderr
    assert "species u" in message and "first at x = 0" in message and "grid" not in message
    assert work.frames()[-1][1] == pytest.approx(1, abs=0.011)


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("output.every=5 steps", "needs time.dt"),
        ("time.steps=5", "needs time.dt"),
        ("time.tolerance=none", "time.dt, which is missing"),
        ("species.v.noise=1", "needs time.dt"),
    ],
)
def test_what_needs_a_step_is_refused_without_one(work, setting, cause):
    work.write(AUTOMATIC)
    assert cause in work.refused("--set", setting)


def test_a_run_keeps_the_scheme_that_it_started_with(work):
    work.write(
        "species: {u: {rate: t*lap(u), initial: cos(x)}}\ndomain: {size: 2*pi, points: 8}\ntime: {dt: 0.01, end: 1}"
    )
    work.run("--set", "time.scheme=etdrk4", "--max-steps", "50", code=75)
    assert json.loads(work.dapple("check", "model.yaml", "--json").stdout)["scheme"] == "strang"
    work.run()
    assert work.state()["u"][0] == pytest.approx(math.exp(-0.5), abs=1e-8)


def test_max_steps_is_exact_inside_a_window(work):
    work.write(AUTOMATIC.replace("end: pi", "end: 100"))
    for _ in range(2):
        assert json.loads(work.run("--max-steps", "501", "--json", code=75).stdout)["steps_taken"] == 501


@pytest.mark.parametrize("name", ["automatic", "retreated"])
def test_a_stopped_run_of_version_0_4_0_continues(work, name):
    fixture = ROOT / f"tests/fixtures/version-0.4.0-{name}"
    work.write((fixture / "original/model.yaml").read_text())
    shutil.copytree(fixture, work.directory, ignore=shutil.ignore_patterns("original"))
    before = work.rows()
    assert "continuing from" in work.run().stderr
    rows = work.rows()
    assert rows[: len(before)] == before
    assert [float(row["time"]) for row in rows] == pytest.approx([0.7 * n for n in range(15)])
    assert float(rows[-1]["level"]) == pytest.approx(1 / (1 + 999 * math.exp(-9.8)), rel=1e-3)
    assert float(rows[-1]["half"]) == pytest.approx(math.log(999), rel=1e-3)


@pytest.mark.parametrize("command", [["resume", "runs/model"], ["run", "model.yaml"]])
def test_a_stopped_run_of_version_0_4_0_continues_in_a_shape_with_a_time_series(work, command):
    fixture = ROOT / "tests/fixtures/version-0.4.0-shape"
    shutil.copytree(fixture / "original", work.path, dirs_exist_ok=True)
    shutil.copytree(fixture, work.directory, ignore=shutil.ignore_patterns("original"))
    work.dapple(*command, "--max-steps", "3", code=75)
    assert json.loads(work.dapple("info", work.checkpoints()[-1], "--json").stdout)["method"] == "finite-volume"
    work.dapple(*command)
    doses = [t * t / 2 if t <= 2 else 4 - (4 - t) ** 2 / 2 for t in (n / 2 for n in range(9))]
    assert [float(row["level"]) for row in work.rows()] == pytest.approx(doses, abs=1e-9)
    assert float(work.rows()[-1]["passed"]) == pytest.approx(2.32503, abs=1e-3)  # where that version ended


def test_a_run_that_would_take_days_says_why_at_once(work):
    work.write(
        "species:\n  u: {rate: lap(u) + 1 - u, initial: 1}\n"
        "  fast: {rate: u - 1e9*exp(-(x - 3)^2)*(fast^2 - 1), initial: 1}\n"
        "domain: {size: 8, points: 8}\ntime: {end: 100, scheme: strang}"
    )
    with work.start("run", "model.yaml", "--quiet") as process:
        message = process.stderr.readline()
        process.terminate()
    for part in ("species fast", "(fast^2 - 1) is stiff", "at x = 3", "time.scheme: implicit"):
        assert part in message


def test_a_coarse_grid_is_blamed_before_the_equations(work):
    work.write(
        "species:\n  u: {rate: lap(u) - 5*div(u*grad(v)) + u*(1 - u), initial: 1 + 0.1*cos(pi*x/5)}\n"
        "  v: {rate: lap(v) + 5*u - v, initial: 1}\ndomain: {size: 10, points: 16}\ntime: {end: 5}"
    )
    message = work.run(code=3).stderr
    assert "raise domain.points to [32]" in message and "No step is short enough" not in message
    work.run("--fresh", "--set", "domain.points=128")


def test_crampins_pattern_doubles_with_its_domain(work):
    work.dapple("new", "crampin")
    work.dapple(
        "run",
        "crampin.yaml",
        "--output",
        "runs/model",
        *settings("time.end=1600", "domain.points=64", "output.pictures=false"),
    )
    crossings = {float(row["time"]): float(row["crossings"]) for row in work.rows()}
    doublings = [min(t for t, count in crossings.items() if t > 100 and count > 1.5 * n) for n in (2, 4)]
    assert doublings[1] - doublings[0] == pytest.approx(math.log(2) / 0.001, rel=0.03)
