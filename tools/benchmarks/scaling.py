"""Strong scaling: measured on the cards that are there, and for more of them modelled from one."""

import argparse
import json
import subprocess
from pathlib import Path
from typing import Any

from harness import Run, gray_scott

from benchmarks.steps import Case

GPU_CASES = ["1024x1024x1024", "512x512x512:etdrk4", "1024x1024x1024:finite-volume", "1024x1024x1024:halo"]
CPU_CASES = ["1024x1024", "1024x1024:halo"]
COUNTS = (2, 4, 8)


def configurations(text: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """For one card at its best, and for several."""
    case = Case.parse(text.removesuffix(":halo").removesuffix(":finite-volume"))
    alone = gray_scott(case.points, case.precision)
    if text.endswith(":finite-volume"):
        alone["domain"]["method"] = "finite-volume"
    else:
        alone["time"]["scheme"] = case.work
    return alone, alone | ({"decomposition": "halo"} if text.endswith(":halo") else {})


def time_subdomain(run: Run, count: int, seconds: float) -> float:
    return float(
        subprocess.check_output([run.program.with_name("time_subdomain"), run.write(), str(count), str(seconds)])
    )


def report(options: argparse.Namespace, on_gpu: bool, scratch: Path) -> None:
    listed = json.loads(subprocess.check_output([options.dapple, "devices", "--json"]))
    cards = [str(device["index"]) for device in listed if device["kind"] == "GPU"]
    print(f"{'case':<32}{'devices':>7}{'µs':>12}{'efficiency':>12}  source")
    for text in options.cases or (GPU_CASES if on_gpu else CPU_CASES):
        whole, divided = configurations(text)
        alone = time_subdomain(Run(options.dapple, scratch / text, whole), 1, options.seconds)
        print(f"{text:<32}{1:7}{alone:12.1f}{1:12.0%}  measured", flush=True)
        for count in COUNTS:
            run = Run(options.dapple, scratch / f"{text}-{count}", divided)
            if count <= len(cards):
                run.configuration = divided | {"devices": cards[:count]}
                time, source = run.median_microseconds(options.seconds, 1), "measured"
            else:
                time, source = time_subdomain(run, count, options.seconds), "model"
            print(f"{'':32}{count:7}{time:12.1f}{alone / count / time:12.0%}  {source}", flush=True)
