"""Follows a page of the manual as its reader would."""

import os
import re
import subprocess

import yaml
from driver import DAPPLE, ROOT


def blocks(page):
    """(language, text) of each fenced block."""
    return re.findall(r"^```(\w+)\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.MULTILINE | re.DOTALL)


def commands(page, program):
    lines = [line for language, text in blocks(page) if language == "sh" for line in text.splitlines()]
    return [line for line in lines if line.startswith(program + " ")]


def shell(command, directory, program=DAPPLE, **env):
    env = {**os.environ, "PATH": f"{program.parent}:{os.environ['PATH']}", **env}
    done = subprocess.run(["bash", "-ec", command], cwd=directory, env=env, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def follow(page, directory):
    """YAML under '# NAME' is that file, and under '# in NAME' changes its sections. Text is what was just printed."""
    printed = ""
    for language, text in blocks(page):
        if language == "yaml":
            changes, name = re.match(r"# (in )?(\S+)\n", text).groups()
            path = directory / name
            if changes:
                text = yaml.safe_dump(yaml.safe_load(path.read_text()) | yaml.safe_load(text), sort_keys=False)
            path.write_text(text)
        elif language == "text":
            assert text in printed, printed
        elif text.startswith("paraview "):
            assert "<DataSet" in (directory / text.split()[1]).read_text()
        else:
            printed = shell(text, directory)
