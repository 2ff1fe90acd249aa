"""Fields in a notebook while they change, and movies."""

import io
import pickle
import time

import pytest
from IPython.core.interactiveshell import InteractiveShell
from PIL import Image

import dapple

MODEL = {
    "species": {"u": {"rate": "lap(u) + cos(t)", "initial": "rand()"}},
    "domain": {"size": [16, 16], "points": [16, 16]},
    "time": {"dt": 0.01, "end": 0.2},
}


def test_advance_to_shows_the_fields_in_one_output_and_changes_no_bit(monkeypatch):
    shell, shown = InteractiveShell.instance(), []
    shell.display_formatter.active_types = ["image/png"]
    monkeypatch.setattr(shell.display_pub, "publish", lambda data, **details: shown.append(details | data))
    watched, plain = dapple.Simulation(MODEL), dapple.Simulation(MODEL)
    end = seconds = 0
    while seconds < 0.6:
        end, started = 2 * end + 10, time.monotonic()
        plain.advance_to(end)
        seconds = time.monotonic() - started
    watched.advance_to(end, show=True)
    assert (watched["u"] == plain["u"]).all()
    watched.advance_to(end + 1, show=True)
    assert len({own["image/png"] for own in shown}) > 2
    assert len({own["transient"]["display_id"] for own in shown}) == 1
    assert [own.get("update", False) for own in shown] == [False] + [True] * (len(shown) - 1)
    assert pickle.loads(pickle.dumps(watched)).time == watched.time


def test_movie(tmp_path):
    frames = dapple.run(MODEL, tmp_path / "run").sizes["time"]
    path = dapple.movie(tmp_path / "run", show="u", fps=10)
    assert path == tmp_path / "run/movie.gif"
    assert Image.open(io.BytesIO(path.read_bytes())).n_frames == frames
    with pytest.raises(dapple.InputError, match="no field 'v'"):
        dapple.movie(tmp_path / "run", tmp_path / "v.gif", show=["v"])
