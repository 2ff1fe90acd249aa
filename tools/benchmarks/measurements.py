"""What an activation map adds to a step of fenton-karma, and what a round trip from Python takes."""

import argparse
import importlib.util
import statistics
import time
from pathlib import Path

from harness import Run, gray_scott, shipped_model


def time_activation_map(points: int, options: argparse.Namespace, scratch: Path) -> None:
    times: list[float] = []
    for fields in (["u"], ["u", "activation"]):
        configuration = shipped_model("fenton-karma")
        configuration["definitions"]["activation"] = "first_time(u > 0.5)"
        configuration["domain"] |= {"points": [points] * 2, "size": [points / 32] * 2}
        configuration["time"]["end"] = 1e9
        configuration |= {"output": {"every": "never", "fields": fields}, "diagnostics": {}}
        run = Run(options.dapple, scratch / f"map-{points}-{len(times)}", configuration)
        times.append(run.median_microseconds(options.seconds, options.repeats))
    print(f"fenton-karma at {points}²: {times[0]:.1f} µs, with a map {times[1]:.1f}, {times[1] / times[0] - 1:+.1%}")


def time_round_trip() -> None:
    import dapple

    simulation = dapple.Simulation(gray_scott([128, 128], "single"))
    simulation.step(200)
    field, seconds = simulation["v"], []
    for trial in range(500):
        started = time.perf_counter()
        simulation["v"] = field
        simulation.parameters["F"] = 0.04 + trial * 1e-6
        simulation.step(10)
        field = simulation["v"]
        seconds.append(time.perf_counter() - started)
    print(f"a field, a parameter, ten steps at 128² and a reading: {1e3 * statistics.median(seconds):.2f} ms")


def report(options: argparse.Namespace, on_gpu: bool, scratch: Path) -> None:
    for points in (256, 1024, 2048) if on_gpu else (256,):
        time_activation_map(points, options, scratch)
    if importlib.util.find_spec("dapple"):
        time_round_trip()
