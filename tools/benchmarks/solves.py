"""Whole runs that solve for a field, each checked against its right value."""

import argparse
import csv
import time
from pathlib import Path
from typing import Any

import numpy as np
from harness import Run
from scipy.ndimage import gaussian_filter


def poisson_in_a_ball(side: int) -> dict[str, Any]:
    return {
        "species": {"phi": {"solve": "lap(phi) = -6", "fixed": {"shape": 0}}},
        "domain": {"size": [2.1] * 3, "origin": [-1.05] * 3, "points": [side] * 3, "shape": "hypot(x, y, z) < 1"},
        "diagnostics": {"values": {"error": "maximum(abs(phi - 1 + x^2 + y^2 + z^2)*(hypot(x, y, z) < 0.98))"}},
    }


def porous_image(side: int, scratch: Path) -> dict[str, Any]:
    """What enters must leave, so the error is the difference of the two."""
    blobs = gaussian_filter(np.random.default_rng(1).standard_normal((side,) * 3, np.float32), 4, mode="wrap")
    np.save(scratch / "pores.npy", (blobs > np.quantile(blobs, 0.6)).astype(np.uint8))
    return {
        "inputs": {"pore": {"file": str(scratch / "pores.npy")}},
        "species": {"c": {"rate": "div(pore*grad(c))", "fixed": {"x": [1, 0]}}},
        "domain": {"size": [side] * 3, "points": [side] * 3, "boundary": "no-flux"},
        "time": {"end": "steady"},
        "precision": "single",
        "diagnostics": {"values": {"error": "abs(1 + influx(c, x_high)/influx(c, x_low))"}},
    }


def report(options: argparse.Namespace, is_gpu: bool, scratch: Path) -> None:
    side = 256 if is_gpu else 64
    quiet = {"output": {"every": "never"}, "checkpoint": {"every": "never"}}
    for name, model, allowed in (
        ("poisson-in-a-ball", poisson_in_a_ball(side), 10 / side**2),
        ("porous-image", porous_image(side, scratch), 1e-3),
    ):
        run = Run(options.dapple, scratch / name, model | quiet)
        run.advance()  # the driver keeps the kernels
        start = time.perf_counter()
        stepping = run.advance("--fresh")["stepping_seconds"]
        seconds = time.perf_counter() - start
        with (run.directory / "diagnostics.csv").open() as file:
            error = float(list(csv.DictReader(file))[-1]["error"])
        if not error <= allowed:
            raise SystemExit(f"{name} errs by {error:.1e}, and may by {allowed:.1e}")
        print(f"{name:<20}{side}^3 {seconds:6.2f} s in all, {stepping:5.2f} s in steps, error {error:.1e}", flush=True)
