"""Runs one random model with the default steps, in random units, and measures its error."""

import json
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from harness import Fields, Run

from random_models.families import FAMILIES, Draw, Model
from random_models.reference import POINTS, solve

PATIENCE_SECONDS = 300
# Each a method and a scheme; None leaves the scheme to Dapple.
WAYS = [("spectral", None), ("finite-volume", None), ("spectral", "etdrk4")]
STIFF = ["robertson", "traps"]  # A named explicit scheme would crawl.


@dataclass
class Result:
    error: float  # as a share of a species' size; infinite if the run has failed
    steps: int = 0
    message: str = ""


class Trial:
    def __init__(self, seed: int) -> None:
        draw = Draw(seed)
        self.seed = seed
        self.family = list(FAMILIES)[seed % len(FAMILIES)]
        self.model: Model = FAMILIES[self.family](draw)
        self.method, self.scheme = draw.choice(WAYS[:2] if self.model.solved or self.family in STIFF else WAYS)
        self.precision = draw.choice(["double", "single"])
        self.diffusivity = self.model.diffusivity or draw.round(0.01 / self.model.end, 3 / self.model.end)
        # A float cannot hold the constants of a reaction of high order in the most extreme units.
        self.concentration = draw.choice([1, 1, 1e-9, 1e-3, 1e21] if self.precision == "double" else [1, 1e-3, 1e3])
        self.time = draw.choice([1, 1, 1e-6, 1e-3, 3600, 3e7])
        self.times = [float(f"{share * self.model.end:.9g}") for share in (0.3, 0.5, 0.77, 1)]

    def __str__(self) -> str:
        return f"seed {self.seed}, {self.family}, {self.scheme or self.method}, {self.precision}"

    def configuration(self, directory: Path) -> dict[str, Any]:
        """A table goes into the directory."""
        model = self.model
        parameters = {
            name: own.value * self.concentration**own.concentration * self.time**own.time
            for name, own in model.constants.items()
        }
        times = [float(f"{time * self.time:.9g}") for time in self.times]
        configuration: dict[str, Any] = {
            "parameters": parameters | {"D": self.diffusivity / self.time},
            "species": {
                name: {"rate": f"D*lap({name}) + " * own.diffuses + f"({own.reaction})", "initial": own.initial}
                for name, own in model.species.items()
            }
            | {name: {"solve": own.equation} for name, own in model.solved.items()},
            "domain": {
                "size": 1,
                "points": POINTS,
                "boundary": "periodic" if model.is_periodic else "no-flux",
                "method": self.method,
            },
            "time": {"end": times[-1]} | ({"scheme": self.scheme} if self.scheme else {}),
            "precision": self.precision,
            "output": {"every": "never"},
            "checkpoint": {"at": times[:-1]},
        }
        if model.table:
            rows = [f"{time * self.time:.12g},{rate * self.concentration / self.time!r}" for time, rate in model.table]
            (directory / "doses.csv").write_text("\n".join(["t,rate", *rows]))
            configuration["inputs"] = {"dose": {"file": "doses.csv", "time": "t", "column": "rate"}}
        return configuration

    def error_of(self, found: Fields) -> float:
        """Against the present size. A population counts however low it is, and any other species down to 1e-4 of its
        range."""
        exact, ranges = solve(self.model, self.diffusivity, self.method == "spectral", self.times)
        populations = np.array([own.is_population for own in self.model.species.values()])
        sizes = np.minimum(np.abs(exact).max(axis=2), ranges)
        sizes = np.maximum(sizes, np.where(populations, 0, 1e-4 * ranges[-1]))
        if self.precision == "single":  # which cannot hold a tiny change upon a large value
            sizes = np.maximum(sizes, 0.01 * np.abs(exact).max(axis=2))
        if found[:, populations].min(initial=0) < 0:
            return np.inf
        return float((np.abs(found - exact).max(axis=2) / sizes).max())

    def run(self, program: Path) -> Result:
        with tempfile.TemporaryDirectory() as name:
            run = Run(program, Path(name) / "run", self.configuration(Path(name)))
            try:
                done = subprocess.run(run.command(), capture_output=True, text=True, timeout=PATIENCE_SECONDS)
            except subprocess.TimeoutExpired:
                return Result(np.inf, message=f"no end in {PATIENCE_SECONDS} s")
            if done.returncode != 0:
                return Result(np.inf, message=done.stderr.strip())
            found = []
            for path in sorted((run.directory / "checkpoints").glob("*.h5")):
                with h5py.File(path) as checkpoint:
                    found.append([checkpoint["species"][name][...] for name in self.model.species])
        return Result(
            self.error_of(np.array(found, float) / self.concentration), json.loads(done.stdout)["steps_taken"]
        )
