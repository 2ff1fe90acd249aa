"""Cut cells, masks, thin layers and derivatives at walls, with default settings, against closed forms."""

import csv
import math

import numpy as np
import pytest

LINE = "size: 1, points: 32, boundary: no-flux"
SQUARE = "size: [2.2, 2.2], origin: [-1.1, -1.1], points: [32, 32]"
DISC = f"{SQUARE}, shape: 'hypot(x, y) < 1'"
HELD = "initial: 1 - x, fixed: {x: [1, 0]}"


def model(species, domain, end, values, more=""):
    columns = ", ".join(f"c{number}: '{formula}'" for number, formula in enumerate(values))
    return (
        f"species: {{{species}}}\ndomain: {{{domain}}}\ntime: {{end: {end}}}\n"
        f"output: {{every: never, pictures: false}}\ndiagnostics: {{values: {{{columns}}}}}\n{more}\n"
    )


def expect(work, species, domain, end, values, more=""):
    """`values` has a right value and a tolerance for each formula."""
    work.write(model(species, domain, end, values, more))
    work.run("--fresh")
    with (work.directory / "diagnostics.csv").open(newline="") as file:
        row = list(csv.DictReader(file))[-1]
    for number, (formula, (right, tolerance)) in enumerate(values.items()):
        assert float(row[f"c{number}"]) == pytest.approx(right, abs=tolerance), formula
    return int(row["step"])


def test_a_wedge_takes_in_what_its_opening_lets_through(work):
    domain = "size: [1, 1.2], origin: [0, -0.6], points: [25, 30], boundary: no-flux, shape: 'abs(y) < 0.05 + x/2'"
    values = {"integral(u)": (0.1, 1e-6), "influx(u, x_low)": (0.1, 1e-6)}
    expect(work, "u: {rate: lap(u), influx: {x: [1, no-flux]}}", domain, 1, values)


def test_a_flow_along_the_edge_keeps_a_uniform_field_uniform(work):
    species = "u: {rate: 1e-4*lap(u) - ddx(u*ddy(psi)) + ddy(u*ddx(psi)), initial: 1}"
    more = "definitions: {psi: (1 - x^2 - 2*y^2)*(1 + 0.5*x)}"
    expect(work, species, f"{SQUARE}, shape: psi > 0", 1, {"maximum(abs(u - 1))": (0, 1e-4)}, more)


def test_a_drift_turns_a_dish_and_loses_nothing(work):
    species = "u: {rate: 1e-3*lap(u) + y*ddx(u) - x*ddy(u), initial: 1 + x}"
    expect(work, species, f"{DISC}, boundary: no-flux", "pi", {"mean(u)": (1, 1e-9), "4*mean(u*x)": (-0.99, 0.02)})


def test_an_edge_at_any_biot_number_costs_what_a_held_one_does(work):
    # The sum of 4 exp(-j^2 t)/j^2 over the zeros j of J0.
    held, fast = (
        expect(work, f"u: {{rate: lap(u), initial: 1, {edge}}}", DISC, 0.2, {"mean(u)": (0.217852, 0.002)})
        for edge in ("fixed: {shape: 0}", "influx: {shape: -1e9*u}")
    )
    assert fast < 1.5 * held


@pytest.mark.parametrize("edge", ["fixed: {shape: 0}", "influx: {shape: -20*u}"])
def test_what_a_disc_makes_leaves_through_its_edge(work, edge):
    values = {
        "influx(u, shape)": (-4 * math.pi, 1e-3),
        "integral(lap(u))": (-4 * math.pi, 5e-3),
        "integral(dot(grad(u), grad(u)))": (2 * math.pi, 0.07),
    }
    expect(work, f"u: {{rate: lap(u) + 4, initial: 1 - x^2 - y^2, {edge}}}", DISC, 2, values)


def test_the_edge_of_a_rectangle_has_its_corners(work):
    domain = f"{SQUARE}, shape: abs(x) < 0.81 and abs(y) < 0.52"
    expect(work, "u: {rate: lap(u), influx: {shape: 1}}", domain, 1, {"integral(u)": (5.32, 1e-3)})


def test_a_fast_reaction_at_a_wall_keeps_the_sum(work):
    species = (
        "a: {rate: lap(a), initial: 1, influx: {x: [-1e6*a + 1e6*b, no-flux]}}, "
        "b: {rate: 0.5*lap(b), influx: {x: [1e6*a - 1e6*b, no-flux]}}"
    )
    made = 2 * math.sqrt(0.02 / math.pi) / (1 + math.sqrt(2))
    expect(work, species, LINE, 0.02, {"integral(a + b)": (1, 1e-9), "integral(b)": (made, 5e-4)})


def test_a_radiating_wall_takes_its_own_temperature(work):
    species = "u: {rate: lap(u), initial: 1, fixed: {x: [1, no-flux]}, influx: {x: [no-flux, -100*u^4]}}"
    expect(work, species, LINE, 5, {"influx(u, x_low)": (0.7097475, 1e-6)})  # q = 100 (1 - q)^4


@pytest.mark.parametrize(("condition", "points"), [("b > 0", 24), ("b == 3", 12)])
def test_a_mask_has_its_voxels_and_the_area_of_a_smooth_ball(work, condition, points):
    ball = np.linalg.norm(np.indices((24, 24, 24)) - 11.3, axis=0) < 10
    np.save(work.path / "ball.npy", 3.0 * ball)
    domain = f"size: [24, 24, 24], points: {[points] * 3}, boundary: no-flux, shape: {condition}"
    values = {"integral(1)": (ball.sum(), 0.1), "integral(u)": (400 * math.pi, 4 * math.pi)}
    expect(work, "u: {rate: 0*lap(u), influx: {shape: 1}}", domain, 1, values, "inputs: {b: {file: ball.npy}}")


def test_long_steps_in_pores_keep_the_bounds(work):
    np.save(work.path / "pores.npy", np.random.default_rng(1).random((24, 24)) < 0.7)
    domain = "size: [1, 1], points: [31, 31], boundary: no-flux, shape: pores > 0.5"
    values = {"maximum(abs(u - 0.5))": (0.5, 0.03)}
    more = "inputs: {pores: {file: pores.npy}}"
    expect(work, f"u: {{rate: lap(u), {HELD}}}", domain, "3, dt: 1, tolerance: none", values, more)


@pytest.mark.parametrize(
    ("diffusivity", "flux", "tolerance"),
    [
        ("if(abs(x - 0.5) < 1e-9, 2e-9, 1)", 0.5, 1e-4),
        ("1/(1 + exp(-((x - 0.4)/1e-4)^2)/(1e-4*sqrt(pi)))", 0.5, 1e-4),
        ("if(x < 0.5, 1, 0.25)", 0.4, 1e-6),
        ("if(x > 1 - 1e-6, 1e-6, 1 + u)", math.sqrt(7) - 2, 2e-3),
        ("if(stripe == 2, 0.01, 1)", 1 / 1.495, 1e-4),
    ],
)
def test_layers_lie_in_series(work, diffusivity, flux, tolerance):
    np.save(work.path / "stripe.npy", 1.0 + (np.arange(200) == 77))
    values = {"influx(u, x_low)": flux, "-influx(u, x_high)": flux, "-mean(D*ddx(u))": flux, "-at(D*ddx(u), 0.5)": flux}
    more = f"definitions: {{D: '{diffusivity}'}}\ninputs: {{stripe: {{file: stripe.npy}}}}"
    expect(work, f"u: {{rate: div(D*grad(u)), {HELD}}}", LINE, 9, {k: (v, tolerance) for k, v in values.items()}, more)


def test_a_round_membrane_has_its_permeability(work):
    share = math.pi * 0.36 / 4.84
    values = {"mean(u*(r < 0.6))/mean(r < 0.6)": (share + (1 - share) * math.exp(-1 / (1 - share)), 3e-3)}
    more = "definitions: {r: 'hypot(x, y)', D: 'if(abs(r - 0.6) < 1e-5, 2e-6, 30)'}"
    expect(work, "u: {rate: div(D*grad(u)), initial: r < 0.6}", f"{SQUARE}, boundary: no-flux", 3, values, more)


@pytest.mark.parametrize(("edge", "mean"), [("fixed: {shape: 0}", 1.4965), ("influx: {shape: -20*u}", 1.5965)])
def test_a_coating_on_an_edge_counts(work, edge, mean):
    more = "definitions: {D: 'if(hypot(x, y) > 1 - 1e-3, 2e-3, 1)'}"
    expect(work, f"u: {{rate: div(D*grad(u)) + 4, {edge}}}", DISC, 9, {"mean(u)": (mean, 0.02)}, more)


def test_a_mixed_derivative_belongs_to_the_symmetric_tensor(work):
    # From a Galerkin solution in Legendre polynomials.
    species = "u: {rate: 0.55*lap(u) + 0.9*ddx(ddy(u)), initial: cos(pi*y)}"
    domain = "size: [1, 1], points: [32, 32], boundary: no-flux, method: finite-volume"
    expect(work, species, domain, 0.5, {"2*mean(u*cos(pi*y))": (0.292488, 3e-3), "mean(u)": (0, 1e-12)})


def test_a_product_of_derivatives_is_no_flux(work):
    species = "a: {rate: ddx(a)*ddy(ddx(a)), initial: cos(x)*cos(y)}"
    domain = "size: [2*pi, pi], points: [16, 16], boundary: [periodic, no-flux]"
    values = {"maximum(abs((a - cos(x)*cos(y))/1e-5 + sin(x)^2*sin(y)*cos(y)))": (0, 1e-3)}
    expect(work, species, domain, "1e-5, dt: 1e-5", values)


def test_a_radial_laplacian_can_be_typed_by_hand(work):
    species = "u: {rate: (x*ddx(ddx(u)) + 2*ddx(u))/x + 6, fixed: {x: [no-flux, 0]}}"
    expect(work, species, LINE, 2, {"at(u, 0)": (1, 1e-3)})


@pytest.mark.parametrize("method", ["spectral", "finite-volume"])
def test_a_string_is_held_though_another_rate_bends_it(work, method):
    species = "u: {rate: v, initial: sin(pi*x), fixed: {x: [0, 0]}}, v: {rate: lap(u)}"
    values = {"at(u, 0.5)": (-1, 1e-3), "influx(u, x_low)": (math.pi, 5e-3)}
    expect(work, species, f"{LINE}, method: {method}", 1, values)


def test_the_spectral_influx_is_exact(work):
    values = {"influx(u, x_low)": (0, 0), "influx(u, x_high)": (-math.pi / 2 * math.exp(-(math.pi**2) / 40), 1e-9)}
    expect(work, "u: {rate: lap(u), initial: cos(pi*x/2), fixed: {x: [no-flux, 0]}}", LINE, 0.1, values)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("influx(u, y_low)", "a 1D domain has no 'y'"),
        ("influx(u, shape)", "there is no domain.shape"),
        ("influx(u, left)", "'left' is no wall"),
        ("influx(2*u, x_low)", "takes a species and a wall"),
    ],
)
def test_influx_refuses_what_is_no_wall_or_species(work, call, message):
    work.write(model("u: {rate: lap(u)}", LINE, 1, [call]))
    assert message in work.run(code=2).stderr
