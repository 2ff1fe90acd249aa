"""Surface species, in memory and from a run's files."""

import copy

import numpy as np
import pytest

import dapple

BINDING = {
    "species": {
        "c": {"rate": "lap(c)", "initial": "1 + x", "influx": {"shape": "a - 2*c"}},
        "a": {"surface": "shape", "rate": "0.1*lap(a) + 2*c - a"},
    },
    "domain": {"size": [2.2, 2.2], "origin": [-1.1, -1.1], "points": [32, 32], "shape": "hypot(x, y) < 1"},
    "time": {"end": 0.5},
    "diagnostics": {"values": {"bound": "integral(a)"}},
}
SPHERE = {
    "species": {"u": {"surface": "shape", "rate": "lap(u)"}},
    "domain": {"size": [2.4] * 3, "origin": [-1.2] * 3, "points": [20] * 3, "shape": "hypot(x, y, z) < 1"},
}


def test_a_sphere_has_its_mesh_and_takes_values():
    sim = dapple.Simulation(SPHERE)
    mesh = sim.surface("u")
    assert np.linalg.norm(mesh.points, axis=1) == pytest.approx(1, abs=1e-6)
    assert mesh.normals == pytest.approx(mesh.points, abs=0.03)
    assert mesh.areas.sum() == pytest.approx(4 * np.pi, rel=0.01)
    assert np.linalg.det(mesh.points[mesh.triangles]).sum() / 6 == pytest.approx(4 * np.pi / 3, rel=0.015)

    sim["u"] = mesh.points[:, 2]
    twin = copy.copy(sim)
    for own in (sim, twin):
        own.advance_to(0.5)
    assert sim["u"] == pytest.approx(mesh.points[:, 2] / np.e, abs=2e-3)
    assert np.array_equal(twin["u"], sim["u"])
    with pytest.raises(dapple.InputError, match="lives on a surface of"):
        sim["u"] = np.zeros((20, 20, 20))


def test_a_run_opens_with_its_volume_and_its_membrane(tmp_path):
    dapple.run(BINDING, output=tmp_path / "run")
    last = dapple.open(tmp_path / "run").isel(time=-1)
    assert (last["c"].dims, last["a"].dims) == (("y", "x"), ("vertex",))
    bound = last["a"] * last["vertex_area"]
    assert float(bound.sum()) == pytest.approx(dapple.diagnostics(tmp_path / "run")["bound"].iloc[-1], rel=1e-12)
    # From a matrix exponential in the radius.
    assert float((bound * last["vertex_x"]).sum()) == pytest.approx(0.414355, abs=3e-3)
