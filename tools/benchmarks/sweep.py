"""A sweep of 256 members against the same runs one after another, by the clock, from command to exit."""

import argparse
import time
from pathlib import Path

from harness import Run, gray_scott

from benchmarks.steps import Case

MEMBERS = 256
RUN_ALONE = 8


def report(options: argparse.Namespace, on_gpu: bool, scratch: Path) -> None:
    """A case is a grid such as 128x128, or `kinds` for automatic steps and shapes beside a given step in a box."""
    steps = 10_000 if on_gpu else 1000
    for text in options.cases or ["128x128", "kinds"]:
        if text == "kinds":
            time_kinds(options, scratch, 64 if on_gpu else 16, steps)
            continue
        case = Case.parse(text)
        model = gray_scott(case.points, case.precision) | {"time": {"dt": 1, "steps": steps}}
        # Both sides find their kernels in the driver's cache.
        Run(options.dapple, scratch / f"{text}-warm", model).advance("--vary", "seed=0,1", command="sweep")
        Run(options.dapple, scratch / f"{text}-first", model).advance()

        started = time.monotonic()
        sweep = Run(options.dapple, scratch / text, model)
        batch = sweep.advance("--vary", f"seed=1:{MEMBERS}:{MEMBERS}", command="sweep")["largest_batch"]
        together = time.monotonic() - started

        runs = [Run(options.dapple, scratch / f"{text}-{i}", model | {"seed": i + 1}) for i in range(RUN_ALONE)]
        started = time.monotonic()
        for run in runs:
            run.advance()
        apart = (time.monotonic() - started) * MEMBERS / RUN_ALONE
        for run in runs:
            member = Run(options.dapple, sweep.directory / f"members/seed={run.configuration['seed']}", model)
            if member.fields().tobytes() != run.fields().tobytes():
                raise SystemExit(f"{member.directory.name} differs from the same run alone")
        print(f"{MEMBERS} members of {text}, {steps} steps, {batch} to a launch: {together:.1f} s")
        print(
            f"one after another, from the time of {RUN_ALONE}: {apart:.1f} s, or {apart / together:.1f} times as long"
        )


def time_kinds(options: argparse.Namespace, scratch: Path, members: int, end: int) -> None:
    box = gray_scott([128, 128], "single") | {"time": {"dt": 1, "end": end}}
    automatic = {"time": {"end": end}}
    disc = {"domain": box["domain"] | {"shape": "hypot(x - 64, y - 64) < 60", "boundary": "no-flux"}}
    kinds = {"box": box, "automatic": box | automatic, "disc": box | disc, "automatic-disc": box | automatic | disc}
    for name, model in kinds.items():
        Run(options.dapple, scratch / f"{name}-warm", model).advance(
            "--vary", "parameters.F=0.03:0.05:4", command="sweep"
        )
        started = time.monotonic()
        Run(options.dapple, scratch / name, model).advance(
            "--vary", f"parameters.F=0.03:0.05:{members}", command="sweep"
        )
        print(f"{members} members of 128², {name}: {time.monotonic() - started:.2f} s")
