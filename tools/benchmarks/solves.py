"""Solved fields and stiff problems, each checked against its right value or a peer's. It takes the names of cases."""

import argparse
import itertools
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from harness import Fields, Run, chosen
from scipy.ndimage import gaussian_filter

from benchmarks import niederer, pfhub, scipy_solves

Model = dict[str, Any]
QUIET = {"output": {"every": "never"}, "checkpoint": {"every": "never"}}


@dataclass
class Bench:
    program: Path
    on_gpu: bool
    directory: Path

    def time_command(self, model: Model) -> tuple[Run, float]:
        """The run, and its seconds in steps. The driver has the kernels from a first, short run."""
        run = Run(self.program, self.directory, model | QUIET)
        run.advance("--fresh", "--max-steps", "1")
        summary, seconds = timed(lambda: run.advance("--fresh"))
        stepping = summary["stepping_seconds"]
        print(f"  {seconds:.2f} s in all, and {stepping:.2f} s in {summary['steps_taken']} steps", flush=True)
        return run, stepping


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def check(what: str, found: float, right: float, allowed: float) -> None:
    print(f"  {what} is {found:.6g}, for {right:.6g}", flush=True)
    if not abs(found - right) <= allowed:
        raise SystemExit(f"{what} may be off by only {allowed:.1e}")


def last_row(run: Run) -> dict[str, float]:
    return list(run.rows().values())[-1]


def poisson_in_a_ball(bench: Bench) -> None:
    side = 256 if bench.on_gpu else 64
    model = {
        "species": {"phi": {"solve": "lap(phi) = -6", "fixed": {"shape": 0}}},
        "domain": {"size": [2.1] * 3, "origin": [-1.05] * 3, "points": [side] * 3, "shape": "hypot(x, y, z) < 1"},
        "diagnostics": {"values": {"error": "maximum(abs(phi - 1 + x^2 + y^2 + z^2)*(hypot(x, y, z) < 0.98))"}},
    }
    check(f"the error at {side}^3", last_row(bench.time_command(model)[0])["error"], 0, 10 / side**2)


def coarsening(model: Model, energies: dict[float, float], bench: Bench) -> None:
    rows = bench.time_command(pfhub.with_rows(model, list(energies)))[0].rows()
    for moment, right in energies.items():
        check(f"the energy at t = {moment:g}", rows[moment]["energy"], right, 0.01 * right)


def bidomain(bench: Bench) -> None:
    """The monodomain has the harmonic means of these conductivities, so the two agree for waves along an axis."""
    per_mm, dt = niederer.OURS if bench.on_gpu else (2, 0.05)
    model = niederer.slab("double", per_mm, dt, [(1, 0, 0), (1, 1, 1)])
    single, single_seconds = bench.time_command(model)
    activations = last_row(single)

    def flow(field: str, along: float, across: float) -> str:
        """From S/m, with 140 mm² of membrane in each mm³, at 0.01 µF/mm²."""
        return f"({along}*ddx(ddx({field})) + {across}*(ddy(ddy({field})) + ddz(ddz({field}))))/1.4"

    inside, outside = flow("V + phi_e", 0.17, 0.019), flow("phi_e", 0.62, 0.24)
    rate = model["species"]["V"]["rate"]
    model["species"]["V"]["rate"] = inside + rate[rate.index(" - (I_Na") :]
    model["species"]["phi_e"] = {"solve": f"{inside} + {outside} = 0"}
    double, double_seconds = bench.time_command(model)
    print(f"  the bidomain's steps take {double_seconds / single_seconds:.1f} times the monodomain's")
    for (name, right), place in zip(activations.items(), ("the fibres' end", "the far corner"), strict=True):
        check(f"the activation of {place}", last_row(double)[name], right, 0.05 * right)


def race(bench: Bench, model: Model, peer_name: str, peer: Callable[[], float], allowed: float) -> None:
    """From a model to its one diagnostic, in this process. Each side is timed on its second call."""
    import dapple

    directories = (bench.directory.with_suffix(f".{number}") for number in itertools.count())

    def ours() -> float:
        if model["time"]["end"] == "steady":
            dapple.run(model | QUIET, directory := next(directories), progress=False)
            return float(dapple.diagnostics(directory)["result"].iloc[-1])
        simulation = dapple.Simulation(model, progress=False)
        simulation.advance_to(model["time"]["end"])
        return float(simulation.diagnostics["result"])

    (found, seconds), (right, peer_seconds) = ([timed(side) for _ in range(2)][-1] for side in (ours, peer))
    print(f"  {seconds:.3f} s, and {peer_seconds:.3f} s for {peer_name}: a ratio of {peer_seconds / seconds:.2f}")
    check("the result", found, right, allowed * right)


def diffusivity_by_taufactor(pores: Fields) -> float:
    import taufactor

    solver = taufactor.Solver(pores)
    solver.solve(verbose=False)
    return float(solver.D_eff[0])


def tortuosity(bench: Bench) -> None:
    side = 256 if bench.on_gpu else 64
    blobs = gaussian_filter(np.random.default_rng(1).standard_normal((side,) * 3, np.float32), 4, mode="wrap")
    pores = (blobs > np.quantile(blobs, 0.6)).astype(np.uint8)
    model = {
        "inputs": {"pore": pores},
        "species": {"c": {"rate": "div(pore*grad(c))", "fixed": {"x": [1, 0]}}},
        "domain": {"size": [side] * 3, "points": [side] * 3, "boundary": "no-flux"},
        "time": {"end": "steady"},
        "precision": "single",
        "diagnostics": {"values": {"result": f"influx(c, x_low)/{side}"}},
    }
    if bench.on_gpu:  # TauFactor diffuses along the first axis, and stops once its fluxes agree to 1%
        race(bench, model, "TauFactor", partial(diffusivity_by_taufactor, np.ascontiguousarray(pores.T)), 1e-2)
    else:
        race(bench, model, "PyAMG", partial(scipy_solves.diffusivity_by_pyamg, pores), 1e-3)


def robertson(bench: Bench) -> None:
    model = {
        "species": {
            "a": {"rate": "1e-3*lap(a) - 0.04*a + 1e4*b*c", "initial": 1},
            "b": {"rate": "1e-3*lap(b) + 0.04*a - 1e4*b*c - 3e7*b^2"},
            "c": {"rate": "1e-3*lap(c) + 3e7*b^2"},
        },
        "domain": {"size": 1, "points": 16, "boundary": "no-flux"},
        "time": {"end": 40},
        "diagnostics": {"values": {"result": "mean(a)"}},
    }
    race(bench, model, "SciPy's BDF", scipy_solves.robertson_by_bdf, 1e-3)


def traps(bench: Bench) -> None:
    model = {
        "definitions": {"trapping": "10*c*(1 - q) - 500*q"},
        "species": {"c": {"rate": "1e-9*lap(c) - trapping", "fixed": {"x": [1, "no-flux"]}}, "q": {"rate": "trapping"}},
        "domain": {"size": 1e-3, "points": 40, "boundary": "no-flux"},
        "time": {"end": 300},
        "diagnostics": {"values": {"result": "mean(c)"}},
    }
    race(bench, model, "SciPy's BDF", scipy_solves.traps_by_bdf, 1e-3)


# The energies are from explicit steps on the same grids. By t = 10⁶, 1b has one flat interface, and the T, which lies
# at positive x here, has lost one of its four.
T_SHAPE = pfhub.on_grid("cahn-hilliard-t-shape", 100, 120, origin=[0, 0], shape="y > 100 or abs(x - 50) < 10")
CASES: dict[str, Callable[[Bench], None]] = {
    "poisson": poisson_in_a_ball,
    "pfhub-1b": partial(coarsening, pfhub.on_grid("cahn-hilliard", 128, 128), {1e4: 38.80, 1e5: 18.47, 1e6: 9.540}),
    "pfhub-1c": partial(coarsening, T_SHAPE, {1e5: 3.714, 1e6: 3.714 * 3 / 4}),
    "pfhub-2a": partial(coarsening, pfhub.on_grid("ostwald-ripening", 256, 256), {100: 967.5, 1000: 639.7}),
    "tortuosity": tortuosity,
    "bidomain": bidomain,
    "robertson": robertson,
    "traps": traps,
}
ON_A_CPU = ["poisson", "tortuosity", "robertson", "traps"]


def report(options: argparse.Namespace, on_gpu: bool, scratch: Path) -> None:
    for name in chosen(options.cases or ([] if on_gpu else ON_A_CPU), CASES):
        print(name, flush=True)
        CASES[name](Bench(options.dapple, on_gpu, scratch / name))
