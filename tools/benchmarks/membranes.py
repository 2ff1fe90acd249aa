"""What species on its membrane add to a ball, Turing spots on a sphere, and on a CPU a cell beside PyPI's sme."""

import argparse
import math
import time
from pathlib import Path
from typing import Any

from harness import Run, gray_scott

from benchmarks.shapes import in_a_ball


def time_ball(side: int, options: argparse.Namespace, scratch: Path) -> None:
    """Each species of Gray-Scott binds to the membrane, and diffuses there."""
    bare, coated = (in_a_ball([side] * 3, 1, options.dapple, scratch / name) for name in ("bare", "coated"))
    species = coated.configuration["species"]
    for free in ("u", "v"):
        release = f"0.02*bound_{free} - 0.05*{free}"
        species[free]["influx"] = {"shape": release}
        species[f"bound_{free}"] = {"surface": "shape", "rate": f"0.05*lap(bound_{free}) - ({release})"}
    without, with_them = (run.median_microseconds(options.seconds, options.repeats) for run in (bare, coated))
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
    stage = run.median_microseconds(options.seconds, options.repeats) / 4
    started = time.perf_counter()
    run.advance("--fresh", "--max-steps", "1")
    setup = time.perf_counter() - started
    print(f"sphere of {run.fields()[0].size} vertices: {stage:.0f} µs a stage, {setup:.2f} s for a run of one step")


def report(options: argparse.Namespace, on_gpu: bool, scratch: Path) -> None:
    cases = options.cases or ["ball", "sphere"]
    if "ball" in cases:
        time_ball(256 if on_gpu else 64, options, scratch)
    if "sphere" in cases:
        time_sphere(10**6 if on_gpu else 10**5, options, scratch)
