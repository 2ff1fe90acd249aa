"""Gradients, fits and steady states, on one model whose solution is known."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import dapple

X = 2 * np.pi * np.arange(8) / 8
TIMES = [0.2, 0.4, 0.8]


@pytest.fixture
def decay():
    """With no source, u = exp(-a b t) (1 + exp(-D t) cos(x))."""
    return {
        "parameters": {"D": 0.5, "a": 1.5, "b": 1},
        "inputs": {"source": np.zeros(8)},
        "species": {"u": {"rate": "D*lap(u) - a*b*u + source", "initial": "1 + cos(x)"}},
        "domain": {"size": "2*pi", "points": 8},
        "time": {"dt": 0.1, "end": 0.8, "scheme": "etdrk4", "tolerance": "none"},
        "diagnostics": {"values": {"m": "mean(u*(1 + cos(x)))"}},
    }


def film(diffusivity, rate, noise=0.0):
    times = np.array(TIMES)[:, None]
    values = np.exp(-rate * times) * (1 + np.exp(-diffusivity * times) * np.cos(X))
    return xr.Dataset({"u": (("time", "x"), values + noise)}, {"time": TIMES, "x": X})


def test_the_gradient_by_a_parameter_an_input_and_an_initial_field(decay):
    found = dapple.gradient(decay, "m", ["D", "inputs.source", "initial.u"])
    mean, wave = np.exp(-1.5 * 0.8), np.exp(-2 * 0.8)
    assert found["value"] == pytest.approx(mean + wave / 2, 1e-5)
    assert found["gradient"]["D"] == pytest.approx(-0.4 * wave, 1e-4)
    assert found["gradient"]["initial.u"] == pytest.approx((mean + wave * np.cos(X)) / 8, 1e-4)
    assert found["gradient"]["inputs.source"] == pytest.approx(
        ((1 - mean) / 1.5 + (1 - wave) / 2 * np.cos(X)) / 8, 1e-4
    )


def test_a_steady_state_is_fitted_to_rows_with_error_bars():
    model = {
        "parameters": {"a": 1},
        "species": {"u": {"rate": "a - u"}},
        "domain": {"size": 1, "points": 4},
        "time": {"end": "steady"},
        "diagnostics": {"values": {"m": "mean(u)"}},
    }
    values, bars = np.array([2.0, 3.0]), np.array([0.1, 0.2])
    fit = dapple.fit(model, pd.DataFrame({"m": values}), ["a"], sigma=bars)
    assert fit.values["a"] == pytest.approx(np.average(values, weights=bars**-2), 1e-5)
    assert fit.errors["a"] == pytest.approx(np.sum(bars**-2) ** -0.5, 1e-3)
    with pytest.raises(dapple.InputError, match="error bars"):
        dapple.fit(model, pd.DataFrame({"m": values}), ["a"], sigma=[0.1, 0])


def test_a_fit_has_the_errors_of_the_closed_form_despite_gaps(decay):
    data = film(0.8, 1.2, np.random.default_rng(1).normal(0, 0.01, (3, 8)))
    data["u"][1, 2:5] = np.nan
    fit = dapple.fit(decay, data, {"D": (0, None), "a": None}, sigma=0.01)
    D, a = fit.values["D"], fit.values["a"]
    known = np.isfinite(data["u"].values)
    slopes = np.array([(film(D + d, a + e) - film(D, a))["u"].values[known] / 1e-6 for d, e in 1e-6 * np.eye(2)])
    errors = 0.01 * np.sqrt(np.diag(np.linalg.inv(slopes @ slopes.T)))
    assert list(fit.errors.values()) == pytest.approx(errors, 1e-3)
    assert np.abs(slopes @ (film(D, a) - data)["u"].values[known]).max() < 1e-4
    assert abs(D - 0.8) < 3 * errors[0] and abs(a - 1.2) < 3 * errors[1] and fit.converged
    assert fit.run["u"].values == pytest.approx(film(D, a)["u"].values, abs=1e-5)


def test_a_fit_says_what_the_data_do_not_determine(decay):
    with pytest.warns(RuntimeWarning, match="do not determine a, b"):
        fit = dapple.fit(decay, film(0.8, 1.2), ["D", "a", "b"], sigma=0.01)
    assert fit.undetermined == ["a", "b"] and fit.values["D"] == pytest.approx(0.8, 1e-4)
    assert fit.values["a"] * fit.values["b"] == pytest.approx(1.2, 1e-4)


def test_a_trial_that_diverges_does_not_end_a_fit():
    """u = 1/(1 - k t) blows up before the last time once k exceeds 1."""
    model = {
        "parameters": {"k": 0.6},
        "species": {"u": {"rate": "k*u^2", "initial": 1}},
        "domain": {"size": 1, "points": 2},
        "diagnostics": {"values": {"m": "mean(u)"}},
    }
    fit = dapple.fit(model, pd.DataFrame({"time": [0.5, 1], "m": [1 / 0.55, 10]}), ["k"], sigma=0.1)
    assert fit.values["k"] == pytest.approx(0.9, 1e-4)


def test_jax_passes_its_gradient_check(decay):
    jax = pytest.importorskip("jax")
    from jax.test_util import check_grads

    jax.config.update("jax_enable_x64", True)
    solve = dapple.jax.solver(decay, TIMES, ["D", "inputs.source", "initial.u"])
    values = [jax.numpy.asarray(value) for value in solve.start.values()]
    assert np.asarray(solve(*values)["u"]) == pytest.approx(film(0.5, 1.5)["u"].values, abs=1e-5)
    check_grads(jax.jit(lambda *own: solve(*own)["u"] ** 2), values, 1, ["rev"], atol=1e-6, rtol=1e-6)


def test_pytorch_passes_its_gradient_check(decay):
    torch = pytest.importorskip("torch")
    solve = dapple.torch.solver(decay, TIMES[:1], ["D", "initial.u"])
    values = [torch.tensor(value, requires_grad=True) for value in solve.start.values()]
    assert torch.autograd.gradcheck(lambda *own: solve(*own)["u"] ** 2, values, rtol=1e-6, atol=1e-7)


def test_inputs_reset_rates_newton_and_eigenvalues(decay):
    sim = dapple.Simulation(decay)
    sim.inputs["source"] = 3 + 4 * np.cos(X)
    assert sim.rate()["u"] == pytest.approx(1.5 + 2 * np.cos(X))
    sim.steady()
    assert sim["u"] == pytest.approx(2 + 2 * np.cos(X), abs=1e-9)
    modes = sim.eigenvalues(4)
    assert modes.values == pytest.approx([-1.5, -2, -2, -3.5]) and modes.fields["u"][0] == pytest.approx(1)
    sim.advance_to(0.2)
    sim.reset()
    assert sim.time == 0 and sim["u"] == pytest.approx(1 + np.cos(X))
