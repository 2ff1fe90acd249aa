"""A few random manufactured solutions in 1D to 3D: their order, and that turning them changes nothing."""

import subprocess
import sys

import pytest
from driver import DAPPLE, ROOT


@pytest.mark.parametrize(("first", "count"), [(3, 5), (9, 1)])
def test_each_is_of_second_order_however_it_is_turned(first, count):
    command = [
        sys.executable,
        "-B",
        ROOT / "tools/check-space",
        "--dapple",
        DAPPLE,
        f"--first={first}",
        f"--count={count}",
    ]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.splitlines()[-1].split()[:2] == ["all", str(count)]
