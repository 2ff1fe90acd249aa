"""Each form of the language against its twin, which is written out by hand in real scalars."""

import argparse
from pathlib import Path
from typing import Any

from harness import Run, gray_scott

Model = dict[str, Any]
GRAINS = range(1, 25)


def with_rates(rates: dict[str, str], **definitions: str) -> Model:
    species = {name: {"rate": rate, "initial": "0.2 + rand()/10"} for name, rate in rates.items()}
    return {"species": species, "definitions": definitions}


def of_kind(kind: str, name: str, rate: str, initial: str) -> Model:
    return {"species": {name: {"kind": kind, "rate": rate, "initial": initial}}}


PAIRS: dict[str, tuple[Model, Model]] = {
    "reactions": (
        with_rates({"A": "lap(A)", "B": "lap(B)/2", "C": "0"}) | {"reactions": {"A + B <-> C": [3, 2], "2 A -> B": 1}},
        with_rates({"A": "lap(A) - bind - 2*A^2", "B": "lap(B)/2 - bind + A^2", "C": "bind"}, bind="3*A*B - 2*C"),
    ),
    "indices": (
        with_rates({"e[i]": "lap(e[i]) + e[i]*(1 + 2*e[i]^2 - 3*S)"}, S="sum(i, e[i]^2)")
        | {"indices": {"i": len(GRAINS)}},
        with_rates(
            {f"e{i}": f"lap(e{i}) + e{i}*(1 + 2*e{i}^2 - 3*S)" for i in GRAINS},
            S=" + ".join(f"e{i}^2" for i in GRAINS),
        ),
    ),
    "complex": (
        of_kind("complex", "A", "A + (1 + 0.5i)*lap(A) - (1 - 0.5i)*abs(A)^2*A", "(1 + 1i)*(0.2 + rand()/10)"),
        with_rates(
            {"a": "a + lap(a) - 0.5*lap(b) - n*(a + 0.5*b)", "b": "b + lap(b) + 0.5*lap(a) - n*(b - 0.5*a)"},
            n="a^2 + b^2",
        ),
    ),
    "vectors": (
        of_kind("vector", "w", "lap(w) - dot(w, grad(w))", "vec(1, 1)*(0.2 + rand()/10)"),
        with_rates({"u": "lap(u) - u*ddx(u) - v*ddy(u)", "v": "lap(v) - u*ddx(v) - v*ddy(v)"}),
    ),
    "tensors": (
        with_rates({"u": "div(dot(0.1*identity() + outer(f, f), grad(u)))"}, f="vec(cos(a), sin(a))", a="sin(k*y)"),
        with_rates(
            {"u": "0.1*lap(u) + ddx(cos(a)*along) + ddy(sin(a)*along)"},
            along="cos(a)*ddx(u) + sin(a)*ddy(u)",
            a="sin(k*y)",
        ),
    ),
    "vardiff, ddt": (
        with_rates({"c": "lap(vardiff(F, c))", "T": "lap(T) + ddt(c)/2"}, F="(c^2 - 1)^2/4 + abs(grad(c))^2/2"),
        with_rates({"c": "flow", "T": "lap(T) + flow/2"}, flow="lap(c^3 - c - lap(c))"),
    ),
}


def report(options: argparse.Namespace, on_gpu: bool, scratch: Path) -> None:
    side = int(options.cases[0]) if options.cases else 1024 if on_gpu else 128
    common = gray_scott([side] * 2, "single") | {
        "parameters": {"k": f"2*pi/{side}"},
        "time": {"dt": 0.01, "steps": 10**11, "tolerance": "none"},
    }
    print(f"µs a step at {side}²\n{'':<14}{'form':>9}{'twin':>9}{'ratio':>7}")
    for number, (name, pair) in enumerate(PAIRS.items()):
        runs = (Run(options.dapple, scratch / f"{number}-{i}", common | model) for i, model in enumerate(pair))
        form, twin = (run.median_microseconds(options.seconds, options.repeats) for run in runs)
        print(f"{name:<14}{form:9.1f}{twin:9.1f}{form / twin:7.2f}", flush=True)
