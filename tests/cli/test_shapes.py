"""Runs in a shape: masks, frames, restarts, and the commands that change the grid."""

import base64
import csv
import json
import re
import shutil

import numpy as np
import pytest
from driver import ROOT, Workspace, settings
from PIL import Image

DISC = """\
parameters: {k: 1}
species: {u: {rate: lap(u) + k*(1 - u), initial: x}}
domain: {size: [2.4, 2.4], origin: [-1.2, -1.2], points: [20, 20], shape: "hypot(x, y) < 1"}
time: {dt: 0.01, end: 0.2}
output: {every: 0.1}
diagnostics: {values: {level: mean(u), least: minimum(u), moment: integral(x*u)}}
"""


def frame_array(path, name, dtype):
    text = re.search(rf'Name="{name}"[^>]*>\s*(\S+)', path.read_text())[1]
    return np.frombuffer(base64.b64decode(text)[8:], dtype).reshape(20, 20)


def test_frames_are_blank_outside_and_restarts_change_no_bit(work, tmp_path):
    work.write(DISC)
    work.run()
    frame = max((work.directory / "fields").iterdir())
    radius = np.hypot(*np.meshgrid(*[np.linspace(-1.2, 1.08, 20)] * 2))
    is_blank = np.isnan(frame_array(frame, "u", "<f8"))
    assert is_blank[radius > 1.09].all() and not is_blank[radius < 1].any()
    assert np.array_equal(frame_array(frame, "vtkGhostType", "u1") != 0, is_blank)
    assert np.isfinite(work.state()["u"]).all()
    stopped = Workspace(tmp_path / "stopped", DISC)
    stopped.run("--max-steps", "7", code=75)
    stopped.run(*stopped.contexts(2))
    assert stopped.results() == work.results()


def test_a_volume_hides_each_cell_with_a_blank_corner(work):
    work.write(DISC)
    work.run(
        *settings(
            "domain.size=[2.4, 2.4, 1]", "domain.origin=[-1.2, -1.2, 0]", "domain.points=[20, 20, 2]", "time.end=0"
        )
    )
    points, cells = (
        np.frombuffer(base64.b64decode(text)[8:], "u1") != 0
        for text in re.findall(
            r'Name="vtkGhostType"[^>]*>\s*(\S+)', max((work.directory / "fields").iterdir()).read_text()
        )
    )
    corners = np.lib.stride_tricks.sliding_window_view(points.reshape(2, 20, 20), (2, 2, 2))
    assert 0 < cells.sum() < cells.size
    assert np.array_equal(cells, corners.any(axis=(3, 4, 5)).ravel())


def test_a_finer_grid_and_a_sweep_keep_to_the_shape(work):
    work.write(DISC)
    work.run(*settings("species.u.initial=5", "parameters.k=0"))
    work.run("--from", "runs/model", "--output", "fine", *settings("domain.points=[30, 30]", "time.steps=0"))
    work.directory = work.path / "fine"
    assert float(work.rows()[0]["least"]) == pytest.approx(5)
    work.dapple("sweep", "model.yaml", "--vary", "parameters.k=1,2")
    with (work.path / "runs/model-sweep/sweep.csv").open() as file:
        levels = [float(row["level"]) for row in csv.DictReader(file)]
    assert levels == pytest.approx(1 - np.exp([-0.2, -0.4]), abs=1e-4)
    errors = json.loads(work.dapple("converge", "model.yaml", "--json").stdout)["species"]["u"]
    assert 1e-4 < errors["grid"]["share"] < 0.05


def test_a_wall_of_one_pixel_blocks(work):
    work.write("""\
inputs: {open: {file: mask.png}}
species: {u: {rate: lap(u), initial: y < 2}}
domain: {size: [10, 10], points: [10, 10], boundary: no-flux, shape: open > 0.5}
time: {end: 200}
diagnostics: {values: {near: "at(u, 5, 1)", beyond: maximum(u*(y > 8)), mass: integral(u)}}
""")
    mask = np.full((80, 80), 255, np.uint8)
    for column in range(80):
        mask[30 + column // 4, max(column - 1, 0) : column + 1] = 0
    Image.fromarray(mask).save(work.path / "mask.png")
    work.run()
    first, last = work.rows()[0], work.rows()[-1]
    assert float(last["beyond"]) == 0
    assert float(last["near"]) == pytest.approx(20 / 50, abs=0.03)
    assert float(last["mass"]) == pytest.approx(float(first["mass"]), rel=1e-12)


def test_a_drift_through_a_closed_wall_is_refused_but_its_stored_run_goes_on(work):
    stored = ROOT / "tests/fixtures/version-0.3.0-drift"
    work.write((stored / "original/model.yaml").read_text())
    message = work.refused()
    assert "outflow" in message and "ddx(v*u)" in message
    shutil.copytree(stored, work.directory)
    work.run()
    assert work.state()["u"] == pytest.approx(np.load(stored / "original/final-u.npy"), abs=1e-12)
    work.run("--fresh", *settings("domain.boundary=outflow", "domain.points=96"))
    assert work.state()["u"][1::3] == pytest.approx(np.load(stored / "original/final-u.npy"), abs=2e-3)
