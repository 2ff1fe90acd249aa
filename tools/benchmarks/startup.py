"""Seconds for a command that takes one step, with the driver's kernel cache empty and full."""

import argparse
import os
import time
from pathlib import Path
from typing import Any

from harness import ROOT, Run, gray_scott, shipped_model

from benchmarks.steps import Case

CASES = ["1024x1024", "128x128x128", "1024x1024:etdrk4", "1021x1021", "32-species", "1000-gaussians", "100-events"]
CASES += ["256-grains", "256-grains-with-mobility"]


def configuration_of(text: str) -> dict[str, Any]:
    """A grid, a shipped model with or without ':stiff', or a count and a kind of thing."""
    name, _, method = text.partition(":")
    if (ROOT / "configs" / f"{name}.yaml").exists():
        configuration = shipped_model(name)
        for source in configuration.get("inputs", {}).values():
            source["file"] = str(ROOT / "configs" / source["file"])
        if method:
            configuration["time"]["reaction"] = method
        return configuration
    count, _, kind = name.partition("-")
    if not kind or method:
        return Case.parse(text).configuration()
    if kind.startswith("grains"):
        configuration = shipped_model("grain-growth") | {"indices": {"i": int(count)}}
        if kind == "grains-with-mobility":
            configuration["species"]["eta[i]"]["rate"] += "*(1 + S/2)"
        return configuration
    configuration, numbers = gray_scott([128, 128], "double"), range(int(count))
    bumps = [f"exp(-((x - {n * 47.3 % 128:.3f})^2 + (y - {n * 29.9 % 128:.3f})^2)/8)/4" for n in numbers]
    if kind == "gaussians":
        configuration["species"]["v"]["initial"] = " + ".join(bumps)
    elif kind == "events":
        configuration["events"] = [{"at": n + 1, "set": {"v": f"v + {bumps[n]}"}} for n in numbers]
    else:
        rate = "lap(s{0}*(1 + s{1}/10)) + s{0}*(1 - s{1})"
        configuration["species"] = {
            f"s{n}": {"rate": rate.format(n, (n + 1) % len(numbers)), "initial": 1} for n in numbers
        }
    return configuration


def report(options: argparse.Namespace, on_gpu: bool, scratch: Path) -> None:
    print(f"{'case':<30}{'cold':>8}{'warm':>8}")
    for text in options.cases or CASES:
        for variable in ("POCL_CACHE_DIR", "CUDA_CACHE_PATH", "XDG_CACHE_HOME"):
            os.environ[variable] = str(scratch / f"{text}-cache")
        seconds = []
        for number in range(2):
            run = Run(options.dapple, scratch / f"{text}-{number}", configuration_of(text))
            started = time.monotonic()
            if run.advance("--max-steps", "1")["gpu"] != on_gpu:
                raise SystemExit(f"{text} took another device")
            seconds.append(time.monotonic() - started)
        print(f"{text:<30}{seconds[0]:8.2f}{seconds[1]:8.2f}", flush=True)
