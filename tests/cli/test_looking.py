"""Pictures, the report, the warning about resolution, and the page that describes them."""

import base64
import io
import re
import shutil
import subprocess
import sys
from html.parser import HTMLParser

import numpy as np
import pytest
from driver import DAPPLE, MODEL, ROOT, Workspace, settings
from PIL import Image

# A bump that travels from x = 8 to 24.
BUMP = """\
parameters: {growth: 0, size: 1}
species: {u: {rate: -ddx(u) + growth*u^2, initial: size*exp(-(x - 8)^2/8)}}
domain: {size: 32, points: 64}
time: {dt: 0.1, end: 16}
diagnostics: {values: {top: maximum(u)}}
"""
FRONTS = """\
parameters: {D: 0.1, noise: 0}
species: {u: {rate: D*lap(u) + u - u^3, initial: 0.1*sin(2*pi*(x + 0.3)/32), noise: noise}}
domain: {size: 32, points: 32}
time: {dt: 0.1, end: 20}
output: {every: never}
"""
FIRST_LEVEL, LEVELS = 33, 223


class Page(HTMLParser):
    def __init__(self, directory):
        super().__init__()
        self.elements, self.text = [], ""
        self.feed((directory / "report.html").read_text())

    def handle_starttag(self, tag, attributes):
        self.elements.append({"tag": tag, **dict(attributes)})

    def handle_data(self, data):
        self.text += data

    def images(self, pattern):
        shown = [e for e in self.elements if e["tag"] == "img" and re.search(pattern, e["alt"])]
        return [base64.b64decode(e["src"].removeprefix("data:image/png;base64,")) for e in shown]

    def curves(self):
        paths = [e["d"] for e in self.elements if e.get("class") == "curve"]
        return [np.array(re.findall(r"([\d.]+),([\d.]+)", path), dtype=float) for path in paths]


def pictures(work):
    return sorted(work.directory.glob("pictures/*"))


def tiles(png):
    """The coloured rectangles across the middle of a picture, as shares of the colour map, bottom row first."""
    pixels = np.array(Image.open(io.BytesIO(png))).astype(int)
    middle = pixels[len(pixels) // 2] >= FIRST_LEVEL
    for left, right in np.flatnonzero(np.diff(middle)).reshape(-1, 2) + 1:
        tile = pixels[pixels[:, left] >= FIRST_LEVEL, left:right]
        yield (tile[::-1] - FIRST_LEVEL + 0.5) / LEVELS


def test_each_frame_has_a_picture_of_its_fields(work):
    work.run()
    assert [int(path.stem) for path in pictures(work)] == [step for step, _ in work.frames()]
    u, _, v, bar = tiles(pictures(work)[-1].read_bytes())
    assert (np.diff(bar[:, 0]) >= 0).all()
    for tile, field in zip((u, v), work.state().values(), strict=True):
        assert tile.shape[1] / tile.shape[0] == pytest.approx(12 / 9, rel=0.01)
        rows, columns = np.arange(9) * tile.shape[0] // 9, np.arange(12) * tile.shape[1] // 12
        assert np.abs(tile[np.ix_(rows, columns)] - (field - field.min()) / np.ptp(field)).max() < 0.02


def test_pictures_can_be_turned_off_and_on_again(work):
    assert "true" in work.refused("--set", "output.pictures=maybe")
    work.run("--set", "output.pictures=false", "--max-steps", "20", code=75)
    assert not (work.directory / "pictures").exists()
    assert len(Page(work.directory).curves()) == 2
    work.run()
    assert [int(path.stem) for path in pictures(work)] == [30, 40]


def test_a_restart_drops_the_pictures_after_its_checkpoint(work):
    work.run("--max-steps", "31", code=75)
    work.checkpoints()[-1].unlink()
    (work.directory / "pictures/000000000031.png.partial").touch()
    work.run("--max-steps", "0", code=75)
    assert [path.name for path in pictures(work)] == ["000000000000.png", "000000000015.png"]


def test_the_report_covers_the_whole_run_and_loads_nothing(work):
    work.run("--max-steps", "20", code=75)
    assert "Stopped by --max-steps at t = 10" in Page(work.directory).text
    work.run()
    page = Page(work.directory)
    assert page.images("step") == [path.read_bytes() for path in pictures(work)]
    assert {"type": "range", "max": "3"}.items() <= next(e for e in page.elements if e["tag"] == "input").items()
    assert all(e.get(key, "data:").startswith("data:") for e in page.elements for key in ("src", "href"))
    for text in ("Finished at t = 20", "0.1*lap(v) + u*v^2 - 0.1*v", "F =0.04", "strang", "integral(v)"):
        assert text in page.text
    assert re.search(r"device(.+)", page.text)[1] in work.dapple("devices").stdout
    for curve, name in zip(page.curves(), ("mass", "probe"), strict=True):
        times, values = np.array([(row["time"], row[name]) for row in work.rows()], dtype=float).T
        assert curve[:, 0] / curve[-1, 0] == pytest.approx(times / 20, abs=1e-3)
        heights = (curve[:, 1].max() - curve[:, 1]) / np.ptp(curve[:, 1])
        assert heights == pytest.approx((values - values.min()) / np.ptp(values), abs=1e-3)


def test_text_stays_text_in_the_report(work):
    column, work.directory = '</svg></script><i>a,"b" &amp; {0}', work.path / '<i title="&lt;">'
    work.write(MODEL.replace("mass:", f"'{column}':"))
    work.run("--output", work.directory)
    page = Page(work.directory)
    assert f"{column} = integral(v)" in page.text
    assert str(work.directory) in page.text
    assert [e["tag"] for e in page.elements if e["tag"] in ("i", "script")] == ["script"]


def test_a_line_is_shown_in_space_and_time_across_restarts(tmp_path):
    work = Workspace(tmp_path, BUMP)
    work.run("--set", "output.every=1 step", "--set", "time.end=8")
    work.run("--set", "output.every=2 steps")
    plot, _ = tiles(*Page(work.directory).images("space and time"))
    places = (plot.argmax(axis=1) + 0.5) / plot.shape[1] * 32
    assert places == pytest.approx(np.linspace(8, 24, len(plot)), abs=0.4)

    colours = np.array(Image.open(pictures(work)[-1]).convert("RGB")).astype(int)
    rows, columns = np.nonzero(colours[..., 2] - colours[..., 0] > 60)
    assert (columns[rows == rows.min()].mean() - columns.min()) / np.ptp(columns) * 31.5 == pytest.approx(24, abs=0.1)


def test_a_line_is_not_sent_to_an_empty_view_in_paraview(tmp_path):
    message = Workspace(tmp_path, BUMP).run().stderr
    assert "runs/model/report.html" in message and "Plot Over Line" in message


def test_the_slider_thins_many_pictures(tmp_path):
    work = Workspace(tmp_path, BUMP)
    command = settings("time.steps=5000", "output.every=2500 steps")
    work.run(*command, "--max-steps", "4999", code=75)
    for step in set(range(1, 4999)) - {2500}:
        (work.directory / f"pictures/{step:012}.png").hardlink_to(work.directory / f"pictures/{0:012}.png")
    work.run(*command)
    page = Page(work.directory)
    assert "200 of the 5000" in page.text
    assert len(page.images("step")) == 200
    assert len(page.images("step (0|5000)$")) == 2


def test_a_run_that_diverges_leaves_a_report(tmp_path):
    work = Workspace(tmp_path, BUMP)
    work.run(*settings("parameters.growth=1", "parameters.size=0.2"), code=3)
    page = Page(work.directory)
    assert "Diverged: species u stopped being finite" in page.text
    assert len(page.images("step")) == len(work.frames()) > 3


def test_a_report_that_cannot_be_written_costs_no_checkpoint(work, uninterrupted):
    work.run("--max-steps", "1", code=75)
    obstacle = work.directory / "report.html.partial"
    obstacle.mkdir()
    assert "no new report" in work.run("--max-steps", "2", code=75).stderr
    assert work.checkpoint_steps()[-1] == 3
    assert "report.html" in work.run(code=5).stderr
    assert work.checkpoint_steps()[-1] == 40
    obstacle.rmdir()
    work.run()
    assert work.results() == uninterrupted


def test_a_coarse_grid_is_warned_of_once_in_the_life_of_a_run(tmp_path):
    work = Workspace(tmp_path, FRONTS)
    (warning,) = work.run("--quiet", "--max-steps", "100", code=75).stderr.splitlines()
    assert "no longer resolves species u" in warning
    assert "domain.points to [64]" in warning
    assert work.run("--quiet").stderr == ""
    assert warning in Page(work.directory).text
    for cure in ("parameters.D=1", "parameters.noise=0.3"):
        shutil.rmtree(work.directory)
        assert work.run("--quiet", "--set", cure).stderr == ""


def test_watching_the_resolution_changes_no_bit(work, uninterrupted):
    work.run("--max-steps", "1", code=75)
    (work.directory / "warning.txt").write_text("A run that has warned looks no more.")
    work.run()
    assert work.results() == uninterrupted


def test_the_python_of_the_manual_loads_a_run(work, monkeypatch):
    work.run()
    (snippet,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/looking.md").read_text(), re.DOTALL)
    monkeypatch.chdir(work.path)
    names = {}
    exec(snippet, names)
    assert names["time"] == names["columns"]["time"][-1] == 20
    assert names["fields"]["v"].sum(dtype=float) == pytest.approx(names["columns"]["mass"][-1], rel=1e-12)
    assert [axis.tolist() for axis in names["coordinates"]] == [list(range(12)), list(range(9))]


def test_the_gallery_shows_every_model_and_can_be_made_again(tmp_path):
    page = (ROOT / "docs/gallery.md").read_text()
    assert re.findall(r"\(gallery/(.+?)\.jpg\)", page) == [path.stem for path in sorted(ROOT.glob("configs/*.yaml"))]
    shutil.copytree(ROOT / "docs/gallery", tmp_path / "gallery")
    (tmp_path / "gallery/fisher-kpp.jpg").unlink()
    tool = [sys.executable, "-B", ROOT / "tools/gallery", "--dapple", DAPPLE, "--docs", tmp_path]
    subprocess.run([*tool, "fisher-kpp", "--set", "time.steps=20"], check=True)
    assert (tmp_path / "gallery.md").read_text() == page
    assert Image.open(tmp_path / "gallery/fisher-kpp.jpg").width > 500
