"""Solves a model on Dapple's grid with LSODA, so that only the errors of time steps remain."""

import itertools
from typing import Any

import numpy as np
from harness import Fields
from scipy.integrate import solve_ivp

from random_models.families import Model

POINTS = 16


def grid(is_periodic: bool) -> Fields:
    return (np.arange(POINTS) + (0 if is_periodic else 0.5)) / POINTS


def laplacian(is_periodic: bool, is_spectral: bool) -> Fields:
    """Both methods have the same modes, and differ in how fast those decay."""
    x, numbers = grid(is_periodic), np.arange(POINTS)
    if is_periodic:
        modes = np.cos(2 * np.pi * np.outer(x, numbers) - np.pi / 4)
        wavenumbers = 2 * np.pi * np.minimum(numbers, POINTS - numbers)
    else:
        modes, wavenumbers = np.cos(np.pi * np.outer(x, numbers)), np.pi * numbers
    squares = wavenumbers**2 if is_spectral else (2 * POINTS * np.sin(wavenumbers / (2 * POINTS))) ** 2
    matrix: Fields = modes @ np.diag(-squares) @ np.linalg.inv(modes)
    return matrix


def solve(model: Model, diffusivity: float, is_spectral: bool, times: list[float]) -> tuple[Fields, Fields]:
    """The fields as [time][species][point], and each species' range up to each time."""
    names: dict[str, Any] = {name: constant.value for name, constant in model.constants.items()}
    names |= {"x": grid(model.is_periodic), "pi": np.pi, "max": np.maximum}
    names |= {name: getattr(np, name) for name in ("exp", "sin", "cos", "abs")}
    species = list(model.species.values())
    reactions = compile(f"[{', '.join(own.reaction for own in species)}]".replace("^", "**"), "rates", "eval")
    curvature = laplacian(model.is_periodic, is_spectral)
    diffusion = diffusivity * curvature.T
    names["screened"] = lambda source, reach: np.linalg.solve(np.eye(POINTS) - reach * curvature, source)
    moves = np.array([[own.diffuses] for own in species])
    table = np.array(model.table).T

    def rates(time: float, values: Fields, low: float, high: float) -> Fields:
        fields = values.reshape(-1, POINTS)
        names.update(zip(model.species, fields, strict=True), t=min(max(time, low), high))
        names.update({name: eval(own.solution.replace("^", "**"), names) for name, own in model.solved.items()})
        if model.table:
            names["dose"] = np.interp(time, *table)
        change: Fields = moves * ((fields - fields[:, :1]) @ diffusion)
        for row, reaction in zip(change, eval(reactions, names), strict=True):
            row += reaction
        return change.ravel()

    state = np.concatenate([np.broadcast_to(eval(own.initial, names), POINTS) for own in species]).astype(float)
    floors = np.repeat([1e-60 if own.is_population else 1e-16 for own in species], POINTS)
    least, greatest = state.reshape(-1, POINTS).min(axis=1), state.reshape(-1, POINTS).max(axis=1)
    fields, ranges = [], []
    for start, end in itertools.pairwise(sorted({0, *times, *(t for t in model.breaks if 0 < t < times[-1])})):
        inside = (np.nextafter(start, np.inf), np.nextafter(end, 0))
        solution = solve_ivp(
            rates,
            (start, end),
            state,
            "LSODA",
            args=inside,
            rtol=1e-10,
            atol=floors,
            first_step=1e-9 * (end - start),
            max_step=(end - start) / 20,
        )
        if not solution.success:
            raise RuntimeError(solution.message)
        state, path = solution.y[:, -1], solution.y.reshape(len(species), -1)
        least, greatest = np.minimum(least, path.min(axis=1)), np.maximum(greatest, path.max(axis=1))
        if end in times:
            fields.append(state.reshape(-1, POINTS))
            ranges.append(greatest - least)
    return np.array(fields), np.array(ranges)
