"""The tools that take the figures of the manual."""

import subprocess
import sys

import pytest
from driver import ROOT


@pytest.mark.parametrize("tool", ["bench", "check-steps", "gallery", "soak"])
def test_a_tool_explains_its_options(tool):
    shown = subprocess.run([sys.executable, "-B", ROOT / "tools" / tool, "--help"], capture_output=True, text=True)
    assert shown.returncode == 0, shown.stderr
    assert "--dapple" in shown.stdout
