"""NIST's PFHub benchmarks as they are specified: the figures of the validation page. It takes cases such as 1b."""

import argparse
from pathlib import Path
from typing import Any

from harness import Run, chosen, shipped_model

Model = dict[str, Any]


def with_rows(model: Model, times: list[float], **columns: str) -> Model:
    """In double precision, with automatic steps, and with no output but these rows."""
    return model | {
        "time": {"end": times[-1]},
        "precision": "double",
        "diagnostics": {"at": times, "values": columns or {"energy": model["diagnostics"]["values"]["energy"]}},
        "output": {"every": "never"},
        "checkpoint": {"every": "never"},
    }


def on_grid(name: str, *points: int, **domain: Any) -> Model:
    model = shipped_model(name)
    model["domain"] |= {"points": points, **domain}
    return model


def dendrite() -> Model:
    model = on_grid("dendrite", 1200, 1200, size=[960, 960])
    return with_rows(model, [100, 1500], solid="mean(1 + phi)/2", tip="maximum(x*(phi > 0))")


def precipitate() -> Model:
    """The mean strain follows the misfit, so that a periodic box is free of stress as the specified one is."""
    model = on_grid("elastic-precipitate", 400, 400, size=[400, 400], origin=[-200, -200])
    model["parameters"] |= {"radius": 20, "matrix": 0.0065, "swelling": "pi*radius^2/400^2"}
    model["definitions"]["e"] += " + misfit*swelling*identity()"
    return with_rows(model, [1, 1e6], energy="integral(F)", elastic="integral(elastic)")


PROBLEMS: dict[str, Model] = {
    "1a": with_rows(on_grid("cahn-hilliard", 256, 256, boundary="periodic"), [20, 100, 1000]),
    "1b": with_rows(on_grid("cahn-hilliard", 256, 256), [20, 100, 1000]),
    "1c": with_rows(on_grid("cahn-hilliard-t-shape", 200, 240), [20, 100, 300]),
    "2a": with_rows(on_grid("ostwald-ripening", 256, 256), [1, 10, 100]),
    "3a": dendrite(),
    "4a": precipitate(),
    "6a": with_rows(on_grid("cahn-hilliard-poisson", 200, 200), [3.19, 100, 400]),
}


def report(options: argparse.Namespace, _on_gpu: bool, scratch: Path) -> None:
    for name in chosen(options.cases, PROBLEMS):
        run = Run(options.dapple, scratch / name, PROBLEMS[name])
        summary = run.advance()
        print(f"{name}: {summary['steps_taken']} steps in {summary['stepping_seconds']:.1f} s")
        for time, row in run.rows().items():
            print(f"  t = {time:<8g}", *(f"{column} {value:<10.5g}" for column, value in row.items()), flush=True)
