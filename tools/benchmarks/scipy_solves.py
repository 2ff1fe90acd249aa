"""The peers of Dapple's solver on a CPU: PyAMG for a porous image, and SciPy's BDF for stiff chemistry."""

from collections.abc import Callable
from typing import Any

import numpy as np
import numpy.typing as npt
import scipy.sparse as sparse
from scipy.integrate import solve_ivp
from scipy.ndimage import label

Array = npt.NDArray[Any]


def pore_network(pores: Array) -> tuple[Any, Array]:
    """The matrix and the source of diffusion along the last axis, from 1 to 0. Closed pores are left out."""
    labels, _ = label(pores)
    is_open = np.isin(labels, labels[..., [0, -1]]) & (labels > 0)
    count = int(is_open.sum())
    numbers = np.full(pores.shape, -1, np.int32)
    numbers[is_open] = np.arange(count)
    pairs = []
    for axis in range(pores.ndim):
        along = np.moveaxis(numbers, axis, 0)
        is_link = (along[:-1] >= 0) & (along[1:] >= 0)
        pairs.append((along[:-1][is_link], along[1:][is_link]))
    rows, columns = np.concatenate(pairs, axis=1)
    links = sparse.csr_matrix((np.ones(len(rows)), (rows, columns)), (count, count))
    links += links.T
    inlet, outlet = (2.0 * np.bincount(numbers[..., end][is_open[..., end]], minlength=count) for end in (0, -1))
    return (sparse.diags(links @ np.ones(count) + inlet + outlet) - links).tocsr(), inlet


def diffusivity_by_pyamg(pores: Array) -> float:
    import pyamg

    matrix, inlet = pore_network(pores)
    field = pyamg.ruge_stuben_solver(matrix).solve(inlet, tol=1e-6, accel="cg")
    return float(inlet @ (1 - field) * pores.shape[-1] ** 2 / pores.size)


def laplacian(points: int, size: float) -> Any:
    """Between no-flux walls."""
    differences = sparse.diags([-1.0, 1.0], [0, 1], (points - 1, points)) * (points / size)
    return -(differences.T @ differences).tolil()


def mean_by_bdf(rates: Callable[..., list[Array]], start: Array, end: float, least: float) -> float:
    """Of the first species, at Dapple's default tolerance. Below the least value, errors are absolute."""
    species, points = start.shape
    pattern = sparse.kron(np.ones((species, species)), sparse.eye(points)) + sparse.kron(
        sparse.eye(species), abs(laplacian(points, 1))
    )
    solution = solve_ivp(
        lambda _, state: np.concatenate(rates(*state.reshape(start.shape))),
        (0, end),
        start.ravel(),
        "BDF",
        rtol=1e-4,
        atol=1e-4 * least,
        jac_sparsity=pattern,
    )
    return float(solution.y[:points, -1].mean())


def robertson_by_bdf() -> float:
    spread = 1e-3 * laplacian(16, 1).tocsr()

    def rates(a: Array, b: Array, c: Array) -> list[Array]:
        slow, fast = 0.04 * a - 1e4 * b * c, 3e7 * b**2
        return [spread @ a - slow, spread @ b + slow - fast, spread @ c + fast]

    return mean_by_bdf(rates, np.outer([1, 0, 0], np.ones(16)), 40, 1e-5)


def traps_by_bdf() -> float:
    inlet = 2 * (40 / 1e-3) ** 2 * (np.arange(40) == 0)
    spread = (laplacian(40, 1e-3) - sparse.diags(inlet)).tocsr()

    def rates(c: Array, q: Array) -> list[Array]:
        trapping = 10 * c * (1 - q) - 500 * q
        return [1e-9 * (spread @ c + inlet) - trapping, trapping]

    return mean_by_bdf(rates, np.zeros((2, 40)), 300, 1e-2)
