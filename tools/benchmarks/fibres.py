"""A step of the shipped ventricle on a fine grid, with its fibres and with the same greatest diffusivity all round."""

import argparse
import copy
from pathlib import Path
from typing import Any

from harness import Run, shipped_model


def ventricles(side: int) -> dict[str, dict[str, Any]]:
    fibres = shipped_model("ventricle")
    fibres["domain"]["points"] = [side, side, side * 11 // 12]
    # D dt / h² is 0.3, as is usual for tissue.
    fibres["time"] = {"dt": 0.3 * (36 / side) ** 2 / 12, "steps": 10**9, "tolerance": "none"}
    fibres |= {"output": {"every": "never"}, "diagnostics": {}}
    isotropic = copy.deepcopy(fibres)
    isotropic["definitions"]["D"] = "D_along*identity()"
    return {"isotropic": isotropic, "fibres": fibres}


def report(options: argparse.Namespace, on_gpu: bool, scratch: Path) -> None:
    side = int(options.cases[0]) if options.cases else 192 if on_gpu else 48
    isotropic, fibres = (
        Run(options.dapple, scratch / name, model).median_microseconds(options.seconds, options.repeats)
        for name, model in ventricles(side).items()
    )
    print(
        f"µs a step at side {side}: {fibres:.0f} with fibres, {isotropic:.0f} without, ratio {fibres / isotropic:.2f}"
    )
