"""Automatic steps against the best fixed step and scheme of equal accuracy, and what the checks of a step cost."""

import argparse
import csv
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from harness import Fields, Run, gray_scott, shipped_model

REFERENCE_TOLERANCE = 1e-7
SHORTEST_SHARE = 256  # no fixed step is tried below the mean automatic step over this
# Windows of controlled steps have their full length by then, and checks of a given step are rare.
SETTLING_STEPS = 1000
CHECKED_STEPS = [
    f"{grid}:{scheme}"
    for scheme in ("strang", "etdrk4")
    for grid in ("256x256", "1024x1024", "4096x4096", "256x256x256")
]


def energies(run: Run) -> Fields:
    with (run.directory / "diagnostics.csv").open() as file:
        return np.array([float(row["energy"]) for row in csv.DictReader(file)])


@dataclass
class Case:
    """A shipped model, with changes to its domain and its end."""

    model: str
    domain: dict[str, Any] = field(default_factory=dict)
    end: float | None = None
    result: Callable[[Run], Fields] = Run.fields

    def run(self, program: Path, directory: Path, time: dict[str, Any]) -> tuple[dict[str, Any], Fields | None]:
        """Gives no result if the run diverges."""
        configuration = shipped_model(self.model)
        configuration["domain"] |= self.domain
        end, rows = self.end or configuration["time"]["end"], configuration.pop("diagnostics", {})
        if self.result is energies:
            times = sorted({min(round(1.3**n), end) for n in range(60)})
            configuration["diagnostics"] = {"values": rows["values"], "at": times}
        configuration |= {"time": {"end": end} | time, "precision": "double", "output": {"every": "never"}}
        shutil.rmtree(directory, ignore_errors=True)
        run = Run(program, directory, configuration)
        summary = run.advance(may_diverge=True)
        return summary, self.result(run) if "stepping_seconds" in summary else None

    def error(self, found: Fields | None, reference: Fields) -> float:
        """Of each energy as a share of it, or of the last fields as a share of their range."""
        if found is None:
            return np.inf
        return float(np.max(np.abs(found - reference) / (reference if self.result is energies else np.ptp(reference))))


CASES = {
    "pfhub-1b": Case("cahn-hilliard", {"points": [256, 256]}, 10_000, energies),
    "coarsening": Case("allen-cahn", {"points": [1024, 1024], "size": [512, 512]}, 1000, energies),
    "spiral": Case("barkley-spiral", {"points": [256, 256]}, 20),
}


def compare(name: str, program: Path, scratch: Path) -> None:
    case, directory = CASES.get(name, Case(name)), scratch / name
    _, reference = case.run(program, directory, {"tolerance": REFERENCE_TOLERANCE, "scheme": "etdrk4"})
    if reference is None:
        raise SystemExit(f"{name} diverged")
    case.run(program, directory, {})  # builds the kernels of each scheme on its way
    automatic, found = case.run(program, directory, {})
    error, mean_step = case.error(found, reference), automatic["time"] / automatic["steps_taken"]
    longest = automatic["time"] / 2 ** np.floor(np.log2(automatic["steps_taken"] / 4))
    if case.result is energies:  # its rows lie at whole times
        longest = 1
    best = np.inf, "none", np.nan
    for scheme in ("etdrk4", "default"):
        dt, missed = longest, np.inf
        while dt > min(mean_step, longest) / SHORTEST_SHARE:
            time = {"dt": dt, "tolerance": "none"} | ({} if scheme == "default" else {"scheme": scheme})
            fixed, found = case.run(program, directory, time)
            if (fixed_error := case.error(found, reference)) <= error:
                # The step that is just as accurate lies between the last two.
                gain = 2 ** (np.log(error / fixed_error) / np.log(missed / fixed_error))
                best = min(best, (fixed["stepping_seconds"] / gain, scheme, dt * gain))
                break
            if fixed.get("stepping_seconds", 0) > best[0]:
                break
            missed, dt = fixed_error, dt / 2
    seconds, scheme, dt = best
    print(
        f"{name:<22}{error:10.1e}{automatic['steps_taken']:9}{automatic['stepping_seconds']:9.3f}"
        f"{scheme:>8}{dt:10.3g}{seconds:9.3f}{seconds / automatic['stepping_seconds']:10.2f}",
        flush=True,
    )


def cost_of_checks(points: list[int], scheme: str, options: argparse.Namespace, scratch: Path) -> None:
    times: list[float] = []
    # In 3D the pattern dies out, and steps with no limit would reach the end at once.
    for time in ({"dt": 1, "tolerance": "none"}, {"dt": 1}, {"dt": 1, "tolerance": 1e-4}):
        run = Run(options.dapple, scratch / f"checks-{points}-{scheme}-{len(times)}", gray_scott(points, "single"))
        # A run that is far from its end says why, which takes a scan of the whole state.
        run.configuration["time"] = time | {"scheme": scheme, "end": 2 * 10**12 // int(np.prod(points))}
        run.advance("--max-steps", str(SETTLING_STEPS))
        times.append(run.median_microseconds(options.seconds, options.repeats, SETTLING_STEPS))
    unchecked, watched, controlled = times
    print(
        f"{'x'.join(map(str, points)):<14}{scheme:<8}{unchecked:10.1f}{watched:10.1f}{watched / unchecked - 1:8.1%}"
        f"{controlled:12.1f}{controlled / unchecked:8.2f}",
        flush=True,
    )


def report(options: argparse.Namespace, _on_gpu: bool, scratch: Path) -> None:
    """A case is one of CASES, a shipped model, or a grid and a scheme such as 256x256:strang."""
    names = options.cases or [*CASES, *CHECKED_STEPS]
    print(f"{'case':<22}{'error':>10}{'steps':>9}{'seconds':>9}{'fixed':>8}{'dt':>10}{'seconds':>9}{'speed-up':>10}")
    for name in names:
        if ":" not in name:
            compare(name, options.dapple, scratch)
    if any(":" in name for name in names):
        print(f"{'µs a step':<22}{'unchecked':>10}{'watched':>10}{'cost':>8}{'controlled':>12}{'ratio':>8}")
    for name in names:
        if ":" in name:
            grid, scheme = name.split(":")
            cost_of_checks([int(count) for count in grid.split("x")], scheme, options, scratch)
