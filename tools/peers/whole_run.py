"""Finds the cheapest settings at which exponax, or py-pde's JAX back end, is as accurate as asked, and times that run.

whole_run.py exponax|py-pde MODEL SPACING END ERROR SECONDS FIELDS.npz

The file holds `initial` and `reference`, as [species][y][x] on a periodic square. No finer settings are tried once a
run would take over SECONDS. It prints one line of JSON.
"""

import importlib
import json
import math
import os
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from scipy.signal import resample

RATES = {
    "gray-scott": {"u": "0.2*laplace(u) - u*v**2 + 0.04*(1 - u)", "v": "0.1*laplace(v) + u*v**2 - 0.1*v"},
    "cahn-hilliard": {"c": "laplace(c**3 - c - laplace(c))"},
}
EULER_STEPS: dict[str, Callable[[float], float]] = {
    "gray-scott": lambda h: h**2,
    "cahn-hilliard": lambda h: 1.8 / (64 / h**4 + 16 / h**2),
}


@dataclass
class Task:
    model: str
    spacing: float
    end: float
    error: float
    seconds: float
    initial: Any
    reference: Any

    def error_of(self, fields: Any) -> float:
        error = float(np.sqrt(np.mean((np.asarray(fields) - self.reference) ** 2)) / np.ptp(self.reference))
        return error if math.isfinite(error) else math.inf


@dataclass
class Trial:
    settings: str
    error: float
    stepping_seconds: float
    setup_seconds: float


def timed(work: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    started = time.perf_counter()
    return work(*arguments), time.perf_counter() - started


def exponax_trials(task: Task) -> Iterator[Trial]:
    """Without dealiasing, which would cost accuracy on these grids."""
    import exponax
    import jax

    points, models = task.initial.shape[-1], exponax.stepper.reaction
    model, parameters = {
        "gray-scott": (models.GrayScott, {"diffusivity_1": 0.2, "diffusivity_2": 0.1}),
        "cahn-hilliard": (models.CahnHilliard, {"diffusivity": 1, "gamma": 1}),
    }[task.model]

    def advance(order: int, dt: float, steps: int, fields: Any) -> Any:
        stepper = model(2, points * task.spacing, points, dt, order=order, dealiasing_fraction=2, **parameters)
        modes = jax.lax.fori_loop(0, steps, lambda _, own: stepper.step_fourier(own), exponax.fft(fields))
        return exponax.ifft(modes, num_points=points)

    compiled = jax.jit(advance, static_argnums=0)

    def run(order: int, dt: float, steps: int) -> Any:
        return np.asarray(compiled(order, dt, steps, task.initial))

    for order in (4, 2):
        steps, setup = round(task.end / 4), timed(run, order, 1.0, 1)[1]
        while True:
            fields, seconds = timed(run, order, task.end / steps, steps)
            error = task.error_of(fields)
            yield Trial(f"order {order}, dt {task.end / steps:.3g}", error, seconds, setup)
            factor = 2 if error == math.inf else min(max((error / task.error) ** (1 / order), 1.15), 4)
            if error <= task.error or seconds * factor > task.seconds:
                break
            steps = math.ceil(steps * factor)


def py_pde_trials(task: Task) -> Iterator[Trial]:
    """Euler's method near its limit of stability, on ever finer grids."""
    import pde

    pde.config["backend.jax.device"] = "auto"
    points = task.initial.shape[-1]

    def prepare(refinement: int, dt: float) -> tuple[Any, Any]:
        fine = points * refinement
        grid = pde.CartesianGrid([[0, points * task.spacing]] * 2, fine, periodic=True)
        values = resample(resample(task.initial, fine, axis=1), fine, axis=2)
        state = pde.FieldCollection([pde.ScalarField(grid, own) for own in values])
        solver = pde.solvers.EulerSolver(pde.PDE(RATES[task.model]), backend="jax", adaptive=False)
        stepper = solver.make_stepper(state, dt=dt)
        stepper(state.copy(), 0, 2 * dt)
        return stepper, state

    for refinement in (1, 2, 4, 8):
        steps = math.ceil(task.end / EULER_STEPS[task.model](task.spacing / refinement))
        (stepper, state), setup = timed(prepare, refinement, task.end / steps)
        if refinement > 1 and timed(stepper, state.copy(), 0, task.end * 200 / steps)[1] * steps / 200 > task.seconds:
            return
        seconds = timed(stepper, state, 0, task.end)[1]
        error = task.error_of(state.data[:, ::refinement, ::refinement])
        yield Trial(f"{points * refinement}², dt {task.end / steps:.3g}", error, seconds, setup)
        if error <= task.error or 4 * seconds > task.seconds:
            return


def import_peer(name: str) -> None:
    os.environ |= {"JAX_ENABLE_X64": "1", "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    importlib.import_module("jax").devices()
    importlib.import_module({"py-pde": "pde"}.get(name, name))


def main() -> None:
    peer, model, *numbers, path = sys.argv[1:]
    spacing, end, error, seconds = map(float, numbers)
    task = Task(model, spacing, end, error, seconds, **np.load(path))
    importing = timed(import_peer, peer)[1]
    trials = {"exponax": exponax_trials, "py-pde": py_pde_trials}[peer](task)
    best = min(trials, key=lambda own: (max(own.error, error), own.stepping_seconds))
    print(json.dumps(asdict(best) | {"seconds": importing + best.setup_seconds + best.stepping_seconds}))


if __name__ == "__main__":
    main()
