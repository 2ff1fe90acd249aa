"""Runs the program as a user does, and reads what it leaves."""

import csv
import hashlib
import json
import os
import re
import subprocess
import time
from pathlib import Path
from xml.etree import ElementTree

import h5py

ROOT = Path(__file__).resolve().parents[2]
DAPPLE = Path(os.environ.get("DAPPLE", ROOT / "build/dapple")).resolve()
SHIM = DAPPLE.with_name("libfault_shim.so")

MODEL = """\
parameters: {F: 0.04}
species:
  u: {rate: 0.2*lap(u) - u*v^2 + F*(1 - u) + 0.001*sin(t), initial: 1 - rand()/2}
  v: {rate: 0.1*lap(v) + u*v^2 - 0.1*v, initial: rand()/2}
domain: {size: [12, 9], points: [12, 9]}
time: {dt: 0.5, end: 20}
precision: single
output: {every: 15 steps}
checkpoint: {every: 11 steps}
diagnostics:
  every: 7 steps
  values: {mass: integral(v), probe: "at(u, 2.5, 3)"}
"""


def settings(*pairs):
    return [word for pair in pairs for word in ("--set", pair)]


ENDLESS = settings("time.steps=1e11", "output.every=1e10 steps", "diagnostics.every=1e4 steps", "checkpoint.every=1 h")


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def read_checkpoint(path):
    with h5py.File(path) as file:
        return {name: dataset[...] for name, dataset in file["species"].items()}


class Workspace:
    """A working directory with model.yaml in it."""

    def __init__(self, path, model=MODEL):
        self.path = Path(path)
        self.path.mkdir(exist_ok=True)
        self.directory = self.path / "runs/model"
        self.write(model)

    def write(self, model):
        (self.path / "model.yaml").write_text(model)

    def start(self, *arguments, env=None, shim=None, **options):
        env = {**os.environ, **(env or {})}
        if shim is not None:
            env |= {f"SHIM_{key.upper()}": str(value) for key, value in shim.items()}
            env |= {"LD_PRELOAD": str(SHIM), "SHIM_UNDER": str(self.directory)}
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        return subprocess.Popen([DAPPLE, *arguments], cwd=self.path, env=env, text=True, errors="replace", **streams)

    def dapple(self, *arguments, code=0, **options):
        with self.start(*arguments, **options) as process:
            out, err = process.communicate(timeout=300)
        assert code is None or process.returncode == code, err
        return subprocess.CompletedProcess(arguments, process.returncode, out, err)

    def run(self, *arguments, **options):
        return self.dapple("run", "model.yaml", *arguments, **options)

    def best_device(self):
        return str(json.loads(self.dapple("check", "model.yaml", "--json").stdout)["devices"][0]["index"])

    def contexts(self, count):
        return ["--devices", ",".join([self.best_device()] * count)]

    def refused(self, *arguments, code=2):
        """The message of a run that must change nothing."""
        before = self.snapshot()
        message = self.run(*arguments, code=code).stderr
        assert self.snapshot() == before
        return message

    def snapshot(self):
        return {p: (p.stat().st_mtime_ns, p.is_file() and p.read_bytes()) for p in self.path.rglob("*")}

    def checkpoints(self, directory=None):
        return sorted(((directory or self.directory) / "checkpoints").glob("*.h5"))

    def checkpoint_steps(self):
        return [int(path.stem) for path in self.checkpoints()]

    def state(self, directory=None):
        return read_checkpoint(self.checkpoints(directory)[-1])

    def frames(self):
        """The index, as (step, time), checked against the files."""
        entries = list(ElementTree.parse(self.directory / "fields.pvd").iter("DataSet"))
        assert [self.directory / e.get("file") for e in entries] == sorted((self.directory / "fields").iterdir())
        return [(int(Path(e.get("file")).stem), float(e.get("timestep"))) for e in entries]

    def rows(self):
        with (self.directory / "diagnostics.csv").open() as file:
            return list(csv.DictReader(file))

    def results(self):
        """Everything that must not depend on how a run was interrupted."""
        files = [self.directory / "fields.pvd", self.directory / "diagnostics.csv", *self.directory.glob("fields/*")]
        files += self.directory.glob("pictures/*")
        assert not list(self.directory.rglob("*.partial"))
        contents = {path.name: path.read_bytes() for path in files}
        contents["report"] = re.search(rb'id="status">(\w+)', (self.directory / "report.html").read_bytes())[1]
        contents |= {name: values.tobytes() for name, values in self.state().items()}
        return {name: hashlib.sha256(data).hexdigest() for name, data in contents.items()}
