"""The cost of a gradient, in runs and beside exponax; and a branch with its stability.

Its cases are etdrk2, strang, etdrk4, shape, long and branch.
"""

import argparse
import csv
import importlib.util
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
from harness import ROOT, Run, bratu, gray_scott

CASES = ("etdrk2", "strang", "etdrk4", "shape", "long", "branch")
TIMES = ("run_seconds", "backward_seconds")


def differentiate(run: Run, by: str, *options: str) -> dict[str, Any]:
    command = [str(run.program), "gradient", str(run.write()), "--of", "m", "--by", by, "--json", "--quiet"]
    found: dict[str, Any] = json.loads(subprocess.check_output([*command, *options]))
    return found


def compare_with_exponax(run: Run, side: int, steps: int, ours: float) -> None:
    slopes = differentiate(run, "F,k", "--set", "time.dt=0.1", "--set", "time.steps=100")["gradient"]
    initial = run.directory.with_suffix(".start")
    run.advance("--max-steps", "0")
    run.fields().tofile(initial)
    command = [sys.executable, str(ROOT / "tools/peers/exponax_gradient.py"), str(side), str(steps), str(initial)]
    output = subprocess.check_output(command, env=os.environ | {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"})
    theirs, *their_slopes = map(float, output.split())
    difference = np.abs(np.array([slopes["F"], slopes["k"]]) / their_slopes - 1).max()
    print(f"exponax {theirs:.1f} µs a step, {theirs / ours:.2f} times as long; slopes differ by {difference:.1e}")
    if not difference < 1e-3:
        raise SystemExit("the gradients differ too much")


def time_gradient(program: Path, case: str, side: int, scratch: Path) -> None:
    steps = 100_000 if case == "long" else 400
    model = gray_scott([side, side], "single") | {"diagnostics": {"values": {"m": "mean(v^2)"}}}
    model["time"] = {"dt": 400 / steps, "steps": steps, "tolerance": "none"}
    if case == "shape":
        model["domain"]["shape"] = f"hypot(x - {side / 2}, y - {side / 2}) < {0.49 * side}"
    else:
        model["time"]["scheme"] = "strang" if case == "long" else case
    run = Run(program, scratch / case, model)
    for by in ("F,k",) if case == "long" else ("F,k", "F,k,Du,Dv"):
        found = differentiate(run, by)
        forward, backward = (1e6 * found[key] / steps for key in TIMES)
        whole = forward + backward
        print(
            f"{case:<8}{side}^2, {steps} steps, by {by:<10} run {forward:7.1f} µs a step, with its gradient "
            f"{whole:7.1f}, or {whole / forward:.1f} runs; slope by F {found['gradient']['F']:.6g}",
            flush=True,
        )
        if case != "long":
            longer = differentiate(run, by, "--set", f"time.steps={3 * steps}")
            run_step, back = (1e6 * (longer[key] - found[key]) / (2 * steps) for key in TIMES)
            print(f"  each further step {run_step:.1f} µs, with its gradient {run_step + back:.1f}", flush=True)
        if case == "etdrk2" and by == "F,k" and importlib.util.find_spec("exponax"):
            compare_with_exponax(run, side, steps, whole)


def time_branch(program: Path, side: int, scratch: Path) -> None:
    """The upper branch goes on until the points are used up, or the range is."""
    run = Run(program, scratch / "branch", bratu(side))
    start = time.perf_counter()
    found = run.advance("--vary", "parameters.p=0.5:7", "--points", "100", command="branch")
    seconds = time.perf_counter() - start
    with (run.directory / "branch.csv").open() as file:
        counts = sorted({int(row["unstable"]) for row in csv.DictReader(file)})
    fold = found["special_points"][0]["value"]
    print(f"branch  {side}^2, {found['points']} points in {seconds:.1f} s; fold at {fold:.8f}; unstable {counts}")
    if not abs(fold - 6.808124423) < 20 / side**2:
        raise SystemExit("the fold lies elsewhere")


def report(options: argparse.Namespace, is_gpu: bool, scratch: Path) -> None:
    for case in options.cases or CASES:
        if case not in CASES:
            raise SystemExit(f"unknown case '{case}'; there are {', '.join(CASES)}")
        if case == "branch":
            time_branch(options.dapple, 256 if is_gpu else 32, scratch)
        else:
            time_gradient(options.dapple, case, 1024 if is_gpu else 64, scratch)
