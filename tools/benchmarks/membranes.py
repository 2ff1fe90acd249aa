"""What species on its membrane add to a ball, Turing spots on a sphere, and on a CPU a cell beside PyPI's sme."""

import argparse
import csv
import importlib.util
import math
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
from harness import ROOT, Run, gray_scott
from scipy.linalg import expm

from benchmarks.shapes import in_a_ball


def time_run(run: Run, steps: int, options: argparse.Namespace) -> tuple[float, float]:
    """The medians of the microseconds for a step, and of the seconds that a run takes besides its steps."""
    timings = []
    for _ in range(options.repeats):
        started = time.perf_counter()
        each = run.microseconds_per_step(steps)
        timings.append((each, time.perf_counter() - started - 1e-6 * each * steps))
    step, besides = np.median(timings, axis=0)
    return step, besides


def time_ball(side: int, options: argparse.Namespace, scratch: Path) -> None:
    """Each species of Gray-Scott binds to the membrane, and diffuses there."""
    bare, coated = (in_a_ball([side] * 3, 1, options.dapple, scratch / name) for name in ("bare", "coated"))
    species = coated.configuration["species"]
    for free in ("u", "v"):
        release = f"0.02*bound_{free} - 0.05*{free}"
        species[free]["influx"] = {"shape": release}
        species[f"bound_{free}"] = {"surface": "shape", "rate": f"0.05*lap(bound_{free}) - ({release})"}
    without, with_them = (time_run(run, 400, options)[0] for run in (bare, coated))
    print(f"ball at {side}³: {without:.0f} µs, with its membrane {with_them:.0f}, ratio {with_them / without:.2f}")


def spots_on_a_sphere(vertices: int) -> dict[str, Any]:
    """A surface net has 1.5 vertices for each square spacing. The step is so short that rk4 takes it in four stages."""
    radius = math.sqrt(vertices / (6 * math.pi))
    side = 2 * math.ceil(radius) + 4
    return gray_scott([side] * 3, "single") | {
        "parameters": {},
        "species": {
            "u": {"surface": "shape", "rate": "lap(u) + 0.1 - u + u^2*v", "initial": "1 + 0.01*randn()"},
            "v": {"surface": "shape", "rate": "20*lap(v) + 0.9 - u^2*v", "initial": 0.9},
        },
        "domain": {
            "size": [side] * 3,
            "origin": [-side / 2] * 3,
            "points": [side] * 3,
            "shape": f"hypot(x, y, z) < {radius}",
        },
        "time": {"dt": 0.005, "steps": 10**11, "scheme": "rk4"},
    }


def time_sphere(vertices: int, options: argparse.Namespace, scratch: Path) -> None:
    run = Run(options.dapple, scratch / "sphere", spots_on_a_sphere(vertices))
    step, besides = time_run(run, 2000, options)
    print(f"sphere of {run.fields()[0].size} vertices: {step / 4:.0f} µs a stage, {besides:.2f} s to set up and exit")


def leaking_nucleus(side: int) -> dict[str, Any]:
    """As tools/peers/spatial_model_editor.py has it."""
    return {
        "definitions": {"r": "hypot(x, y)"},
        "species": {
            "n": {"compartment": "nucleus", "rate": "20*lap(n)", "initial": 1, "influx": {"nucleus": "c - n"}},
            "c": {"compartment": "cytosol", "rate": "20*lap(c)", "influx": {"nucleus": "n - c"}},
        },
        "domain": {
            "size": [21, 21],
            "origin": [-10.5, -10.5],
            "points": [side, side],
            "shape": "r < 10",
            "compartments": {"nucleus": "r < 4", "cytosol": "r >= 4"},
        },
        "time": {"end": 2},
        "output": {"every": "never"},
        "diagnostics": {"values": {"left": "mean(n)"}},
    }


def left_in_the_nucleus(rings: int = 500) -> float:
    """From a matrix exponential in the radius."""
    width, inner = 10 / rings, rings * 4 // 10
    faces, areas = width * np.arange(1, rings), width**2 * (np.arange(rings) + 0.5)
    conductances = faces / (width / 20 + (np.arange(1, rings) == inner))
    differences = np.diff(np.eye(rings), axis=0)
    rates = -(differences.T * conductances) @ differences / areas[:, None]
    return float(np.average((expm(2 * rates) @ (np.arange(rings) < inner))[:inner], weights=areas[:inner]))


def compare_cell(options: argparse.Namespace, scratch: Path) -> None:
    """In processor time: Dapple's whole process, but only the peer's call that simulates."""
    right = left_in_the_nucleus()

    def show(solver: str, side: int, seconds: float, left: float) -> None:
        print(f"cell by {solver:<12}{side:4}²: {seconds:6.2f} s, error {abs(left / right - 1):.1e}", flush=True)

    for side in (24, 50, 100):
        run = Run(options.dapple, scratch / f"cell-{side}", leaking_nucleus(side))
        run.advance()  # the driver keeps the kernels
        before = sum(os.times()[2:4])
        run.advance("--fresh")
        seconds = sum(os.times()[2:4]) - before
        with (run.directory / "diagnostics.csv").open() as file:
            show("Dapple", side, seconds, float(list(csv.DictReader(file))[-1]["left"]))
    if not importlib.util.find_spec("sme"):
        return
    for solver, side, outline in (("Pixel", 100, 0), ("Pixel", 200, 0), ("DUNE", 200, 24), ("DUNE", 400, 48)):
        words = [sys.executable, ROOT / "tools/peers/spatial_model_editor.py", solver, side, outline]
        show(f"sme's {solver}", side, *map(float, subprocess.check_output(list(map(str, words))).split()[-2:]))


def report(options: argparse.Namespace, on_gpu: bool, scratch: Path) -> None:
    cases = options.cases or ["ball", "sphere", *([] if on_gpu else ["cell"])]
    if "ball" in cases:
        time_ball(256 if on_gpu else 64, options, scratch)
    if "sphere" in cases:
        time_sphere(10**6 if on_gpu else 10**5, options, scratch)
    if "cell" in cases:
        compare_cell(options, scratch)
