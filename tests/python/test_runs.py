import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import dapple
from dapple import frames

ROOT = Path(__file__).resolve().parents[2]
COMMAND = Path(sys.executable).with_name("dapple")


def test_the_command_a_run_and_a_simulation_have_the_same_bits(model):
    model["species"]["u"] = {"rate": "D*lap(u) + u - u^3", "initial": "rand()"}
    model |= {"time": {"end": 1}, "precision": "single"}
    Path("model.yaml").write_text(json.dumps(model))
    subprocess.run([COMMAND, "run", "model.yaml", "--output", "command"], check=True)
    assert dapple.run("model.yaml", "python", max_steps=3).sizes["time"] == 1
    data, sim = dapple.run("python"), dapple.Simulation("model.yaml")
    sim.advance_to(1)
    xr.testing.assert_equal(data, xr.open_dataset("command"))
    assert data["u"].sel(time=1).values.tobytes() == sim["u"].tobytes()
    assert np.array_equal(data["x"], sim.coordinates["x"])
    assert dapple.diagnostics("python")["top"].iloc[-1] == sim.diagnostics["top"]


def test_any_selection_reads_the_values_of_the_whole():
    model = {
        "species": {"u": {"rate": 1, "initial": "x + 10*y + 100*z"}, "v": {"rate": 0, "initial": "-x"}},
        "domain": {"size": [5, 4, 3], "points": [5, 4, 3]},
        "time": {"dt": 1, "end": 3},
    }
    data = dapple.run(model)
    expected = (data["time"] + 100 * data["z"] + 10 * data["y"] + data["x"]).transpose(*data["u"].dims)
    random = np.random.default_rng(2)
    for _ in range(100):
        choices = {
            axis: [
                random.integers(n),
                slice(*random.integers(n + 1, size=2)),
                slice(None, None, -2),
                list(random.integers(n, size=3)),
            ]
            for axis, n in data.sizes.items()
        }
        part = {axis: own[random.integers(4)] for axis, own in choices.items()}
        assert np.array_equal(data["u"].isel(part), expected.isel(part)), part
    assert (data["v"] == -data["x"]).all()


def test_a_frame_in_pieces_is_read_only_where_it_is_used():
    # One point more than a piece holds.
    model = {"species": {"u": {"rate": 0, "initial": "x + y/4096"}}, "time": {"end": 0}, "output": {"pictures": False}}
    data = dapple.run(model | {"domain": {"size": [2048, 4097], "points": [2048, 4097]}})
    assert np.array_equal(data["u"][0, :, 5], 5 + np.arange(4097) / 4096)
    frames.list_pieces(Path("runs/model/fields/000000000000.pvti"))[0][0].write_text("<VTKFile>")
    assert data["u"][0, -1, -1] == 2048
    with pytest.raises(OSError, match="0.vti"):
        data["u"].load()


def test_a_run_of_version_0_3_opens():
    data = dapple.open(ROOT / "tests/fixtures/version-0.3.0")
    assert list(data) == ["u", "v"] and data.sizes["time"] == 2 and np.isfinite(data["u"]).all()


def test_a_run_opens_while_its_files_grow(model):
    dapple.run(model)
    for name, cut in (("fields.pvd", 35), ("diagnostics.csv", 3)):
        Path("runs/model", name).write_bytes(Path("runs/model", name).read_bytes()[:-cut])
    assert list(dapple.open("runs/model")["time"]) == list(dapple.diagnostics("runs/model")["time"]) == [0, 0.5]


def test_a_sweep_has_a_dimension_for_each_key(model):
    data = dapple.sweep(model, {"parameters.D": np.array([0.5, 0.25]), "time.end": [0.5, 1]})
    assert data["u"].dims == ("parameters.D", "time.end", "time", "y", "x")
    tops = data["u"].sel(time=1, x=0, y=0)
    assert tops.sel({"D": 0.5, "time.end": 1}) == pytest.approx(np.exp(-2), abs=1e-5)
    assert tops.sel({"time.end": 0.5}).isnull().all() and (data["status"] == "finished").all()
    assert len(dapple.diagnostics("runs/model-sweep").query("`parameters.D` == 0.25")) == 5
    Path("runs/model-sweep/sweep.csv").unlink()  # as while it runs
    xr.testing.assert_equal(dapple.open("runs/model-sweep")["u"], data["u"])
    chain = dapple.sweep(model, {"parameters.D": [0.25, 0, 0.25]}, "chain", chain=True)
    assert list(chain["D"]) == [0.25, 0, 0.25]
    assert chain["top"].values == pytest.approx(np.exp([-1, -1, -2]), abs=1e-5)


def test_the_analyses_give_what_the_commands_print(model):
    Path("model.yaml").write_text(json.dumps(model))
    for name in ("stability", "converge"):
        assert getattr(dapple, name)(model) == json.loads(
            subprocess.check_output([COMMAND, name, "model.yaml", "--json"])
        )
    assert dapple.__version__ in subprocess.check_output([COMMAND, "--version"], text=True)


def test_it_shares_a_process_with_h5py(model):
    import h5py

    data = dapple.run(model)
    with h5py.File("runs/model/checkpoints/000000000100.h5") as checkpoint:
        later = dapple.run(model, "later", start_from="runs/model", set={"time.end": 2})
        assert np.array_equal(checkpoint["species/u"], data["u"][-1]) and later["time"][0] == 1
