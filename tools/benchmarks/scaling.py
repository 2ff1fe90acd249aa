"""Strong scaling: measured on the cards that are there, and for more of them modelled from one."""

import argparse
import json
import subprocess
from pathlib import Path

from harness import Run, gray_scott

from benchmarks.steps import Case

GPU_CASES = ["16384x16384", "1024x1024x1024"]
CPU_CASES = ["1024x1024"]
COUNTS = (2, 4, 8)


DECOMPOSITIONS: dict[str, dict[str, str | int]] = {
    "halo": {"decomposition": "halo"},
    "halo, width 8": {"decomposition": "halo", "halo_width": 8},
    "transpose": {"decomposition": "transpose"},
}


def report(options: argparse.Namespace, on_gpu: bool, scratch: Path) -> None:
    listed = json.loads(subprocess.check_output([options.dapple, "devices", "--json"]))
    cards = [str(device["index"]) for device in listed if device["kind"] == "GPU"]
    print(f"{'case':<20}{'decomposition':<15}{'devices':>7}{'µs':>12}{'efficiency':>12}  source")
    for text in options.cases or (GPU_CASES if on_gpu else CPU_CASES):
        case = Case.parse(text)
        run = Run(options.dapple, scratch / text, gray_scott(case.points, case.precision))

        def from_one_slab(count: int, run: Run = run) -> float:
            command = [options.dapple.with_name("time_subdomain"), run.write(), str(count), str(options.seconds)]
            return float(subprocess.check_output(command))

        alone = from_one_slab(1)
        print(f"{text:<20}{'':15}{1:7}{alone:12.1f}{1:12.0%}  measured", flush=True)
        for decomposition, settings in DECOMPOSITIONS.items():
            run.configuration = gray_scott(case.points, case.precision) | settings
            for count in COUNTS:
                if count <= len(cards):
                    spread = Run(
                        run.program, scratch / f"{text}-{decomposition}", run.configuration | {"devices": cards[:count]}
                    )
                    time, source = spread.median_microseconds(options.seconds, 1), "measured"
                else:
                    time, source = from_one_slab(count), "model"
                print(
                    f"{'':20}{decomposition:<15}{count:7}{time:12.1f}{alone / count / time:12.0%}  {source}", flush=True
                )
