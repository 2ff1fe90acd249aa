"""Two random models of each family, against SciPy."""

import subprocess
import sys

from driver import DAPPLE, ROOT


def test_none_fails_or_is_off_by_one_percent():
    command = [sys.executable, "-B", ROOT / "tools/check-steps", "--dapple", DAPPLE, "--count", "54"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.splitlines()[-1].split()[:2] == ["all", "54"]
