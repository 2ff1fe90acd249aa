"""The report of a run that goes on, in a real browser; and movies."""

import json
import os
import shutil
import signal
import subprocess

import numpy as np
import pytest
from driver import ENDLESS, Workspace, settings, wait_for
from PIL import Image, ImageSequence

FIRST_LEVEL, LEVELS = 33, 223
# u = (1 + t) x/8, and noise that does not compress.
RAMP = """\
species: {u: {rate: x/8, initial: x/8}, w: {rate: 0, initial: rand()}}
domain: {size: [8, 8], points: [200, 200], boundary: no-flux}
time: {dt: 1, end: 3}
output: {every: 1}
"""


class Browser:
    """Headless Chromium on one file, steered through a pair of pipes."""

    def __init__(self, page, profile):
        (commands, to_browser), (from_browser, answers) = os.pipe(), os.pipe()
        options = "--headless --no-sandbox --disable-gpu --no-first-run --remote-debugging-pipe"
        offline = "--disable-background-networking --disable-component-update --host-resolver-rules='MAP * ~NOTFOUND'"
        self.process = subprocess.Popen(
            ["bash", "-c", f'exec chromium {options} {offline} "$@" 3<&0 4>&1 >&2', "-", f"--user-data-dir={profile}"],
            stdin=commands,
            stdout=answers,
            stderr=subprocess.DEVNULL,
        )
        os.close(commands), os.close(answers)
        self.commands, self.answers = os.fdopen(to_browser, "wb", 0), os.fdopen(from_browser, "rb")
        self.count, self.session = 0, {}
        target = self.call("Target.createTarget", url=page.as_uri())["targetId"]
        self.session = self.call("Target.attachToTarget", targetId=target, flatten=True)

    def call(self, method, **params):
        self.count += 1
        self.commands.write(
            json.dumps({"id": self.count, "method": method, "params": params, **self.session}).encode() + b"\0"
        )
        while True:
            answer = json.loads(b"".join(iter(lambda: self.answers.read(1) or 1 / 0, b"\0")))
            if answer.get("id") == self.count:
                return answer.get("result", {})

    def value(self, expression):
        """Empty while the page loads."""
        return self.call("Runtime.evaluate", expression=expression).get("result", {}).get("value", "")

    def status(self):
        return self.value("document.readyState == 'complete' ? document.getElementById('status').textContent : ''")

    def close(self):
        self.commands.close(), self.answers.close()
        self.process.terminate()
        self.process.wait()


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_an_open_report_follows_the_run_until_it_stops(work, tmp_path):
    report = work.directory / "report.html"
    with work.start("run", "model.yaml", *ENDLESS, *settings("output.every=1e3 steps")) as run:
        try:
            wait_for(report.exists)
            assert "data:image/png" in report.read_text()
            browser = Browser(report, tmp_path / "profile")
            try:
                wait_for(browser.status)
                first = browser.status()
                assert first.startswith("Running at t = ")
                wait_for(lambda: browser.status() not in ("", first) and (browser.value("pictures.length") or 0) > 1)

                # It waits for a reader who has gone back to the first picture.
                wait_for(lambda: browser.value("slider.value = 0; show(); window.isKept = true"))
                run.send_signal(signal.SIGTERM)
                assert run.wait() == 75
                browser.value("setTimeout(() => window.hasWaited = true, 1500 * follow.dataset.seconds)")
                wait_for(lambda: browser.value("window.hasWaited || !window.isKept"))
                assert browser.value("window.isKept")
                browser.value("slider.value = slider.max; show()")
                wait_for(lambda: browser.status().startswith("Stopped by"))
                assert browser.value("follow === null")
            finally:
                browser.close()
        finally:
            run.kill()


def frames_of(path):
    """As indices into the palette, which Pillow keeps only for the first."""
    with Image.open(path) as film:
        palette = np.reshape(film.getpalette(), (-1, 3)) @ [1 << 16, 1 << 8, 1]
        order = np.argsort(palette, kind="stable")
        codes = [np.array(frame.convert("RGB")) @ [1 << 16, 1 << 8, 1] for frame in ImageSequence.Iterator(film)]
        return [order[np.searchsorted(palette[order], code)] for code in codes], film.info["duration"]


@pytest.fixture(scope="module")
def ramp(tmp_path_factory):
    work = Workspace(tmp_path_factory.mktemp("ramp"), RAMP)
    work.run()
    return work


def test_a_movie_has_every_frame_on_one_scale(ramp):
    summary = json.loads(ramp.dapple("movie", "runs/model", "--fps", "4", "--json").stdout)
    assert summary == {"movie": "runs/model/movie.gif", "frames": 4, "seconds": 1}
    frames, milliseconds = frames_of(ramp.directory / "movie.gif")
    assert (len(frames), milliseconds) == (4, 250)
    for time, frame in enumerate(frames):
        row = frame[len(frame) // 2]
        shares = (row[row >= FIRST_LEVEL][:600] - FIRST_LEVEL + 0.5) / LEVELS
        assert shares == pytest.approx((1 + time) * np.linspace(0, 1, 600) / 4, abs=0.012)
        # The noise fills the table of codes many times, and stays as it is.
        assert (frame[40:, frame.shape[1] // 2 :] == frames[0][40:, frame.shape[1] // 2 :]).all()

    ramp.dapple("movie", "runs/model", "--show", "w", "--output", "noise.gif")
    assert frames_of(ramp.path / "noise.gif")[0][0].shape[1] < 0.6 * frames[0].shape[1]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("runs", "not a run directory"),
        ("runs/model --show v", "no field 'v'"),
        ("runs/model --fps 0", "frames a second"),
        ("runs/model --output a.mp4", "must end in .gif"),
    ],
)
def test_a_movie_refuses(ramp, arguments, cause):
    assert cause in ramp.dapple("movie", *arguments.split(), code=2).stderr


def test_a_movie_names_a_damaged_frame(work):
    work.run()
    frame = max(work.directory.glob("fields/*"))
    frame.write_text(frame.read_text()[:-200] + "</VTKFile>\n")
    assert frame.name in work.dapple("movie", "runs/model", code=5).stderr
    assert not list(work.directory.glob("movie*"))
