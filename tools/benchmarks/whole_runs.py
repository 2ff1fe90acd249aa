"""Whole commands under default settings, beside exponax and py-pde's JAX back end at the same accuracy."""

import argparse
import importlib.util
import json
import math
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
from harness import ROOT, Run, cahn_hilliard, gray_scott

PEERS = {"exponax": "exponax", "py-pde": "pde"}
AS_ACCURATE = 1.1


def model_of(name: str, side: int) -> dict[str, Any]:
    """With a spacing of 1. The start is smooth, so that a finer grid poses the same problem, and has no symmetry."""
    model = (gray_scott if name == "gray-scott" else cahn_hilliard)([side] * 2, "double")
    shift = f"3*sin(2*pi*(x + 2*y)/{side}) + cos(2*pi*x/{side})"
    if name == "gray-scott":
        seeds = f"exp(2*(cos(pi*x/32 + ({shift})/4) + cos(pi*y/32) - 2))"
        model["species"]["u"]["initial"], model["species"]["v"]["initial"] = f"1 - {seeds}/2", f"0.4*{seeds}"
    else:
        model["species"]["c"]["initial"] = f"0.1*cos(3*pi*x/16 + {shift})*cos(pi*y/8) + 0.05*sin(pi*(x + 3*y)/16)"
    end = 2000 if name == "gray-scott" else 200
    return {key: model[key] for key in ("parameters", "species", "domain")} | {"time": {"end": end}}


def show(program: str, settings: str, error: float, stepping_seconds: float, seconds: float) -> None:
    print(f"  {program:<9}{settings:<22}{error:9.1e}{stepping_seconds:10.2f}{seconds:10.2f}", flush=True)


def compare(name: str, side: int, options: argparse.Namespace, scratch: Path) -> None:
    model = model_of(name, side)
    finer = Run(options.dapple, scratch / f"{name}-{side}-finer", model | {"output": {"every": "never"}})
    finer.configuration["domain"] = model["domain"] | {"points": [2 * side] * 2}
    finer.configuration["time"] = model["time"] | {"tolerance": 1e-7, "scheme": "etdrk4"}
    finer.advance()
    reference = finer.fields()[..., ::2, ::2].reshape(-1, side, side)

    run = Run(options.dapple, scratch / f"{name}-{side}", model)
    run.advance("--max-steps", "0")
    np.savez(scratch / "fields.npz", initial=run.fields().reshape(reference.shape), reference=reference)
    run.advance()  # fills the driver's cache of kernels
    shutil.rmtree(run.directory)
    started = time.monotonic()
    summary = run.advance()
    seconds = time.monotonic() - started
    error = math.sqrt(np.mean((run.fields().reshape(reference.shape) - reference) ** 2)) / np.ptp(reference)
    print(f"{name} at {side}²")
    show("Dapple", f"{summary['steps_taken']} steps", error, summary["stepping_seconds"], seconds)

    for peer, module in PEERS.items():
        if not importlib.util.find_spec(module):
            print(f"  {peer} is not installed")
            continue
        words = peer, name, 1, model["time"]["end"], AS_ACCURATE * error, 10 * options.seconds, scratch / "fields.npz"
        found = json.loads(
            subprocess.check_output([sys.executable, ROOT / "tools/peers/whole_run.py", *map(str, words)])
        )
        show(peer, *(found[key] for key in ("settings", "error", "stepping_seconds", "seconds")))


def report(options: argparse.Namespace, on_gpu: bool, scratch: Path) -> None:
    """A case is a model and a side, a multiple of 64. A peer's run may take ten times --seconds."""
    cases = ["gray-scott:256", "gray-scott:1024", "cahn-hilliard:512"] if on_gpu else ["gray-scott:128"]
    print(f"{'':<33}{'error':>9}{'steps, s':>10}{'whole, s':>10}")
    for case in options.cases or cases:
        name, side = case.split(":")
        compare(name, int(side), options, scratch)
