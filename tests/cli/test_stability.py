import json
from math import exp, log, pi, sqrt

import h5py
import numpy as np
import pytest
from driver import ROOT, settings
from pytest import approx

LINE = {"size": 200, "points": 512}
PLANE = {"size": [200, 200], "points": [256, 256]}


def write(work, species, domain=LINE, **sections):
    """A species is its rate, or (rate, initial), or its whole entry."""
    entries = {}
    for name, entry in species.items():
        entry = (entry, 0) if isinstance(entry, str) else entry
        entries[name] = entry if isinstance(entry, dict) else {"rate": entry[0], "initial": entry[1]}
    work.write(json.dumps({"species": entries, "domain": domain, "time": {"dt": 0.01, "steps": 100}, **sections}))


def analyse(work, *model, **sections):
    write(work, *model, **sections)
    return json.loads(work.dapple("stability", "model.yaml", "--json").stdout)


def nearest(work, *model, **sections):
    return analyse(work, *model, **sections)["states"][0]


def fastest(state):
    return state["pattern"]["fastest"]


def curve(state):
    return [np.array(state["dispersion"][key]) for key in ("wavenumber", "growth", "frequency")]


def swift_hohenberg(r):
    return {"u": f"{r}*u - (u + 2*lap(u) + lap(lap(u))) - u^3"}


@pytest.mark.parametrize(("excess", "kind"), [(1e-7, "Turing"), (-1e-7, "none")])
@pytest.mark.parametrize("bystander", [{}, {"w": "-1e-6*w"}], ids=["alone", "under a flat branch"])
def test_the_schnakenberg_threshold(work, excess, kind, bystander):
    feed = sqrt(60 * (3 - sqrt(8))) - excess
    state = nearest(work, {"u": "lap(u) - u + u^2*v", "v": f"60*lap(v) + {feed} - u^2*v", **bystander})
    assert [state["values"]["u"], state["values"]["v"]] == approx([feed, 1 / feed], rel=1e-13)
    assert state["instability"] == kind
    if kind == "Turing":
        assert fastest(state)["wavenumber"] == approx(sqrt(sqrt(2) - 1), rel=1e-6)


@pytest.mark.parametrize("unit", [1, 1e-9, 1e12])
def test_the_brusselator_in_any_units(work, unit):
    a, b, du, dv = 4.5, 8, 2, 16
    made = f"u^2*v/{unit}"
    (state,) = analyse(
        work,
        {"u": (f"{du}*lap(u) + {a} - {b + 1}*u + {made}", 1), "v": (f"{dv}*lap(v) + {unit}*({b}*u - {made})", unit)},
    )["states"]
    assert state["values"] == approx({"u": a, "v": unit * b / a}, rel=1e-13, abs=0)
    assert state["instabilities"] == ["Turing"]
    k, growth, _ = curve(state)
    trace = b - 1 - a**2 - (du + dv) * k**2
    determinant = [du * dv, du * a**2 - dv * (b - 1), a**2]
    assert growth == approx(trace / 2 + np.sqrt(trace**2 / 4 - np.polyval(determinant, k**2) + 0j).real, abs=1e-10)
    assert state["bands"] == [approx(sorted(np.sqrt(np.roots(determinant))), rel=1e-8)]


@pytest.mark.parametrize(
    ("b", "dv", "kinds"), [(4.9, 1, []), (5.1, 1, ["Hopf"]), (5.1, 20, ["Turing", "Hopf"]), (5, 1, [])]
)
def test_the_brusselator_oscillates_above_one_plus_a_squared(work, b, dv, kinds):
    state = nearest(work, {"u": f"lap(u) + 2 - ({b} + 1)*u + u^2*v", "v": f"{dv}*lap(v) + {b}*u - u^2*v"})
    assert state["instabilities"] == kinds
    assert state["marginal"] == (b == 5)
    growth = (b - 5) / 2
    assert sorted(state["uniform_eigenvalues"], key=lambda z: z[1])[1] == approx([growth, sqrt(4 - growth**2)])


def test_swift_hohenberg(work):
    state = nearest(work, swift_hohenberg(0.3), PLANE)
    k, growth, frequency = curve(state)
    assert growth == approx(0.3 - (1 - k**2) ** 2)
    assert not frequency.any()
    assert [fastest(state)["wavelength"], fastest(state)["growth"]] == approx([2 * pi, 0.3])
    assert state["bands"] == [approx([sqrt(1 - sqrt(0.3)), sqrt(1 + sqrt(0.3))])]
    assert nearest(work, swift_hohenberg(0))["marginal"]


@pytest.mark.parametrize(("initial", "mean"), [("0.2 + cos(pi*x/100)/3", 0.2), ("rand()", 0.5), ("0.7 + randn()", 0.7)])
def test_cahn_hilliard_stands_at_its_initial_mean(work, initial, mean):
    found = analyse(work, {"c": ("lap(c^3 - c - 2*lap(c))", initial)})
    (state,) = found["states"]
    assert found["conserved"] == [{"c": 1}]
    assert state["values"]["c"] == approx(mean, rel=1e-12)
    slope = 1 - 3 * mean**2
    assert state["instability"] == ("Turing" if slope > 0 else "none")
    assert not state["marginal"]
    if slope > 0:
        assert state["bands"] == [approx([0, sqrt(slope / 2)])]
        assert [fastest(state)["wavenumber"], fastest(state)["growth"]] == approx([sqrt(slope / 4), slope**2 / 8])


def test_keller_segel_aggregates_above_its_critical_density(work):
    model = {"u": ("div(grad(u) - 2*u*grad(c))", "3 + x/100 - 1"), "c": "lap(c) + u - 4*c"}
    (state,) = analyse(work, model, {**PLANE, "boundary": "no-flux"})["states"]
    assert state["values"] == approx({"u": 3, "c": 0.75})
    assert state["bands"] == [approx([0, sqrt(2 * 3 - 4)])]


def test_a_wave_instability_of_three_species(work):
    model = {"u": "lap(u)/100 + 1.5*u - v - w - u^3", "v": "lap(v)/100 + 4*u - v", "w": "100*lap(w) + 10*(u - w)"}
    state = nearest(work, model)
    assert state["instabilities"] == ["wave"]
    # Routh and Hurwitz: s^3 + a s^2 + b s + c has the roots +-i sqrt(b) where a b = c.
    q = np.polynomial.Polynomial([0, 1])
    u, v, w = q / 100 - 1.5, q / 100 + 1, 100 * q + 10
    a, b, c = u + v + w, u * v + u * w + v * w + 4 + 10, u * v * w + 4 * w + 10 * v
    assert state["bands"] == [approx(sorted(sqrt(root.real) for root in (a * b - c).roots() if root.real > 0))]
    top = fastest(state)
    s, square = complex(top["growth"], top["frequency"]), top["wavenumber"] ** 2
    assert abs(np.polyval([1, a(square), b(square), c(square)], s)) < 1e-9
    assert top["growth"] >= curve(state)[1].max() > 0


@pytest.mark.parametrize(
    ("rate", "eigenvalue"),
    [
        ("u - fraclap(u, 0.75)", lambda k: 1 - k**1.5),
        ("2*u + lap(u) - fraclap(u, -1)/4 - 3*mean(u)", lambda k: 2 - k**2 - 1 / (4 * k**2)),
        ("lap(u) + u - 3*ddx(sin(u))", lambda k: 1 - k**2 - 3j * k),
        ("-u + convolve(exp(-x^2), tanh(u))", lambda k: -1 + sqrt(pi) * np.exp(-(k**2) / 4)),
        ("-u + convolve(exp(-(x - 2)^2), u)", lambda k: -1 + sqrt(pi) * np.exp(-(k**2) / 4 - 2j * k)),
        ("ddx((2 + u)*ddx(u)) + exp(u)*lap(u) + ddx(u)^2 + u - hypot(u, 2*u)^2*u", lambda k: 1 - 3 * k**2),
        ("lap(u) + if(u > -1, u, sqrt(u)) - abs(u)*u + 0*u*sin(t)", lambda k: 1 - k**2),
    ],
)
def test_each_operator_has_its_symbol(work, rate, eigenvalue):
    state = nearest(work, {"u": rate}, {"size": 200, "points": 1024})
    k, growth, frequency = (values[1:] for values in curve(state))
    assert state["values"] == {"u": 0}
    assert growth == approx(eigenvalue(k).real, abs=1e-9)
    assert frequency == approx(abs(eigenvalue(k).imag), abs=1e-6)


def test_a_kernel_sets_state_and_wavelength(work):
    kernel = "(exp(-(x^2 + y^2)/2) - exp(-(x^2 + y^2)/8)/8)/(2*pi)"
    state = nearest(work, {"u": f"1 - u + 1.8*convolve({kernel}, u)"}, {"size": [60, 60], "points": [128, 128]})
    assert state["values"]["u"] == approx(10)
    square = log(2) / 1.5
    assert fastest(state)["wavenumber"] == approx(sqrt(square))
    assert fastest(state)["growth"] == approx(-1 + 1.8 * (exp(-square / 2) - exp(-2 * square) / 2))


@pytest.mark.parametrize("direction", [(0.28, 0.96), (2 / 7, 3 / 7, 6 / 7)])
def test_the_fastest_direction_is_found(work, direction):
    def along(field):
        return "(" + " + ".join(f"{part}*dd{axis}({field})" for part, axis in zip(direction, "xyz", strict=False)) + ")"

    rate = f"-u - lap(u) - lap(lap(u)) - 2*{along(along('u'))}"
    state = nearest(work, {"u": rate}, {"size": [50] * len(direction), "points": [128] * len(direction)})
    assert not state["isotropic"]
    assert np.abs(fastest(state)["k"]) == approx(sqrt(1.5) * np.array(direction), abs=1e-4)
    assert fastest(state)["growth"] == approx(1.25)


def test_a_run_grows_at_the_rate_of_the_fastest_mode(work):
    species = {
        "u": {"rate": "lap((0.02 + 3*v)*u) + u*(5 - 3*u - v)", "linear": "lap(u)", "initial": "13/8"},
        "v": ("0.02*lap(v) + v*(2 - u - 3*v)", "1/8 + 1e-8*cos(pi*x)"),
    }
    domain = {"size": 1, "points": 16, "boundary": "no-flux"}
    rows = {"every": 5, "values": {"size": "maximum(v) - minimum(v)"}}
    mode = nearest(work, species, domain, diagnostics=rows)["pattern"]["fastest_in_box"]
    assert mode["wavenumber"] == approx(pi)
    work.run(*settings("time.end=15"))
    before, after = (float(row["size"]) for row in work.rows()[-2:])
    assert log(after / before) / 5 == approx(mode["growth"], rel=1e-4)


@pytest.mark.parametrize("boundary", ["periodic", "no-flux"])
@pytest.mark.parametrize("size", [[2.5], [5], [9.4, 7.7], [31, 47], [13, 17, 19]])
def test_the_fastest_mode_of_the_box(work, size, boundary):
    pattern = nearest(work, swift_hohenberg(0.004), {"size": size, "points": [64] * len(size), "boundary": boundary})[
        "pattern"
    ]
    lowest = (2 * pi if boundary == "periodic" else pi) / np.array(size)
    squares = sum(np.meshgrid(*[(k * np.arange(30)) ** 2 for k in lowest]))
    best = (0.004 - (1 - squares) ** 2).max()
    assert pattern["box_resolves"] == (best > 0)
    if best > 0:
        assert pattern["fastest_in_box"]["growth"] == approx(best)


@pytest.mark.parametrize(("points", "dealias"), [(2, "none"), (128, "none"), (256, "2/3")])
def test_a_coarse_grid_gets_one_that_resolves(work, points, dealias):
    domain = {"size": [200, 1], "points": [points, 2], "dealias": dealias}
    coarse = nearest(work, swift_hohenberg(0.3), domain)["pattern"]
    assert not coarse["grid_resolves"]
    assert coarse["points_per_wavelength"] == approx(2 * pi * points / 200 * (1 if dealias == "none" else 2 / 3))
    assert f"domain.points={coarse['points_needed']}" in work.dapple("stability", "model.yaml").stdout
    assert coarse["points_needed"][1] == 2
    assert nearest(work, swift_hohenberg(0.3), {**domain, "points": coarse["points_needed"]})["pattern"][
        "grid_resolves"
    ]


@pytest.mark.parametrize(
    "species", [{"c": "lap(c^3 - c)"}, {"u": "u - 2*v", "v": "lap(v) + 2*u - 2*v"}], ids=["ill posed", "level"]
)
def test_growth_without_a_shortest_wave(work, species):
    state = nearest(work, species)
    assert state["pattern"].items() >= {"scale": "shortest", "fastest": None, "points_needed": None}.items()
    assert state["bands"][-1][1] is None
    assert "cannot resolve" in work.dapple("stability", "model.yaml").stdout


def test_a_global_inhibitor_leaves_the_longest_wave(work):
    pattern = nearest(work, {"u": "lap(u) + u - 2*mean(u)"})["pattern"]
    assert pattern["scale"] == "longest"
    assert pattern["fastest_in_box"]["wavelength"] == approx(200)


@pytest.mark.parametrize(
    ("rate", "roots"),
    [
        ("u*(1 - u)*(u - 0.25)", {0: "none", 0.25: "uniform", 1: "none"}),
        ("u*(u - 1e-3)*(500 - u)", {0: "none", 1e-3: "uniform", 500: "none"}),
        ("1e15 - u", {1e15: "none"}),
        ("-log(u)", {1: "none"}),
        ("-atan(50*(u - 7))", {7: "none"}),
        ("1", {}),
        ("2 + sin(u)", {}),
        ("1/(u - 1)", {}),
    ],
)
def test_every_root_is_found_and_no_other(work, rate, roots):
    states = sorted(analyse(work, {"u": f"lap(u) + {rate}"})["states"], key=lambda state: state["values"]["u"])
    assert [state["values"]["u"] for state in states] == approx(list(roots), rel=1e-12)
    assert [state["instability"] for state in states] == list(roots.values())


def test_a_state_that_only_rounding_makes_is_not_listed(work):
    found = json.loads(work.dapple("stability", ROOT / "configs/fenton-karma.yaml", "--json").stdout)
    assert [state["values"] for state in found["states"]] == [approx({"u": 0, "v": 1, "w": 1}, abs=1e-6)]
    assert found["left_out"] == ["events"]


@pytest.mark.parametrize(("rate", "root"), [("-u^3", 0), ("u^2 - 2*u + 1", 1), ("1 - 3*u + 3*u^2 - u^3", 1)])
def test_a_multiple_root_is_one_marginal_state(work, rate, root):
    (state,) = analyse(work, {"u": (f"lap(u) + {rate}", 0.3)})["states"]
    assert state["values"]["u"] == approx(root, abs=1e-4)
    assert state["marginal"]


def test_endless_states_are_cut_short(work):
    found = analyse(work, {"u": ("lap(u) + sin(u)", 3)})
    assert found["more_states"]
    assert [state["values"]["u"] for state in found["states"][:3]] == approx([pi, 0, 2 * pi])


def test_a_weighted_sum_is_conserved(work):
    found = analyse(work, {"a": ("lap(a) - 2*(a^2 - d)", 3), "d": "a^2 - d"})
    assert found["conserved"] == [approx({"a": 1, "d": 2})]
    assert [state["values"] for state in found["states"]] == [approx({"a": 1, "d": 1}), approx({"a": -1.5, "d": 2.25})]
    assert "a + 2*d" in work.dapple("stability", "model.yaml").stdout


def test_a_family_gives_its_member_nearest_to_the_start(work):
    circle = "(1 - u^2 - v^2)"
    states = analyse(work, {"u": (f"lap(u) + u*{circle}", 0.9), "v": (f"lap(v) + v*{circle}", 1.2)})["states"]
    assert [state["values"] for state in states] == [approx({"u": 0.6, "v": 0.8}), {"u": 0, "v": 0}]
    assert [(state["in_family"], state["instability"]) for state in states] == [(True, "none"), (False, "uniform")]


WALLED = {**LINE, "boundary": "no-flux"}


@pytest.mark.parametrize(
    ("species", "domain", "cause"),
    [
        ("lap(u) - u + ddx(x*u)", LINE, "species.u.rate: stability cannot treat an explicit 'x'"),
        ("-u + convolve(exp(-x^2), u*x)", LINE, "explicit 'x'"),
        ("sin(t) - u", LINE, "explicit 't'"),
        ({"rate": "lap(u)", "fixed": {"x": [0, 0]}}, WALLED, "species.u.fixed"),
        ("lap(u) - u - ddx(u)", WALLED, "meets the walls along x"),
        ("lap(u) + 1 - u - ddx((u - 1)^2 + 1 + u^0)", WALLED, "carries a flux against a wall"),
        ("lap(u) - u + max(u, 0)/2", LINE, "max(u, 0) has a corner"),
        ("lap(u) - u + u*(u > 0)/2", LINE, "u > 0 jumps"),
        ("lap(u) - u + sqrt(ddx(u)^2)", LINE, "no finite slope"),
        (("lap(u)", "convolve(exp(-x^2), rand())"), LINE, "species.u.initial: its mean picks the steady state"),
        (("-u", "1/x"), LINE, "species.u.initial is not finite"),
        ("-u + convolve(1/x, u)", LINE, "kernel"),
    ],
)
def test_what_it_cannot_treat_is_named(work, species, domain, cause):
    write(work, {"u": species}, domain)
    assert cause in work.dapple("stability", "model.yaml", code=2).stderr


def test_an_input_serves_as_a_start_and_not_in_a_rate(work):
    with h5py.File(work.path / "field.h5", "w") as file:
        file["values"] = np.linspace(0, 1, 512)
    inputs = {"given": {"file": "field.h5", "dataset": "values"}}
    assert nearest(work, {"u": ("lap(u)", "given")}, inputs=inputs)["values"] == approx({"u": 0.5})
    write(work, {"u": "given - u"}, inputs=inputs)
    assert "the input 'given'" in work.dapple("stability", "model.yaml", code=2).stderr


def test_one_state_with_a_corner_does_not_hide_the_others(work):
    states = analyse(work, {"u": "lap(u) + abs(u) - u^2"})["states"]
    assert {round(state["values"]["u"]): state["instability"] for state in states} == {
        0: None,
        1: "none",
        -1: "uniform",
    }


REFUSED = {
    "crampin": "explicit 't'",
    "niederer": "explicit 't'",
    "calcium-spark": "explicit 't'",
    "dendrite": "no finite slope",
    "aliev-panfilov": "oblique derivative",
    "gierer-meinhardt": "explicit 'x'",
    "gray-scott-strip": "explicit 'x'",
    "ventricle": "explicit 'x'",
    "bidomain-shock": "solved for",
    "elastic-precipitate": "solved for",
    "morphogen-gradient": "fixed, influx or outflow",
    "charged-particle": "fixed, influx or outflow",
}
ON_SURFACES = ("cahn-hilliard-sphere", "min-oscillation", "nuclear-transport", "turing-knot", "wave-pinning")
REFUSED |= dict.fromkeys(ON_SURFACES, "compartments or surfaces")
HELD_AT_WALLS = ("cahn-hilliard-poisson", "double-layer", "reactive-fingering", "tortuosity")
REFUSED |= dict.fromkeys(HELD_AT_WALLS, "fixed, influx or outflow")


@pytest.mark.parametrize("model", sorted(ROOT.glob("configs/*.yaml")), ids=lambda path: path.stem)
def test_every_shipped_model_gets_an_answer_with_no_device(work, model):
    hidden = {"OCL_ICD_VENDORS": str(work.path), "OCL_ICD_FILENAMES": ""}
    done = work.dapple("stability", model, env=hidden, code=2 if model.stem in REFUSED else 0)
    if model.stem in REFUSED:
        assert REFUSED[model.stem] in done.stderr
    else:
        assert "  instability  " in done.stdout
        assert " 0 |" in done.stdout
        assert "nan" not in done.stdout
        # Far from its start, this one has states that no run meets, and that need a finer grid.
        met = "".join(done.stdout.split("  instability  ")[: 2 if model.stem == "ostwald-ripening" else None])
        assert not any(alarm in met for alarm in ("too coarse", "cannot resolve", "enlarge"))
    assert [path.name for path in work.path.iterdir()] == ["model.yaml"]


@pytest.mark.parametrize("fast", [1e9, 1e13, 1e20])
def test_a_far_faster_species_hides_nothing(work, fast):
    slow = {"u": "lap(u) + 4.5 - 9*u + u^2*v", "v": "8*lap(v) + 8*u - u^2*v"}
    expected = nearest(work, slow)
    state = nearest(work, {"u": "lap(u) + 4.5 - 9*u + w*v", "v": "8*lap(v) + 8*u - w*v", "w": f"{fast}*(u^2 - w)"})
    assert state["instability"] == "Turing"
    assert state["bands"][0] == approx(expected["bands"][0], rel=1e-5)
    assert fastest(state)["growth"] == approx(fastest(expected)["growth"], rel=1e-5)


def test_a_far_faster_diffusion_hides_nothing(work):
    state = nearest(work, {"u": "lap(u) + 4.5 - 9*u + u^2*v", "v": "1e13*lap(v) + 8*u - u^2*v"})
    assert state["bands"][0][1] == approx(sqrt(7), rel=1e-6)


def test_fast_terms_that_cancel_leave_it_undecided(work):
    write(work, {"u": "lap(u) + 1e13*(v - u) + 0.1*u", "v": "lap(v) + 1e13*(u - v)"})
    assert "cannot decide" in work.dapple("stability", "model.yaml", code=2).stderr


def test_a_narrow_kernel_keeps_its_integral(work):
    k, growth, _ = curve(nearest(work, {"u": "convolve(10*exp(-20*abs(x)), u) - 1.5*u"}))
    assert growth == approx(1 / (1 + k**2 / 400) - 1.5, abs=1e-6)


SCHNAKENBERG = {"u": ("lap(u) + 0.1 - u + u^2*v", 1), "v": ("10*lap(v) + 0.9 - u^2*v", 0.9)}  # k from 0.447 to 0.707


def round_shape(radius, dimensions=2, points=64):
    centred = {"size": [22] * dimensions, "origin": [-11] * dimensions, "points": [points] * dimensions}
    return centred | {"shape": " + ".join(f"{axis}^2" for axis in "xyz"[:dimensions]) + f" < {radius}^2"}


@pytest.mark.parametrize(
    ("domain", "wavenumber"),
    [
        # The zeros of the slopes of Bessel's functions: 1.8412 and 3.0542 on a disc, and 2.0816 in a ball.
        (round_shape(1.5), None),
        (round_shape(3), 1.84118 / 3),
        (round_shape(4.22), None),
        (round_shape(5.5), 3.05424 / 5.5),
        (round_shape(3.5, 3, 32), 2.08158 / 3.5),
        ({"size": 4, "points": 32, "symmetry": "cylindrical"}, None),
        ({"size": 8, "points": 32, "symmetry": "spherical"}, 4.49341 / 8),
        ({"size": [200, 200], "points": [400, 400], "shape": "mod(x, 4) < 3.5 and mod(y, 4) < 3.5"}, None),
    ],
)
def test_a_shape_has_modes_of_its_own(work, domain, wavenumber):
    pattern = nearest(work, SCHNAKENBERG, domain)["pattern"]
    assert pattern["box_resolves"] == (wavenumber is not None)
    assert wavenumber is None or pattern["fastest_in_box"]["wavenumber"] == approx(wavenumber, rel=0.01)


def test_a_shape_in_a_directed_medium_gets_no_verdict(work):
    species = SCHNAKENBERG | {"u": ("lap(u) + ddx(ddx(u)) + 0.1 - u + u^2*v", 1)}
    assert nearest(work, species, round_shape(5))["pattern"]["box_resolves"] is None


@pytest.mark.parametrize(
    ("domain", "initial", "mean"),
    [
        (round_shape(5), "sqrt(36 - x^2 - y^2)", 2 * (216 - 11**1.5) / 75),
        ({"size": 2, "points": 64, "symmetry": "spherical"}, "x", 1.5),
    ],
)
def test_the_initial_mean_is_that_of_the_inside(work, domain, initial, mean):
    assert analyse(work, {"u": ("lap(u)", initial)}, domain)["initial_mean"]["u"] == approx(mean, rel=2e-3)
