"""Gray-Scott in a disc and a ball against explicit peers, and an invasion against the spectral step."""

import argparse
import importlib.util
import math
import shutil
import statistics
import subprocess
import sys
from pathlib import Path

import numpy as np
from harness import ROOT, Fields, Run, gray_scott

COMPARED_STEPS = 10
RADIUS = 0.49  # of the box's side


def in_a_ball(points: list[int], spacing: float, program: Path, directory: Path) -> Run:
    side, axes = points[0] * spacing, "xyz"[: len(points)]
    configuration = gray_scott(points, "single")
    configuration["domain"] |= {
        "size": [side] * len(points),
        "origin": [-side / 2] * len(points),
        "boundary": "no-flux",
        "shape": f"hypot({', '.join(axes)}) < {RADIUS * side}",
    }
    waves = "*".join(f"cos({axis}/3)" for axis in axes)
    configuration["species"]["u"]["initial"] = f"0.5 - 0.2*{waves}"
    configuration["species"]["v"]["initial"] = f"0.25 + 0.15*{waves}"
    return Run(program, directory, configuration)


def compare(points: list[int], stiffness: float, options: argparse.Namespace, peer: Path) -> None:
    """The peer takes the fewest substeps that are as accurate in time, away from the edge, where it has stairs."""
    spacing, scratch = math.sqrt(0.2 / stiffness), peer.parent
    run = in_a_ball(points, spacing, options.dapple, scratch / f"ball-{len(points)}-{stiffness}")
    radius = np.sqrt(sum(axis**2 for axis in np.ix_(*((np.arange(n) + 0.5) / n - 0.5 for n in points))))
    (radius < RADIUS).tofile(scratch / "mask")
    run.advance("--max-steps", "0")
    run.fields().tofile(scratch / "initial")
    run.advance("--max-steps", str(COMPARED_STEPS))
    ours = run.fields()

    def run_peer(method: str, substeps: int, seconds: float) -> tuple[Fields, float]:
        files = [scratch / name for name in ("mask", "initial", "result")]
        words = [peer, method, substeps, spacing, ",".join(map(str, points)), *files, COMPARED_STEPS, seconds]
        timings = subprocess.check_output(list(map(str, words))).split()
        return np.fromfile(files[2], np.float32).reshape(ours.shape), statistics.median(map(float, timings))

    stable = math.ceil(2.05 * len(points) * stiffness)
    reference = run_peer("heun", max(stable, 32), 0)[0]

    def error(fields: Fields) -> float:
        return float(np.sqrt(np.mean((fields - reference)[:, radius < RADIUS / 3] ** 2)))

    time = run.median_microseconds(options.seconds, options.repeats)
    line = f"{'x'.join(map(str, points)):<13}{stiffness:8}{error(ours):9.1e}{time:9.0f}"
    for method, order in (("heun", 2), ("euler", 1)):
        substeps = stable
        while True:
            fields, theirs = run_peer(method, substeps, options.seconds)
            if error(fields) <= 1.1 * error(ours):
                break
            substeps = math.ceil(substeps * (error(fields) / error(ours)) ** (1 / order))
        line += f"{substeps:7}{theirs:9.0f}{theirs / time:7.2f}"
    print(line, flush=True)


def time_invasion(points: list[int], options: argparse.Namespace, scratch: Path) -> None:
    """A cutoff keeps the spectral method."""
    times: list[float] = []
    for cutoff in ({}, {"cutoff": 1e-5}):
        configuration = gray_scott(points, "single") | {
            "species": {"u": {"rate": "lap(u) + u*(1 - u)", "initial": "exp(-(x^2 + y^2)/4)"} | cutoff},
            "domain": {"size": [count / 2 for count in points], "points": points, "boundary": "no-flux"},
            "time": {"dt": 0.05, "steps": 10**11},
        }
        run = Run(options.dapple, scratch / f"invasion-{points[0]}-{len(times)}", configuration)
        times.append(run.median_microseconds(options.seconds, options.repeats))
    print(f"invasion at {points}: {times[0]:.1f} µs, spectral {times[1]:.1f}, ratio {times[0] / times[1]:.2f}")


def report(options: argparse.Namespace, on_gpu: bool, scratch: Path) -> None:
    """A case is a value of D dt / h², and leaves out the invasions."""
    if on_gpu and (nvcc := shutil.which("nvcc")):
        peer = scratch / "peer"
        subprocess.run([nvcc, "-O3", "-arch=native", ROOT / "tools/peers/masked_stencil.cu", "-o", peer], check=True)
        peers = "".join(f"{method:>7}{'µs':>9}{'ratio':>7}" for method in ("Heun", "Euler"))
        print(f"{'grid':<13}{'D dt/h²':>8}{'error':>9}{'µs':>9}{peers}")
        for points in ([4096] * 2, [256] * 3):
            for stiffness in map(float, options.cases or (0.2, 16)):
                compare(points, stiffness, options, peer)
    if not on_gpu and importlib.util.find_spec("pde"):
        theirs = float(subprocess.check_output([sys.executable, ROOT / "tools/peers/py_pde.py", "512", "500"]))
        for precision in ("single", "double"):
            run = in_a_ball([512] * 2, 1, options.dapple, scratch / precision)
            run.configuration["precision"] = precision
            ours = run.median_microseconds(options.seconds, options.repeats)
            print(f"disc at 512², {precision}: {ours:.0f} µs, py-pde {theirs:.0f}, ratio {theirs / ours:.2f}")
    for count in () if options.cases else (1024, 4096) if on_gpu else (512,):
        time_invasion([count] * 2, options, scratch)
