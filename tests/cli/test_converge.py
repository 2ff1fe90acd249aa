import json
from math import exp

import numpy as np
import pytest
from driver import settings
from pytest import approx

DECAY = """\
species: {u: {rate: -u, initial: 1}}
domain: {size: 1, points: 4}
time: {dt: 0.25, end: 4}
"""


def converge(work, *arguments):
    found = json.loads(work.dapple("converge", "model.yaml", "--json", *arguments).stdout)
    assert [path.name for path in work.path.iterdir()] == ["model.yaml"]
    return found


def test_the_error_of_the_step_is_the_true_one_and_the_suggestion_holds(work):
    work.write(DECAY.replace("end: 4", "steps: 16"))
    found = converge(work, "--tolerance", "1e-5")
    times = np.array(found["times"])
    assert list(times) == [step / 4 for step in range(1, 17)]

    def midpoint(dt):
        return (1 - dt / 2 + dt**2 / 8) ** (2 * times / dt)

    errors = found["species"]["u"]
    assert errors["step"]["largest"] == approx(4 / 3 * (midpoint(0.25) - midpoint(0.125)), rel=1e-9)
    assert errors["step"]["rms"] == approx(midpoint(0.25) - np.exp(-times), rel=0.03)
    assert errors["step"]["share"] == approx(max(errors["step"]["largest"]) / (1 - exp(-4)), rel=1e-3)
    assert errors["grid"]["error"] < 1e-14
    assert not found["converged"]
    assert found["suggested"]["points"] == [4]
    assert 1e-6 < max(midpoint(found["suggested"]["dt"]) - np.exp(-times)) < 1e-5

    again = converge(work, "--tolerance", "1e-5", *settings(*found["suggested"]["settings"]))
    assert again["converged"]
    assert again["times"][-1] == approx(4)


def test_events_keep_their_times_at_fourth_order(work):
    work.write(
        "species: {u: {rate: -u^2}}\ndomain: {size: 1, points: 4}\ntime: {dt: 1/16, end: 2, scheme: etdrk4}\n"
        "events: [{at: 0, every: 12 steps, count: 2, set: {u: u + 1}}]"
    )

    def solve(dt, steps):
        u, values = 0.0, []
        for step in range(steps + 1):
            u += step * dt in (0, 0.75)
            values.append(u)
            a = -(u**2)
            b = -((u + dt / 2 * a) ** 2)
            c = -((u + dt / 2 * b) ** 2)
            u += dt / 6 * (a + 2 * b + 2 * c - (u + dt * c) ** 2)
        return np.array(values[steps // 4 :: steps // 4])

    kicked = 1 + 1 / 1.75
    exact = [1 / 1.5] + [1 / (1 / kicked + t - 0.75) for t in (1, 1.5, 2)]
    found = converge(work)
    assert found["species"]["u"]["step"]["largest"][7::8] == approx(abs(solve(1 / 16, 32) - exact), rel=0.03)
    assert found["species"]["u"]["grid"]["error"] < 1e-14
    assert found["converged"]


@pytest.mark.parametrize(
    ("boundary", "turns", "points", "offset", "sign"), [("periodic", 2, 8, 0, 1), ("no-flux", 1, 4, 0.5, -1)]
)
def test_the_error_of_the_grid_is_the_aliased_mode(work, boundary, turns, points, offset, sign):
    # u^2 holds cos(6y), which the coarse grid takes for cos(2y).
    work.write(
        "species: {u: {rate: 0, initial: cos(3*y)}, v: {rate: u^2}}\ntime: {dt: 0.5, end: 2}\n"
        f"domain: {{size: [1, {turns}*pi], points: [2, {points}], boundary: {boundary}}}"
    )
    y = (np.arange(2 * points) + offset) * np.pi / 8
    rate = (np.cos(6 * y) - sign * np.cos(2 * y)) / 2
    found = converge(work)
    times, errors = np.array(found["times"]), found["species"]["v"]
    assert errors["grid"]["largest"] == approx(times * abs(rate).max())
    assert errors["grid"]["rms"] == approx(times * np.sqrt((rate**2).mean()))
    assert max(errors["step"]["error"], found["species"]["u"]["grid"]["error"]) < 1e-14
    assert found["suggested"] == {
        "dt": 0.5,
        "precision": "double",
        "points": [4, 2 * points],
        "settings": [f"domain.points=[4, {2 * points}]"],
    }
    assert "parted ways" in found["notes"][0]


def test_the_error_of_a_front_matches_its_closed_form(work):
    work.write(
        "definitions: {exact: 1/(1 + exp((x - 25 - t*sqrt(2)/4)/sqrt(2)))}\n"
        "species: {u: {rate: lap(u) + u*(1 - u)*(u - 1/4), initial: exact}}\n"
        "domain: {size: 60, points: 128, boundary: no-flux}\ntime: {dt: 0.25, end: 8}\n"
        "diagnostics: {every: 2, values: {error: maximum(abs(u - exact))}}"
    )
    errors = converge(work)["species"]["u"]
    work.run()
    assert errors["step"]["largest"][7::8] == approx([float(row["error"]) for row in work.rows()[1:]], rel=0.02)
    assert errors["grid"]["error"] < 1e-7


def test_a_random_start_is_the_same_field_on_both_grids(work):
    work.write(
        "species: {u: {rate: lap(u), initial: randn(), noise: 0}}\n"
        "domain: {size: 6, points: 6}\ntime: {dt: 0.1, steps: 2}\nprecision: single"
    )
    found = converge(work, "--tolerance", "1e-12")
    assert found["species"]["u"]["range"] > 0.5
    assert 0 < max(found["species"]["u"][kind]["error"] for kind in ("step", "grid")) < 1e-6
    assert "rounding" in found["notes"][0]


def test_an_error_that_has_faded_by_the_first_quarter_counts(work):
    work.write(DECAY.replace("end: 4", "end: 64"))
    found = converge(work, "--tolerance", "1e-4")
    assert found["species"]["u"]["step"]["error"] == approx((1 - 1 / 8 + 1 / 128) ** 16 - exp(-2), rel=0.03)
    assert not found["converged"]


def test_a_divergence_names_its_run(work):
    work.write(DECAY.replace("-u", "u^2"))
    assert "the run as configured diverged: species u" in work.dapple("converge", "model.yaml", code=3).stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (settings("species.u.noise=0.1"), "species.u.noise: converge cannot treat noise"),
        (settings("species.u.conserved_noise=u"), "species.u.conserved_noise: converge cannot treat noise"),
        (settings("events=[{at: 1, set: {u: rand()}}]"), "the random event that sets u at t = 1"),
        (settings("time.end=0"), "at least one step"),
        (["--tolerance", "0"], "--tolerance"),
        (["--tolerance", "nan"], "--tolerance"),
        (["--tolerance", "small"], "--tolerance"),
    ],
)
def test_what_it_cannot_treat_is_named(work, arguments, cause):
    work.write(DECAY)
    assert cause in work.dapple("converge", "model.yaml", *arguments, code=2).stderr


@pytest.mark.parametrize(
    "changes",
    [
        ["species.u.initial=exp(-((x - 3.3)/0.01)^2)"],
        ["species.u.initial=(1 + rand())*exp(-((x - 3.3)/0.01)^2)"],
        ["species.u.rate=lap(u) + (abs(x - 3.3) < 0.01)"],
        ["species.u.rate=lap(u) + (x < 3.1)"],
    ],
)
def test_a_feature_that_both_grids_miss_is_seen(work, changes):
    work.write(
        "species: {u: {rate: lap(u)}}\ndomain: {size: 8, points: 8, boundary: no-flux}\ntime: {dt: 0.01, end: 8}"
    )
    found = converge(work, *settings(*changes))
    assert found["species"]["u"]["grid"]["share"] > 0.025
    assert found["suggested"]["points"] != [8]
    assert any("narrower than the grid" in note for note in found["notes"])


def test_a_change_that_single_precision_loses_is_seen(work):
    work.write(DECAY.replace("-u,", "1e-7,") + "precision: single")
    found = converge(work, *settings("time.end=4e4"))
    assert found["species"]["u"]["precision"]["error"] == approx(4e-3)
    assert found["suggested"]["settings"] == ["precision=double"]


@pytest.mark.parametrize(
    "rate",
    ["lap(u) + exp(-((t - 0.51)/0.0005)^2)/0.0005", "lap(u) - 160*u"],
    ids=["lost pulse", "two steps that explode alike"],
)
def test_a_fault_that_half_the_step_shares_is_seen(work, rate):
    work.write(
        f"species: {{u: {{rate: {rate}, initial: cos(x)}}}}\n"
        "domain: {size: 2*pi, points: 8}\ntime: {dt: 0.1, end: 1}"
    )
    data = json.loads(work.dapple("converge", "model.yaml", "--json").stdout)
    assert data["species"]["u"]["step"]["share"] > 0.5 and not data["converged"]


def test_a_history_that_the_step_misses_is_seen(work):
    work.write(
        "species: {u: {rate: lap(u) + 1}}\ndomain: {size: 8, points: 8}\ntime: {dt: 1, end: 10}\n"
        "diagnostics: {values: {dose: 'mean(time_integral(exp(-((u - 5.25)/0.02)^2)))'}}"
    )
    data = json.loads(work.dapple("converge", "model.yaml", "--json").stdout)
    (history,) = data["histories"].values()
    assert history["step"]["error"] == approx(0.02 * np.sqrt(np.pi), rel=0.01) and not data["converged"]
