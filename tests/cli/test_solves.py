"""Species that are solved for, implicit steps and steady states, against values from elsewhere."""

import math
import re

import numpy as np
import pytest
from driver import Workspace, settings

DISC = 'domain: {size: [2.2, 2.2], origin: [-1.1, -1.1], points: [48, 48], shape: "hypot(x, y) < 1"}'
QUIET = settings("output.pictures=false")

# Each has its model, and the right value and the allowed error of each diagnostic.
PROBLEMS = {
    "poisson in a disc": (
        f"species: {{phi: {{solve: -lap(phi) = 4, fixed: {{shape: 0}}}}}}\n{DISC}",
        {"at(phi, 0, 0)": (1, 2e-3), "influx(phi, shape)": (-4 * math.pi, 0.03)},
    ),
    "a closed disc with balanced sources": (
        f"species: {{phi: {{solve: 2*(x^2 + y^2) - 1 = lap(phi)}}}}\n{DISC}",
        {"at(phi, 0, 0)": (1 / 12, 1e-3), "mean(phi)": (0, 1e-12)},  # r^4/8 - r^2/4 + 1/12
    ),
    "a varying coefficient under the series": (
        "definitions: {a: 2 + sin(x)*cos(y), exact: cos(x + 2*y)}\n"
        "species: {phi: {solve: div(a*grad(phi)) - phi = div(a*grad(exact)) - exact}}\n"
        "domain: {size: [2*pi, 2*pi], points: [24, 24]}",
        {"maximum(abs(phi - exact))": (0, 1e-9)},
    ),
    "a point charge in a periodic box": (
        "definitions: {q: 1.0*(abs(x) < 0.5)}\nspecies: {phi: {solve: div(2*grad(phi)) = mean(q) - q}}\n"
        "domain: {size: 4, points: 4}",
        {"at(phi, 0)": (9 / (8 * math.pi**2), 1e-12)},  # the modes pi/2, -pi/2 and pi, each 1/(4*2 k^2)
    ),
    "varying diffusion smooths every mode": (
        "species: {u: {rate: div((2 + sin(x))*grad(u)), initial: 1 + cos(8*x)}}\n"
        "domain: {size: 2*pi, points: 16}\ntime: {end: steady}",
        {"maximum(abs(u - 1))": (0, 1e-8)},
    ),
    "gouy and chapman": (
        "species: {phi: {solve: lap(phi) = sinh(phi), fixed: {x: [8, 0]}}}\n"
        "domain: {size: 10, points: 2000, boundary: no-flux}",
        {"at(phi, 1)": (4 * math.atanh(math.tanh(2) / math.e), 2e-3)},
    ),
    "bratu, in single precision": (
        "species: {u: {solve: lap(u) + exp(u) = 0, fixed: {x: [0, 0]}}}\n"
        "domain: {size: 1, points: 200, boundary: no-flux}\nprecision: single",
        {"maximum(u)": (0.140539, 2e-5)},
    ),
    "a simply supported plate": (
        "species:\n  w: {solve: lap(w) = m, fixed: {x: [0, 0], y: [0, 0]}}\n"
        "  m: {solve: lap(m) = 1, fixed: {x: [0, 0], y: [0, 0]}}\n"
        "domain: {size: [1, 1], points: [48, 48], boundary: no-flux}",
        {"at(w, 0.5, 0.5)": (0.00406235, 5e-6)},  # Navier's series
    ),
    "a cooled sphere": (
        "species: {T: {solve: lap(T) = -6, influx: {x: [no-flux, -2*T]}}}\n"
        "domain: {size: 1, points: 64, symmetry: spherical}",
        {"at(T, 0.5)": (1.75, 5e-4)},
    ),
    "a hot free disc": (
        "definitions:\n  T: 1 - x^2 - y^2\n  sxx: (ddx(u) + 0.3*ddy(v) - 1.3*T)/0.91\n"
        "  syy: (ddy(v) + 0.3*ddx(u) - 1.3*T)/0.91\n  sxy: (ddy(u) + ddx(v))/2.6\n"
        f"species: {{u: {{solve: ddx(sxx) + ddy(sxy) = 0}}, v: {{solve: ddx(sxy) + ddy(syy) = 0}}}}\n{DISC}",
        {"at(sxx, 0, 0)": (-0.25, 5e-3), "mean(x*v - y*u)": (0, 1e-6)},
    ),
    "a bidomain wave": (
        "definitions:\n  inner: 0.2*ddx(ddx(V + phi)) + 0.02*ddy(ddy(V + phi))\n"
        "  outer: 0.2*ddx(ddx(phi)) + 0.08*ddy(ddy(phi))\n"
        "species: {V: {rate: inner - V/6, initial: cos(x + y)}, phi: {solve: inner + outer = 0}}\n"
        "domain: {size: [2*pi, 2*pi], points: [16, 16]}\ntime: {end: 2}",
        {"at(V, 0, 0)": (0.560048, 1e-4), "at(phi, 0, 0)": (-0.246421, 1e-4)},
    ),
    "a bidomain at rest": (
        "species:\n  V: {rate: lap(V + phi) - (V + 65)^3 - w, initial: -64}\n  w: {rate: -w}\n"
        "  phi: {solve: lap(V + 3*phi) = 0}\ndomain: {size: 10, points: 24, boundary: no-flux}\ntime: {end: 4}",
        {"mean(V)": (-65 + 1 / 3, 1e-4), "maximum(abs(phi))": (0, 1e-10), "step": (100, 100)},
    ),
    "uptake that saturates": (
        "species: {c: {solve: lap(c) = 30*c/(0.05 + c), fixed: {x: [no-flux, 1]}, initial: 1}}\n"
        "domain: {size: 1, points: 200, symmetry: spherical}",
        {"influx(c, x_high)": (73.527, 0.01), "minimum(c)": (0, 1e-6)},  # from a boundary-value solver
    ),
    "joule heating": (
        "species:\n  phi: {solve: div(grad(phi)/(1 + T)) = 0, fixed: {x: [0, 4]}}\n"
        "  T: {solve: lap(T) + ddx(phi)^2/(1 + T) = 0, fixed: {x: [0, 0]}}\n"
        "domain: {size: 1, points: 200, boundary: no-flux}",
        {"maximum(T)": (math.sqrt(5) - 1, 2e-4)},  # Kohlrausch: T + T^2/2 = 4^2/8
    ),
    "a double layer": (
        "species:\n  p: {rate: div(grad(p) + p*grad(phi)), initial: 1}\n"
        "  n: {rate: div(grad(n) - n*grad(phi)), initial: 1}\n"
        "  phi: {solve: 2*0.05^2*lap(phi) = n - p, fixed: {x: [-2, 2]}}\n"
        "domain: {size: 2, origin: -1, points: 400, boundary: no-flux}\ntime: {end: 10}",
        {"at(p, 0)": (0.947147, 1e-3), "integral(p)": (2, 1e-12)},  # from a boundary-value solver
    ),
    "an event and a history": (
        "species: {u: {rate: -w, initial: cos(x)}, w: {solve: w - lap(w) = 2*u}}\n"
        "events: [{at: 1, set: {u: 3*u}}]\ndomain: {size: 2*pi, points: 16}\ntime: {end: 2}",
        {"at(w, 0)": (3 / math.e**2, 1e-4), "at(time_integral(w), 0)": (1 + 2 / math.e - 3 / math.e**2, 1e-3)},
    ),
    "a wall that moves in time": (
        "species: {phi: {solve: lap(phi) = 0, fixed: {x: [0, sin(t)]}}, q: {rate: phi}}\n"
        "domain: {size: 1, points: 16, boundary: no-flux}\ntime: {end: 5}",
        {"mean(q)": ((1 - math.cos(5)) / 2, 2e-4), "mean(phi)": (math.sin(5) / 2, 1e-5)},
    ),
    "robertson": (
        "species:\n  a: {rate: 1e-3*lap(a) - 0.04*a + 1e4*b*c, initial: 1}\n"
        "  b: {rate: 1e-3*lap(b) + 0.04*a - 1e4*b*c - 3e7*b^2}\n  c: {rate: 1e-3*lap(c) + 3e7*b^2}\n"
        "domain: {size: 1, points: 16, boundary: no-flux}\ntime: {end: 40}",
        {"mean(a)": (0.715827, 2e-4), "mean(a + b + c)": (1, 1e-12), "step": (1000, 1000)},
    ),
    "fast traps": (
        "definitions: {r: 10*c*(1 - q) - 500*q}\n"
        "species: {c: {rate: 1e-9*lap(c) - r, fixed: {x: [1, no-flux]}}, q: {rate: r}}\n"
        "domain: {size: 1e-3, points: 40, boundary: no-flux}\ntime: {end: 300}",
        {"mean(c)": (0.60763, 3e-3), "step": (1000, 1000)},  # SciPy's BDF on 200 points
    ),
    "layers of great contrast": (
        'definitions: {D: "if(mod(x, 0.25) < 0.125, 1e4, 1)"}\n'
        "species: {c: {rate: div(D*grad(c)), fixed: {x: [1, 0]}}}\n"
        "domain: {size: [1, 1], points: [64, 64], boundary: no-flux}\ntime: {end: steady}",
        {"influx(c, x_low)": (2 / 1.0001, 1e-6)},
    ),
    "two closed pores keep their own": (
        "species: {c: {rate: lap(c), initial: x}}\n"
        'domain: {size: [4, 2], points: [40, 20], boundary: no-flux, shape: "hypot(abs(x - 2) - 1, y - 1) < 0.8"}\n'
        "time: {end: steady}",
        {"minimum(c)": (1, 2e-5), "maximum(c)": (3, 2e-5), "mean(c)": (2, 1e-12)},
    ),
    "an empty compartment beyond a membrane": (
        "species:\n  a: {compartment: l, rate: 2*lap(a), fixed: {x: [1, no-flux]}, influx: {l: 3*(b - a)}}\n"
        "  b: {compartment: r, rate: 0.5*lap(b), fixed: {x: [no-flux, 0]}, influx: {l: 3*(a - b)}}\n"
        "domain: {size: 1, points: 50, boundary: no-flux, compartments: {l: x < 0.437, r: x >= 0.437}}\n"
        "time: {end: steady}",
        {"influx(a, x_low)": (1 / (0.437 / 2 + 1 / 3 + 0.563 / 0.5), 1e-7), "step": (300, 300)},
    ),
    "the start decides between two states": (
        "species: {u: {rate: 0.01*lap(u) + u*(1 - u)*(u - 0.4), initial: 0.41 + 0.005*cos(2*pi*x)}}\n"
        "domain: {size: 1, points: 32}\ntime: {end: steady}",
        {"minimum(u)": (1, 1e-7)},
    ),
    "a buffer's slope falls on the way to its root": (
        "species: {free: {solve: free + 5*free/(1.6 + free) = 30}}\ndomain: {size: 1, points: 4}",
        {"mean(free)": (11.7 + math.sqrt(11.7**2 + 48), 1e-9)},
    ),
    "a slow reaction after fast diffusion": (
        "species: {u: {rate: lap(u) + 1e-6*(2 - u), initial: 1 + cos(pi*x)}}\n"
        "domain: {size: 1, points: 32, boundary: no-flux}\ntime: {end: steady}",
        {"mean(u)": (2, 1e-7)},
    ),
}


def with_diagnostics(model, formulas):
    columns = ", ".join(f'c{i}: "{formula}"' for i, formula in enumerate(formulas) if formula != "step")
    return f"{model}\ndiagnostics: {{values: {{{columns}}}}}\n"


@pytest.mark.parametrize("name", PROBLEMS)
def test_right_values(name, tmp_path):
    model, values = PROBLEMS[name]
    work = Workspace(tmp_path, with_diagnostics(model, values))
    work.run(*QUIET)
    row = work.rows()[-1]
    for i, (formula, (right, error)) in enumerate(values.items()):
        assert float(row["step" if formula == "step" else f"c{i}"]) == pytest.approx(right, abs=error), formula


def test_steps_are_of_third_order_beside_a_nonlinear_equation(tmp_path):
    # w = u^(1/3) and u' = -w (1 + t), so u^(2/3) falls by 2/3 (t + t^2/2).
    model = (
        "species: {u: {rate: -w*(1 + t), initial: 8}, w: {solve: w^3 = u, initial: 1}}\ndomain: {size: 1, points: 4}"
    )
    work = Workspace(tmp_path, with_diagnostics(model, ["mean(u)"]) + "time: {end: 1, tolerance: none}")
    errors = []
    for dt in (0.1, 0.05):
        work.run("--fresh", *QUIET, *settings(f"time.dt={dt}"))
        errors.append(abs(float(work.rows()[-1]["c0"]) - 3**1.5))
    assert math.log2(errors[0] / errors[1]) == pytest.approx(3, abs=0.3)


def test_noise_has_its_variance_beside_a_solved_species(tmp_path):
    # Each point follows du = -2 u dt + dW/sqrt(h).
    model = (
        "species: {u: {rate: -u - w, noise: 1}, w: {solve: w = u}}\n"
        "domain: {size: 4000, points: 4000}\ntime: {dt: 0.25, end: 4}"
    )
    work = Workspace(tmp_path, with_diagnostics(model, ["mean(w^2)"]))
    work.run(*QUIET)
    assert float(work.rows()[-1]["c0"]) == pytest.approx(1 / 4, rel=0.08)


def test_a_large_cell_model_takes_its_reaction_apart(tmp_path):
    gates = "".join(f"  g{i}: {{rate: (V - g{i})*{i + 1}}}\n" for i in range(12))
    model = (
        "species:\n  V: {rate: lap(V + phi), initial: cos(x)}\n  phi: {solve: lap(V + 2*phi) = 0}\n"
        f"{gates}domain: {{size: 2*pi, points: 8}}\ntime: {{end: 1}}"
    )
    work = Workspace(tmp_path, with_diagnostics(model, ["at(phi, 0)", "at(g0, 0)"]))
    work.run(*QUIET)
    row = work.rows()[-1]
    assert float(row["c0"]) == pytest.approx(-math.exp(-0.5) / 2, abs=1e-4)
    assert float(row["c1"]) == pytest.approx(2 * (math.exp(-0.5) - math.exp(-1)), abs=2e-4)


def test_a_change_to_implicit_steps_survives_a_restart(tmp_path):
    model = with_diagnostics(PROBLEMS["robertson"][0], ["mean(a)"])
    whole, parts = (Workspace(tmp_path / name, model) for name in "ab")
    assert "the scheme is implicit, since the equations are stiff" in whole.run().stderr
    for count in ("700", "330"):
        parts.run("--max-steps", count, code=None)
    parts.run()
    assert parts.results() == whole.results()


def test_a_random_operator_agrees_with_its_matrix(tmp_path):
    random = np.random.default_rng(1)
    shape = (14, 13, 12)
    conductivity, source = np.where(random.random(shape) < 0.3, 1e4, 1.0), random.integers(-9, 9, shape) / 8
    np.save(tmp_path / "k.npy", conductivity)
    np.save(tmp_path / "s.npy", source)
    work = Workspace(
        tmp_path,
        "inputs: {k: {file: k.npy}, s: {file: s.npy}}\nspecies: {u: {solve: 0.01*u - div(k*grad(u)) = s}}\n"
        "domain: {size: [12, 13, 14], points: [12, 13, 14], boundary: no-flux}",
    )
    work.run(*QUIET)
    cells = np.arange(source.size).reshape(shape)
    matrix = 0.01 * np.eye(source.size)
    for axis in range(3):
        low, high = np.delete(cells, -1, axis).ravel(), np.delete(cells, 0, axis).ravel()
        conductance = 2 / (1 / conductivity.ravel()[low] + 1 / conductivity.ravel()[high])
        for row, column, sign in ((low, low, 1), (high, high, 1), (low, high, -1), (high, low, -1)):
            matrix[row, column] += sign * conductance
    exact = np.linalg.solve(matrix, source.ravel())
    assert np.abs(work.state()["u"].ravel() - exact).max() < 1e-8 * np.abs(exact).max()


@pytest.mark.parametrize("domain", [DISC.replace("48", "20"), "domain: {size: [2, 2], points: [16, 16]}"])
def test_restarts_and_devices_change_no_bit(domain, tmp_path):
    model = (
        "species:\n  c: {rate: 0.1*lap(c) - div(c*grad(phi)), initial: 1 + 0.5*sin(pi*x)*cos(pi*y)}\n"
        f"  phi: {{solve: lap(phi) = mean(c) - c}}\n{domain}\ntime: {{end: 0.5}}\noutput: {{every: 0.25}}"
    )
    whole, parts = (Workspace(tmp_path / name, with_diagnostics(model, ["maximum(phi)"])) for name in "ab")
    whole.run()
    parts.run("--max-steps", "7", code=None)
    parts.run(*parts.contexts(3))
    assert parts.results() == whole.results()


LINE = "\ndomain: {size: 1, points: 16, boundary: no-flux}"


@pytest.mark.parametrize(
    ("model", "code", "message"),
    [
        ("species: {phi: {solve: lap(phi) = 1 + x}}", 2, "phi has no solution.*mean is -1.5"),
        ("species: {u: {solve: lap(u) + 4*exp(u) = 0, fixed: {x: [0, 0]}}}", 3, "for u .*residual|for u met"),
        ("species: {u: {solve: lap(u)}}", 2, "an equation with one '='"),
        ("species: {u: {solve: lap(u) = u = 1}}", 2, "has one '='"),
        ("species: {u: {solve: lap(u) = k}}", 2, r"lap\(u\) = k\n +\^|k\n +\^"),
        ("species: {u: {solve: x = 1}}", 2, "holds no species that is solved for"),
        ("species: {u: {solve: u = 1, rate: 1}}", 2, "either a 'rate' or"),
        ("species: {u: {solve: u = v}, v: {rate: u}}\ntime: {end: 1, scheme: strang}", 2, "only implicit can serve"),
        (
            "species: {u: {rate: 1e-5*lap(u) + u*(1 - u), initial: x < 0.2}}\ntime: {end: 1, scheme: implicit}",
            3,
            "invades",
        ),
        ("species: {u: {rate: sin(t) - u}}\ntime: {end: steady}", 2, "depends on t"),
        ("species: {u: {rate: lap(u) + 1}}\ntime: {end: steady}", 3, "no steady state.*u keeps growing"),
        (
            "species: {u: {rate: 1 - 4*u + u^2*v, initial: 2}, v: {rate: 3*u - u^2*v}}\ntime: {end: steady}",
            3,
            "no steady state.*keeps oscillating",
        ),
    ],
)
def test_what_has_no_answer_is_named(model, code, message, tmp_path):
    assert re.search(message, Workspace(tmp_path, model + LINE).run(*QUIET, code=code).stderr, re.S)


def test_stability_does_not_take_an_equation_for_a_rate(tmp_path):
    work = Workspace(tmp_path, "species: {u: {rate: -w}, w: {solve: w - lap(w) = u}}\ntime: {end: 1}" + LINE)
    assert "solved for" in work.dapple("stability", "model.yaml", code=2).stderr


def test_a_steady_run_is_finished(tmp_path):
    work = Workspace(tmp_path, with_diagnostics("species: {u: {rate: 1 - u}}\ntime: {end: steady}" + LINE, ["mean(u)"]))
    assert "the state is steady" in work.run().stderr
    assert len(work.frames()) == len(work.rows()) == 2
    before = work.results()
    work.run()
    assert work.results() == before


def test_the_report_shows_the_equation_of_a_solved_species(work):
    work.write(PROBLEMS["gouy and chapman"][0])
    work.run()
    page = (work.path / "runs/model/report.html").read_text()
    assert "lap(phi) = sinh(phi)" in page and "∂phi" not in page
