"""These tests use the installed package; see tools/test-python."""

import signal

import pytest


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def model():
    """u = exp(-(2 D + k) t) cos(x + y)."""
    return {
        "parameters": {"D": 0.25, "k": "2*D"},
        "species": {"u": {"rate": "D*lap(u) - k*u", "initial": "cos(x + y)"}},
        "domain": {"size": ["2*pi", "2*pi"], "points": [16, 8]},
        "time": {"dt": 0.01, "end": 1},
        "output": {"every": 0.5},
        "diagnostics": {"values": {"top": "maximum(u)"}},
    }


@pytest.fixture(autouse=True)
def heeds_ctrl_c():
    """A shell starts a job in the background with SIGINT ignored."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
