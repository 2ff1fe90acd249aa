"""What tools/bench and tools/soak share: the work that they time, and a way to run Dapple on it."""

import argparse
import csv
import json
import statistics
import subprocess
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import numpy.typing as npt
import yaml

ROOT = Path(__file__).resolve().parent.parent
DIVERGED, STOPPED = 3, 75

Fields = npt.NDArray[Any]


def add_program_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--dapple", type=Path, default=ROOT / "build/dapple", help="the program to run")


def chosen(names: list[str], known: Collection[str]) -> list[str]:
    """The cases that the command line names, or else all."""
    if unknown := [name for name in names if name not in known]:
        raise SystemExit(f"there is no case {unknown[0]}, only {', '.join(known)}")
    return names or list(known)


def shipped_model(name: str) -> dict[str, Any]:
    configuration: dict[str, Any] = yaml.safe_load((ROOT / "configs" / f"{name}.yaml").read_text())
    return configuration


def gray_scott(points: Sequence[int], precision: str) -> dict[str, Any]:
    """A start that keeps a pattern: where v dies out, any two solvers agree."""
    return {
        "parameters": {"Du": 0.2, "Dv": 0.1, "F": 0.04, "k": 0.06},
        "species": {
            "u": {"rate": "Du*lap(u) - u*v^2 + F*(1 - u)", "initial": "1 - rand()/2"},
            "v": {"rate": "Dv*lap(v) + u*v^2 - (F + k)*v", "initial": "rand()/4"},
        },
        "domain": {"size": list(points), "points": list(points)},
        "time": {"dt": 1, "steps": 10**11},
        "precision": precision,
        "output": {"every": "never"},
        "checkpoint": {"every": "never", "keep": 1},
    }


def cahn_hilliard(points: Sequence[int], precision: str) -> dict[str, Any]:
    return gray_scott(points, precision) | {
        "parameters": {},
        "species": {"c": {"rate": "lap(c^3 - c - lap(c))", "initial": "rand() - 0.5"}},
        "time": {"dt": 0.1, "steps": 10**11},
    }


def bratu(side: int) -> dict[str, Any]:
    return {
        "parameters": {"p": 1},
        "species": {"u": {"rate": "lap(u) + p*exp(u)", "fixed": {"x": [0, 0], "y": [0, 0]}}},
        "domain": {"size": [1, 1], "points": [side, side], "boundary": "no-flux"},
        "diagnostics": {"values": {"top": "maximum(u)"}},
    }


def ring(count: int, side: int, boundary: str = "periodic") -> dict[str, Any]:
    """So many species on a square, in single precision. Each competes with the next."""
    configuration = gray_scott([side, side], "single")
    configuration["domain"]["boundary"] = boundary
    configuration["species"] = {
        f"c{i}": {"rate": f"0.2*lap(c{i}) + c{i}*(1 - c{i} - c{(i + 1) % count}/2)/10", "initial": "rand()"}
        for i in range(count)
    }
    return configuration


@dataclass
class Run:
    """One run directory and its configuration."""

    program: Path
    directory: Path
    configuration: dict[str, Any]

    def write(self) -> Path:
        path = self.directory.with_suffix(".yaml")
        path.write_text(json.dumps(self.configuration))
        return path

    def command(self, *options: str, command: str = "run") -> list[str]:
        return [
            str(self.program),
            command,
            str(self.write()),
            "--output",
            str(self.directory),
            "--quiet",
            "--json",
            *options,
        ]

    def advance(self, *options: str, command: str = "run", may_diverge: bool = False) -> dict[str, Any]:
        done = subprocess.run(self.command(*options, command=command), stdout=subprocess.PIPE, check=False)
        if done.returncode not in (0, STOPPED, DIVERGED if may_diverge else 0):
            raise SystemExit(f"dapple exited with {done.returncode}")
        summary: dict[str, Any] = json.loads(done.stdout)
        return summary

    def microseconds_per_step(self, steps: int) -> float:
        summary = self.advance("--max-steps", str(steps))
        return float(1e6 * summary["stepping_seconds"] / summary["steps_taken"])

    def median_microseconds(self, seconds: float, repeats: int, least_steps: int = 20) -> float:
        """Per step, of timings that take about so many seconds each."""
        steps = max(least_steps, int(1e6 * seconds / self.microseconds_per_step(100)))
        return statistics.median(self.microseconds_per_step(steps) for _ in range(repeats))

    def rows(self) -> dict[float, dict[str, float]]:
        """The diagnostics, by time."""
        with (self.directory / "diagnostics.csv").open() as file:
            columns = self.configuration["diagnostics"]["values"]
            return {float(row["time"]): {name: float(row[name]) for name in columns} for row in csv.DictReader(file)}

    def fields(self) -> Fields:
        """The newest checkpoint, as [species][z][y][x]."""
        with h5py.File(max((self.directory / "checkpoints").glob("*.h5"))) as checkpoint:
            return np.stack([checkpoint["species"][name][...] for name in self.configuration["species"]])
