"""`dapple gradient` against closed forms and central differences. tools/check-gradients has more kinds of models."""

import json
import math
import subprocess
import sys

import pytest
from driver import DAPPLE, ROOT, settings

DECAY = """\
parameters: {D: 0.25, k: 0.5, rate: 2*k, L: 2*pi, start: 0.3}
species:
  u: {rate: D*lap(u) - rate*u + (t > start), initial: cos(x)}
domain: {size: L, points: 8}
time: {end: 1}
diagnostics:
  values: {wave: 2*mean(u*cos(x)), spots: regions(u > 0), area: mean(u > 0)}
"""


def gradient(work, of, by, *options):
    return json.loads(work.dapple("gradient", "model.yaml", "--of", of, "--by", by, "--json", *options).stdout)


def test_automatic_steps_give_the_slopes_of_a_closed_form(work):
    work.write(DECAY)
    found = gradient(work, "wave", "D,k")
    wave = math.exp(-1.25)
    assert found["value"] == pytest.approx(wave, 1e-4)
    assert found["gradient"] == pytest.approx({"D": -wave, "k": -2 * wave}, 2e-4)
    assert not (work.path / "runs").exists()


def test_the_peak_of_an_intermediate_has_its_slopes(work):
    work.write(
        "parameters: {k1: 2, k2: 0.5}\nspecies: {A: {initial: 1}, B: {}}\nreactions: {A -> B: k1, B -> 0: k2}\n"
        "domain: {size: 1, points: 8}\ntime: {end: 3}\ndiagnostics: {values: {peak: mean(time_maximum(B))}}"
    )
    # The peak is r^(r/(1 - r)), for r = k2/k1.
    slope = 0.25 ** (1 / 3) * (math.log(0.25) + 0.75) / 0.75**2
    assert gradient(work, "peak", "k1,k2")["gradient"] == pytest.approx({"k1": -slope / 8, "k2": slope / 2}, 5e-4)


def test_more_steps_than_snapshots(work):
    work.write(DECAY)
    found = gradient(work, "wave", "k", *settings("time.dt=2e-4", "time.tolerance=none"))
    assert found["gradient"]["k"] == pytest.approx(-2 * math.exp(-1.25), 1e-7)


@pytest.mark.parametrize(
    ("of", "by", "message"),
    [
        ("spots", "D", "regions() is a count"),
        ("area", "D", "u > 0 moves only by jumps"),
        ("wave", "L", "L changes domain.size"),
        ("wave", "start", "it moves the switch t > start"),
        ("wave", "K", "'K' is no parameter"),
        ("mass", "D", "'mass' is no diagnostic"),
    ],
)
def test_what_has_no_derivative_is_refused_by_name(work, of, by, message):
    work.write(DECAY)
    assert message in work.dapple("gradient", "model.yaml", "--of", of, "--by", by, code=2).stderr


def test_a_steady_state_has_its_slope_even_if_the_run_starts_on_it(work):
    work.write("""\
parameters: {source: 0, D: 0.002}
species:
  u: {rate: D*lap(u) + source*sin(x), fixed: {x: [0, 0]}}
domain: {size: pi, points: 8, boundary: no-flux}
time: {end: steady}
diagnostics: {values: {wave: 2*mean(u*sin(x))}}
""")
    assert gradient(work, "wave", "source")["gradient"]["source"] == pytest.approx(500, 1e-4)
    found = gradient(work, "wave", "source,D", *settings("parameters.source=0.004"))
    assert found["gradient"] == pytest.approx({"source": 500, "D": -1000}, 1e-4)


@pytest.mark.parametrize("kind", ["gates", "noise", "compartments"])
def test_central_differences_agree(kind):
    command = [sys.executable, "-B", ROOT / "tools/check-gradients", "--dapple", DAPPLE, kind]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0 and kind in done.stdout, done.stdout + done.stderr
