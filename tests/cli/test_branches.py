"""`dapple branch` and `dapple stability RUN_DIR`, against closed forms and published values."""

import csv
import json
import math
from xml.etree import ElementTree

import numpy as np
import pytest
from driver import settings, wait_for

BRATU = """\
parameters: {p: 1}
species:
  u: {rate: lap(u) + p*exp(u), fixed: {x: [0, 0]}}
domain: {size: 1, points: 128, boundary: no-flux}
diagnostics: {values: {top: "at(u, 0.5)"}}
"""
BRUSSELATOR = """\
parameters: {B: 2}
species:
  u: {rate: lap(u) + 2 - (B + 1)*u + u^2*v, initial: 2}
  v: {rate: 10*lap(v) + B*u - u^2*v, initial: B/2}
domain: {size: 3, points: 12, boundary: no-flux}
time: {dt: 0.01, end: 0.01}
diagnostics: {values: {left: "at(u, 0)"}}
"""
SNAKE = """\
parameters: {r: -0.1}
species:
  u: {rate: r*u - u - 2*lap(u) - lap(lap(u)) + 1.8*u^2 - u^3, initial: 0.3*cos(x)/cosh(x/6)}
domain: {size: 32, points: 64, boundary: no-flux}
"""
BRATU_RANGE = "--vary", "parameters.p=1:4"


def follow(work, *options, **more):
    return json.loads(work.dapple("branch", "model.yaml", "--json", *options, **more).stdout)


def rows_of(work):
    with (work.path / "runs/model-branch/branch.csv").open() as file:
        return list(csv.DictReader(file))


def values_of(found, kind, branch=1):
    return [own["value"] for own in found["special_points"] if (own["point"], own["branch"]) == (kind, branch)]


def test_bratus_branch_turns_at_its_fold_and_goes_on_after_a_kill(work):
    work.write(BRATU)
    directory = work.path / "runs/model-branch"
    with work.start("branch", "model.yaml", *BRATU_RANGE) as process:
        wait_for(lambda: (directory / "states/000003.vti").exists() or process.poll() is not None)
        process.kill()
    done = work.dapple("branch", "model.yaml", "--json", *BRATU_RANGE)
    assert "continuing from" in done.stderr
    found, rows = json.loads(done.stdout), rows_of(work)
    assert values_of(found, "fold") == pytest.approx([3.513830719], 1e-4)
    fold = [row["point"] for row in rows].index("fold")
    assert [int(row["unstable"]) for row in rows] == [0] * (fold + 1) + [1] * (len(rows) - fold - 1)
    # With top = 2 log(cosh(a)), p is 8 a^2/cosh(a)^2.
    cosh = np.exp(np.array([float(row["top"]) for row in rows]) / 2)
    assert [float(row["p"]) for row in rows] == pytest.approx(8 * np.arccosh(cosh) ** 2 / cosh**2, 1e-3)
    assert float(rows[-1]["p"]) == 1
    states = [directory / own.get("file") for own in ElementTree.parse(directory / "states.pvd").iter("DataSet")]
    assert states == sorted((directory / "states").iterdir()) and len(states) == len(rows)
    assert "<svg" in (directory / "report.html").read_text()

    before = work.snapshot()
    other = work.dapple("branch", "model.yaml", "--vary", "parameters.p=1:5", code=2)
    assert "another model or range" in other.stderr and work.snapshot() == before


def test_turing_and_hopf_thresholds_and_the_pattern_that_leaves(work):
    work.write(BRUSSELATOR)
    found = follow(work, "--vary", "parameters.B=2:5.2", "--branches", "2", "--points", "40")
    square = (math.pi / 3) ** 2
    turing = (1 + square) * (1 + 0.4 / square)
    assert values_of(found, "branch") == pytest.approx([turing], 1e-7)
    assert values_of(found, "hopf") == pytest.approx([5], 1e-7)
    assert [own["frequency"] for own in found["special_points"] if own["point"] == "hopf"][0] == pytest.approx(2, 1e-6)
    pattern = [row for row in rows_of(work) if row["branch"] == "2"]
    assert float(pattern[0]["B"]) == pytest.approx(turing, 1e-7) and abs(float(pattern[-1]["left"]) - 2) > 0.5


def test_a_branch_that_is_stopped_goes_on_to_the_same_bits(work):
    work.write(BRUSSELATOR)
    options = "--vary", "parameters.B=2:5.2", "--branches", "2", "--points", "40"
    follow(work, *options, "--output", "straight")
    for state in ("000003.vti", "000036.vti"):
        path = work.path / "runs/model-branch/states" / state
        with work.start("branch", "model.yaml", *options) as process:
            wait_for(lambda: path.exists() or process.poll() is not None)  # noqa: B023
            process.terminate()
            process.communicate()
    follow(work, *options)
    assert (work.path / "runs/model-branch/branch.csv").read_text() == (work.path / "straight/branch.csv").read_text()


def test_the_eigenvalues_of_a_run(work):
    work.write(BRUSSELATOR)
    work.run(*settings("parameters.B=4"))
    found = json.loads(work.dapple("stability", "runs/model", "--count", "5", "--json").stdout)
    waves = [np.linalg.eigvals([[3 - k**2, 4], [-4, -4 - 10 * k**2]]) for k in np.arange(6) * math.pi / 3]
    right = sorted(np.concatenate(waves), key=lambda value: (-round(value.real, 9), -value.imag))[:5]
    assert [complex(*value) for value in found["eigenvalues"]] == pytest.approx(right, 1e-6)
    assert found["unstable"] == 1


def test_localised_states_snake_between_two_limits(work):
    work.write(SNAKE)
    folds = values_of(follow(work, "--vary", "parameters.r=-0.1:-0.4", "--branches", "1", "--points", "118"), "fold")
    # From the equations of a fold, solved with dense matrices on twice the points.
    assert folds[3:5] == pytest.approx([-0.259243967, -0.339013956], abs=1e-8)


def test_a_branch_that_is_lost_keeps_its_points(work):
    work.write(BRATU)
    rate = "species.u.rate=lap(u) + if(p < 1.5, p, 50)"
    done = work.dapple("branch", "model.yaml", *BRATU_RANGE, "--set", rate)
    assert "it was lost" in done.stderr and "it was lost" in (work.path / "runs/model-branch/report.html").read_text()
    last = rows_of(work)[-1]
    assert float(last["p"]) == pytest.approx(1.5, 1e-3) and float(last["top"]) == pytest.approx(1.5 / 8, 1e-3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--vary", "parameters.q=1:2"], "'q' is no parameter"),
        (["--vary", "parameters.p=1:1"], "must differ"),
        (["--vary", "p=1:2:3"], "parameters.NAME=A:B"),
        ([*BRATU_RANGE, "--set", "species.u.rate=lap(u) + p*t"], "do not depend on t"),
        ([*BRATU_RANGE, "--set", "domain.size=p"], "p changes domain.size"),
    ],
)
def test_refusals_write_nothing(work, options, message):
    work.write(BRATU)
    assert message in work.dapple("branch", "model.yaml", *options, code=2).stderr
    assert not (work.path / "runs").exists()
