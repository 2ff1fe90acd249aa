"""A few random manufactured solutions in 1D to 3D: their order, and that turning them changes nothing."""

import subprocess
import sys

from driver import DAPPLE, ROOT


def test_each_is_of_second_order_however_it_is_turned():
    command = [sys.executable, "-B", ROOT / "tools/check-space", "--dapple", DAPPLE, "--first", "3", "--count", "6"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.splitlines()[-1].split()[:2] == ["all", "6"]
