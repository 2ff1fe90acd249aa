"""Formulas of position that are stored once, and families whose kernels are loops."""

import json
import re

import numpy as np
import pytest
from driver import settings
from scipy.integrate import solve_ivp

COSTLY = "(1.5 + sin(a*x)*cos(y + exp(sin(x)))*cos(sin(y)))"


def kernels_of(work, *arguments):
    folder = work.path / "kernels"
    folder.mkdir(exist_ok=True)
    work.run("--fresh", *arguments, env={"DAPPLE_DUMP_KERNELS": str(folder)})
    return [path.read_text() for path in folder.iterdir()]


def generated(source):
    return "\n".join(re.findall(r"const real v\d+ = .*", source))


def assert_computed_apart(call, sources):
    holders = [code for code in map(generated, sources) if call in code]
    assert holders
    assert not any(re.search(r"\b(u|state)\[", code) for code in holders)


@pytest.mark.parametrize("scheme", ["strang", "etdrk4", "rkl2"])
def test_a_costly_rate_of_decay_is_computed_before_the_steps(work, scheme):
    work.write(f"""
parameters: {{a: 2}}
species:
  u: {{rate: "-u*{COSTLY}", initial: 1}}
  v: {{rate: lap(v), initial: cos(x)}}
domain: {{size: [2*pi, 2*pi], points: [16, 12]}}
time: {{dt: 0.001, end: 0.1, scheme: {scheme}, tolerance: none}}
output: {{every: never}}
""")
    assert_computed_apart("op_exp(", kernels_of(work))
    x, y = np.meshgrid(np.arange(16) * np.pi / 8, np.arange(12) * np.pi / 6)
    rate = 1.5 + np.sin(2 * x) * np.cos(y + np.exp(np.sin(x))) * np.cos(np.sin(y))
    assert work.state()["u"] == pytest.approx(np.exp(-0.1 * rate), rel=1e-6)


FIBRES = """
definitions:
  angle: atan2(y - 0.3, x + 3) + 0.7*sin(z)
  f: vec(cos(angle)*cos(x/3), sin(angle)*cos(x/3), sin(x/3))
species:
  u:
    rate: div(dot(0.1*identity() + outer(f, f), grad(u)))
    initial: 0.5 + 0.3*sin(x + y)*cos(z)
domain:
  size: [4, 4, 4]
  origin: [-2, -2, -2]
  points: [12, 10, 14]
  boundary: no-flux
  shape: hypot(x, y, z) < 2.2
time: {dt: 0.01, end: 0.1, tolerance: none}
output: {every: never}
diagnostics: {values: {mass: integral(u)}}
"""


def test_stored_weights_of_fibres_keep_the_mass_and_a_uniform_state_on_any_devices(work):
    work.write(FIBRES)
    assert_computed_apart("op_atan2(", kernels_of(work))
    first, last = (float(work.rows()[i]["mass"]) for i in (0, -1))
    assert last == pytest.approx(first, rel=1e-14)
    whole = work.state()["u"]
    work.run("--fresh", "--max-steps", "3", *work.contexts(2), code=75)
    work.run()
    assert np.array_equal(work.state()["u"], whole)
    work.run("--fresh", *settings("species.u.initial=0.3"))
    assert set(np.unique(work.state()["u"])) == {0, 0.3}


def grains(count, transport):
    return f"""
indices: {{i: {count}}}
definitions:
  S: sum(i, eta[i]^2)
species:
  eta[i]:
    rate: {transport} + eta[i]*(1 + 2*eta[i]^2 - 3*S)
    initial: 0.1*cos(i + x)*sqrt(64/{count})
domain: {{size: 2*pi, points: 8}}
time: {{dt: 0.001, end: 0.2}}
output: {{every: never}}
"""


def mobility_outside(eta, total):
    return (2 - total) * (np.roll(eta, 1, 1) - 2 * eta + np.roll(eta, -1, 1))


def mobility_inside(eta, total):
    flux = (1 + (total + np.roll(total, -1)) / 2) * (np.roll(eta, -1, 1) - eta)
    return flux - np.roll(flux, 1, 1)


@pytest.mark.parametrize(
    ("transport", "stencil"),
    [("(2 - S)*lap(eta[i])", mobility_outside), ("div((1 + S)*grad(eta[i]))", mobility_inside)],
)
def test_many_grains_follow_their_equations_in_kernels_that_do_not_grow(work, transport, stencil):
    sizes = []
    for count in (64, 96):
        work.write(grains(count, transport))
        sizes.append(max(generated(source).count("\n") for source in kernels_of(work)))
    assert sizes[1] == sizes[0]

    def rates(_, values):
        eta = values.reshape(count, 8)
        total = (eta**2).sum(axis=0)
        return (stencil(eta, total) / (np.pi / 4) ** 2 + eta * (1 + 2 * eta**2 - 3 * total)).ravel()

    start = 0.1 * np.cos(np.arange(1, count + 1)[:, None] + np.arange(8) * np.pi / 4) * np.sqrt(64 / count)
    expected = solve_ivp(rates, (0, 0.2), start.ravel(), rtol=1e-10, atol=1e-12).y[:, -1].reshape(count, 8)
    names = json.loads(work.dapple("check", "model.yaml", "--json").stdout)["species"]
    state = work.state()
    assert np.array([state[name] for name in names]) == pytest.approx(expected, abs=1e-6)
