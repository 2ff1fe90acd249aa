"""Frames and checkpoints beside a plain write and sync of as many bytes, and what each kind of row costs."""

import argparse
import os
import shutil
import time
from pathlib import Path
from typing import Any

from harness import Run, gray_scott

FILES: dict[str, dict[str, Any]] = {
    "frames": {"output": {"every": "1 step"}},
    "checkpoints": {"checkpoint": {"every": "1 step", "keep": 9}},
}
ROWS: dict[str, dict[str, Any]] = {
    "plain": {"values": {"a": "mean(u)", "b": "maximum(v)"}},
    "at": {"values": {"a": "at(u, 3.3, 4.4)"}},
    "regions": {"values": {"a": "regions(v > 0.2)"}},
    "tips": {"tips": ["u - 0.9", "v - 0.3"]},
    "spectrum": {"spectrum": ["u"]},
}


def time_run(program: Path, directory: Path, configuration: dict[str, Any], repeats: int) -> tuple[float, float, int]:
    """The least seconds of the whole command and of its steps, and the bytes that it writes."""
    times = []
    for _ in range(repeats):
        started = time.monotonic()
        summary = Run(program, directory, configuration).advance()
        times.append((time.monotonic() - started, summary["stepping_seconds"]))
        size = sum(path.stat().st_size for path in directory.rglob("*"))
        shutil.rmtree(directory)
    return min(own[0] for own in times), min(own[1] for own in times), size


def plain_write(path: Path, size: int) -> float:
    block, started = os.urandom(1 << 22), time.monotonic()
    with path.open("wb", buffering=0) as file:
        for _ in range(size // len(block)):
            file.write(block)
        os.fsync(file.fileno())
    seconds = time.monotonic() - started
    path.unlink()
    return seconds


def time_files(side: int, options: argparse.Namespace, scratch: Path) -> None:
    model = gray_scott([side, side], "single") | {"time": {"dt": 1, "steps": 8}}
    bare, _, bare_size = time_run(options.dapple, scratch / "files", model, 2)
    for name, changes in FILES.items():
        seconds, _, size = time_run(options.dapple, scratch / "files", model | changes, 1)
        share = plain_write(scratch / "plain", size - bare_size) / (seconds - bare)
        print(
            f"{name} at {side}²: {(size - bare_size) / 1e9:.2f} GB in {seconds - bare:.2f} s, {share:.0%} of the disk"
        )


def time_rows(side: int, steps: int, options: argparse.Namespace, scratch: Path) -> None:
    model = gray_scott([side, side], "single") | {"time": {"dt": 1, "steps": steps}}
    bare = time_run(options.dapple, scratch / "rows", model, 2)[1]
    print(f"a step at {side}²: {1e6 * bare / steps:.1f} µs")
    for name, diagnostics in ROWS.items():
        rows = {"diagnostics": diagnostics | {"every": "10 steps"}}
        seconds = time_run(options.dapple, scratch / "rows", model | rows, 2)[1]
        print(f"a row, {name}: {1e6 * (seconds - bare) / (steps / 10):.0f} µs")


def report(options: argparse.Namespace, on_gpu: bool, scratch: Path) -> None:
    time_files(4096 if on_gpu else 2048, options, scratch)
    time_rows(1024, 10_000 if on_gpu else 300, options, scratch)
