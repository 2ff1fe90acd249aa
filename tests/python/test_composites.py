"""Families, vectors and complex fields as arrays."""

import copy

import numpy as np
import pytest

import dapple

MODEL = {
    "indices": {"a": 3},
    "parameters": {"k": [1, 2, 4]},
    "species": {
        "n[a]": {"rate": "k[a]", "initial": "x"},
        "A": {"kind": "complex", "rate": "1i", "initial": "exp(1i*x)"},
        "w": {"kind": "vector", "rate": 0, "initial": "vec(x, 2*y)"},
    },
    "domain": {"size": [4, 3], "points": [4, 3]},
    "time": {"dt": 0.5, "end": 1},
}
X, Y = np.meshgrid(np.arange(4.0), np.arange(3.0))


def test_a_dataset_has_indices_as_dimensions_and_complex_fields_whole():
    data = dapple.run(MODEL).sel(time=1)
    assert (data["n"].dims, data["w"].dims) == (("a", "y", "x"), ("component", "y", "x"))
    assert data["n"].sel(a=3).values == pytest.approx(X + 4)
    assert data["A"].values == pytest.approx(np.exp(1j * X) + 1j)
    assert data["w"].values == pytest.approx(np.array([X, 2 * Y]))
    assert data["w"].sel(component=2, x=1).values == pytest.approx([0, 2, 4])


def test_a_simulation_gives_and_takes_them_whole():
    simulation = dapple.Simulation(MODEL)
    assert list(simulation) == simulation.species == ["n", "A", "w"]
    simulation["A"] = 2j * simulation["A"]
    simulation["w"] = simulation["w"][::-1]
    simulation["n"] = 1
    simulation["n[2]"] = Y
    simulation.parameters["k[1]"] = 10
    simulation.step(2)
    assert simulation["A"] == pytest.approx(2j * np.exp(1j * X) + 1j)
    assert simulation["w"] == pytest.approx(np.array([2 * Y, X]))
    assert simulation["n"] == pytest.approx(np.array([11 + 0 * X, Y + 2, 5 + 0 * X]))
    with pytest.raises(dapple.InputError, match=r"n has the shape \(3, 3, 4\)"):
        simulation["n"] = np.zeros((2, 3, 4))


def test_arrays_give_their_initial_values():
    ages, wave, flow = np.array([X, Y, X * Y]), X + 1j * Y, np.dstack([Y, X])
    settings = {"species.n[a].initial": ages, "species.A.initial": wave, "species.w.initial": flow}
    simulation = dapple.Simulation(MODEL, settings | {"species.A.rate": 2 - 3j})
    simulation = copy.deepcopy(simulation)
    assert simulation["n"] == pytest.approx(ages)
    assert simulation["w"] == pytest.approx(np.array([Y, X]))
    simulation.step(2)
    assert simulation["A"] == pytest.approx(wave + 2 - 3j)


def test_a_sweep_varies_one_member_of_a_list():
    data = dapple.sweep(MODEL, {"parameters.k[2]": [5, 7]})
    assert data["n"].sel(time=1, a=2, x=0, y=0).values == pytest.approx([5, 7])
