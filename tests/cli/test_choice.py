"""A run that changes its method on the way."""

import json
import re

import numpy as np
import pytest
from driver import Workspace, settings
from ranks import needs_mpi, run_ranks

TRAFFIC = """\
species:
  rho: {rate: -ddx(rho*(1 - rho)), initial: 0.3 + 0.2*sin(2*pi*(x + y))}
domain: {size: [1, 1], points: [48, 48]}
time: {end: 0.6}
output: {every: 0.2, pictures: false}
diagnostics: {values: {top: maximum(rho), slope: maximum(ddx(rho))}}
"""


@pytest.fixture(scope="module", name="whole")
def whole_run(tmp_path_factory):
    work = Workspace(tmp_path_factory.mktemp("whole"), TRAFFIC)
    assert re.search(r"from t = 0\.\d+ the method is finite-volume with rkl2, since rho steepens", work.run().stderr)
    return work


def periods(work):
    table = re.search(r'id="numerics">(.*?)</table>', (work.directory / "report.html").read_text(), re.S)[1]
    return re.findall(r"<tr><td>(.*?)</td><td>(.*?)</td><td>(.*?)</td>", table)


def test_the_report_says_which_ran_when(whole):
    first, second = periods(whole)
    assert first == ("0", "spectral", "etdrk4")
    assert second[1:] == ("finite-volume", "rkl2")
    assert 0.1 < float(second[0]) < 0.398  # when the wave breaks


def test_restarts_change_no_bit(whole, tmp_path):
    work = Workspace(tmp_path, TRAFFIC)
    code = work.run("--max-steps", "7", code=75).returncode
    while code == 75:
        code = work.dapple("resume", work.directory, "--max-steps", "23", code=None).returncode
    assert work.results() == whole.results()
    assert periods(work) == periods(whole)


def test_the_resolved_configuration_repeats_the_run(whole, tmp_path):
    work = Workspace(tmp_path, (whole.directory / "config.yaml").read_text())
    work.run("--output", work.directory)
    assert work.results() == whole.results()
    asked = work.run("--output", "asked", *settings("domain.method=finite-volume")).stderr
    assert "domain.method asks for it" in asked


def test_a_run_from_other_fields_takes_their_method(tmp_path):
    work = Workspace(
        tmp_path,
        "species: {u: {rate: lap(u) + u*(1 - u), initial: exp(-x^2/4)}}\n"
        "domain: {size: 600, points: 1024, origin: -300}\ntime: {end: 1}\noutput: {pictures: false}\n"
        "diagnostics: {values: {front: integral(u)/2}}\n",
    )
    work.run("--output", "seed")
    work.run("--from", "seed", *settings("species.u.initial=0.5", "time.end=40"))
    assert float(work.rows()[-1]["front"]) == pytest.approx(74.55, abs=0.1)


@needs_mpi
def test_ranks_change_together(whole, tmp_path):
    work = Workspace(tmp_path, TRAFFIC)
    run_ranks(work, 2)
    assert work.results() == whole.results()


@pytest.mark.parametrize(("points", "is_coarse"), [(32, True), (48, True), (96, False)])
def test_finite_volumes_warn_where_a_front_has_the_wrong_speed(tmp_path, points, is_coarse):
    work = Workspace(
        tmp_path,
        "species: {u: {rate: lap(u) + u*(1 - u)*(u - 0.25), initial: 1/(1 + exp((x - 20)/sqrt(2)))}}\n"
        f"domain: {{size: 100, points: {points}, boundary: no-flux, method: finite-volume}}\n"
        "time: {end: 100}\noutput: {pictures: false}\n"
        "diagnostics: {values: {error: (integral(u) - 20)/(50/sqrt(2)) - 1}}\n",
    )
    assert ("no longer resolves species u" in work.run("--quiet").stderr) == is_coarse
    assert (abs(float(work.rows()[-1]["error"])) > 0.03) == is_coarse


def test_an_input_with_a_slope_at_a_wall_has_its_derivatives(tmp_path):
    x = (np.arange(32) + 0.5) / 32
    np.save(tmp_path / "height.npy", np.exp(x)[None, :] * np.sin(1 + x)[:, None])
    work = Workspace(
        tmp_path,
        "inputs: {height: {file: height.npy}}\ndefinitions: {exact: exp(x)*sin(1 + y)}\n"
        "species: {u: {rate: 0.1*lap(u) + ddx(height)*ddy(height)}, v: {rate: 0.1*lap(v) + exact*exp(x)*cos(1 + y)}}\n"
        "domain: {size: [1, 1], points: [32, 32], boundary: no-flux}\n"
        "time: {dt: 0.1, end: 1}\noutput: {pictures: false}\n"
        "diagnostics:\n  values:\n    rate: maximum(abs(u - v))\n"
        "    slope: maximum(abs(ddx(height*u) - exact*(u + ddx(u))))\n"
        "    curvature: maximum(abs(lap(height)))\n    mixed: maximum(abs(ddy(ddx(height)) - exp(x)*cos(1 + y)))\n",
    )
    assert "finite" not in work.run("--max-steps", "4", code=75).stderr
    work.dapple("resume", work.directory)
    assert max(float(work.rows()[-1][name]) for name in ("rate", "slope", "curvature", "mixed")) < 1e-8
    assert [path.stem for path in (work.directory / "inputs").iterdir()] == ["height"]


def test_a_jump_in_diffusivity_is_refused_beside_what_only_a_series_takes(tmp_path):
    work = Workspace(
        tmp_path,
        "species:\n  u: {rate: 'div((1 + 99*(x > 0.5))*grad(u)) - fraclap(u, 0.5)', initial: sin(2*pi*x)}\n"
        "domain: {size: 1, points: 32}\ntime: {end: 0.01}\n",
    )
    assert "the diffusivity of u jumps, and no local method takes fraclap()" in work.refused()


@pytest.mark.parametrize(
    ("species", "is_converged"),
    [
        ("{rate: lap(u), influx: {x: ['100*(abs(y - 0.507) < 0.001)', no-flux]}}", False),
        ("{rate: lap(u) + 100*exp(-((x - 0.515)/0.0002)^2 - t)}", False),
        ("{rate: 'div(if(abs(x - 0.507) < 0.0005, 0.5, 1)*grad(u))', initial: 1 - x, fixed: {x: [1, 0]}}", True),
    ],
)
def test_converge_sees_what_both_grids_miss_and_no_more(tmp_path, species, is_converged):
    domain = "{size: [1, 1], points: [16, 16], boundary: no-flux}"
    work = Workspace(tmp_path, f"species: {{u: {species}}}\ndomain: {domain}\ntime: {{end: 0.1}}\n")
    assert json.loads(work.dapple("converge", "model.yaml", "--json").stdout)["converged"] == is_converged
