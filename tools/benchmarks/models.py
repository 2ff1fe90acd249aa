"""For each shipped model on a large grid: seconds to its first step, and milliseconds to change dt or a parameter."""

import argparse
import json
import os
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from harness import ROOT, shipped_model


def scaled(name: str, counts: dict[int, int]) -> dict[str, Any]:
    """With the same spacing, and so many points along each axis, by the count of axes."""
    configuration = shipped_model(name)
    domain = configuration["domain"]
    points, size = np.atleast_1d(domain["points"]), np.atleast_1d(domain["size"])
    count = counts.get(len(points), int(points[0]))
    domain["size"] = [f"({length})*{count}/{before}" for length, before in zip(size, points, strict=True)]
    domain["points"] = [count] * len(points)
    configuration.pop("diagnostics", None)  # a probe may now lie outside
    for source in configuration.get("inputs", {}).values():
        source["file"] = str(ROOT / "configs" / source["file"])

    return configuration


def time_setup(program: Path, configuration: dict[str, Any]) -> list[float]:
    with tempfile.NamedTemporaryFile("w", suffix=".yaml") as file:
        json.dump(configuration, file)
        file.flush()
        done = subprocess.run([program.with_name("time_setup"), file.name], stdout=subprocess.PIPE, check=False)
    return [float(word) for word in done.stdout.split()] or [np.nan] * 3


def report(options: argparse.Namespace, _on_gpu: bool, _scratch: Path) -> None:
    names = options.cases or sorted(path.stem for path in (ROOT / "configs").glob("*.yaml"))
    pairs = [(scaled(name, {2: 2048, 3: 256}), scaled(name, {2: 1024, 3: 100})) for name in names]
    with ThreadPoolExecutor(os.cpu_count()) as pool:  # fills the driver's cache of kernels
        list(pool.map(lambda pair: [time_setup(options.dapple, model) for model in pair], pairs))
    print(f"{'model':<30}{'first step, s':>14}{'new dt, ms':>12}{'new parameter, ms':>19}")
    for name, (large, medium) in zip(names, pairs, strict=True):
        first_step, (_, dt, parameter) = time_setup(options.dapple, large)[0], time_setup(options.dapple, medium)
        print(f"{name:<30}{first_step:14.2f}{1e3 * dt:12.1f}{1e3 * parameter:19.1f}", flush=True)
