"""Time per step against a peer, which must reach the same fields.

On an NVIDIA GPU the peer of strang is cuFFT in a CUDA graph, and that of etdrk4 is jitted JAX. On a CPU FFTW
replaces cuFFT.
"""

import argparse
import importlib.util
import shutil
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from harness import ROOT, Run, cahn_hilliard, gray_scott

from benchmarks.models import scaled

CROSS_DIFFUSION = ("keller-segel", "shigesada-kawasaki-teramoto")
WORKS = (*CROSS_DIFFUSION, "cahn-hilliard", "etdrk4", "strang")
GPU_CASES = [
    *("1024", "512x64", "256x256", "1000x1000", "1024x1024", "2048x2048", "4096x4096", "256x256x256", "512x512x512"),
    *(f"{grid}:double" for grid in ("1024x1024", "4096x4096", "256x256x256")),
    *(f"{grid}:no-flux" for grid in ("1024x1024", "256x256x256")),
    *(f"{grid}:etdrk4" for grid in ("256x256", "1024x1024", "4096x4096", "256x256x256")),
    "1024x1024:cahn-hilliard",
    *(f"{grid}:{name}:double" for name in CROSS_DIFFUSION for grid in ("1024x1024", "2048x2048")),
]
CPU_CASES = [
    *(f"{grid}:{word}" for word in ("single", "double", "etdrk4") for grid in ("512x512", "128x128x128")),
    "512x512:cahn-hilliard",
]
COMPARED_STEPS = 100
# Of the root-mean-square difference. Where a spot is about to live or die, rounding grows a thousandfold.
TOLERANCE = {"single": 1e-4, "double": 1e-10}


@dataclass
class Case:
    points: list[int]
    precision: str
    work: str
    boundary: str

    @staticmethod
    def parse(text: str) -> "Case":
        grid, *words = text.split(":")
        if unknown := set(words) - {"single", "double", "periodic", "no-flux", *WORKS}:
            raise SystemExit(f"unknown word '{unknown.pop()}' in {text}")
        return Case(
            [int(count) for count in grid.split("x")],
            "double" if "double" in words else "single",
            next((work for work in WORKS if work in words), "strang"),
            "no-flux" if "no-flux" in words else "periodic",
        )

    def configuration(self) -> dict[str, Any]:
        """A shipped model keeps its spacing, scheme and walls."""
        configuration = (cahn_hilliard if self.work == "cahn-hilliard" else gray_scott)(self.points, self.precision)
        if self.work in CROSS_DIFFUSION:
            model = scaled(self.work, {2: self.points[0]})
            configuration["time"]["dt"] = 0.02
            return configuration | {key: model[key] for key in ("parameters", "species", "domain")}
        configuration["time"]["scheme"] = "strang" if self.work == "strang" else "etdrk4"
        configuration["domain"]["boundary"] = self.boundary
        return configuration


@dataclass
class Timing:
    """In microseconds per step."""

    ours: float
    route: str
    theirs: float | None = None
    difference: float = 0
    agrees: bool = True


def find_peers(on_gpu: bool, scratch: Path) -> dict[str, list[str]]:
    """The command of each work's peer that can run here."""
    peers: dict[str, list[str]] = {}
    program, has_cuda = str(scratch / "peer"), shutil.which("nvidia-smi") is not None
    if has_cuda and not on_gpu:
        raise SystemExit("CUDA has a GPU, but Dapple runs on the CPU; install NVIDIA's OpenCL driver")
    if not on_gpu:
        flags = ["-std=c++20", "-O3", "-march=native", "-fopenmp", "-lfftw3_omp", "-lfftw3f_omp", "-lfftw3", "-lfftw3f"]
        if (
            subprocess.run(["g++", ROOT / "tools/peers/fftw_strang.cpp", *flags, "-o", program], check=False).returncode
            == 0
        ):
            peers["strang"] = [program]
    if has_cuda and (nvcc := shutil.which("nvcc")):
        subprocess.run(
            [nvcc, "-O3", "-arch=native", ROOT / "tools/peers/cufft_strang.cu", "-lcufft", "-o", program], check=True
        )
        peers["strang"] = [program]
    if has_cuda == on_gpu and importlib.util.find_spec("jax"):
        script = [sys.executable, str(ROOT / "tools/peers/jax_etdrk4.py")]
        peers |= {"etdrk4": [*script, "gray-scott"], "cahn-hilliard": [*script, "cahn-hilliard"]}
        for name in CROSS_DIFFUSION:
            peers[name] = [sys.executable, "-B", str(ROOT / "tools/peers/jax_cross_diffusion.py"), name]
    return peers


def measure(case: Case, peer: list[str] | None, options: argparse.Namespace) -> Timing:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        run = Run(options.dapple, scratch / "run", case.configuration())
        run.advance("--max-steps", "0")
        run.fields().tofile(scratch / "initial")
        route = run.advance("--max-steps", str(COMPARED_STEPS))["route"]
        fields = run.fields()
        timing = Timing(run.median_microseconds(options.seconds, options.repeats), route)
        if peer is None or case.boundary != "periodic":
            return timing
        files = [str(scratch / "initial"), str(scratch / "result")]
        arguments = [case.precision, ",".join(map(str, case.points)), *files, str(COMPARED_STEPS), str(options.seconds)]
        timing.theirs = statistics.median(float(line) for line in subprocess.check_output(peer + arguments).split())
        timing.difference = np.sqrt(np.mean((np.fromfile(scratch / "result", fields.dtype) - fields.ravel()) ** 2))
    timing.agrees = bool(timing.difference <= TOLERANCE[case.precision])
    return timing


def report(options: argparse.Namespace, on_gpu: bool, scratch: Path) -> None:
    peers = find_peers(on_gpu, scratch)
    print(
        f"peers found for: {', '.join(peers) or 'nothing; they need nvcc or JAX on a GPU, and libfftw3-dev on a CPU'}"
    )
    print(f"{'case':<46}{'Dapple µs':>11}{'peer µs':>11}{'ratio':>8}{'difference':>12}  route")
    for text in options.cases or (GPU_CASES if on_gpu else CPU_CASES):
        case = Case.parse(text)
        timing = measure(case, peers.get(case.work), options)
        versus = (
            f"{timing.theirs:11.1f}{timing.theirs / timing.ours:8.2f}{timing.difference:12.1e}" if timing.theirs else ""
        )
        print(f"{text:<46}{timing.ours:11.1f}{versus:31}  {timing.route}", flush=True)
        if not timing.agrees:
            raise SystemExit(f"after {COMPARED_STEPS} steps the fields differ too much")
