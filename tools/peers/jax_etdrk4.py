"""What an expert would write in JAX: jitted ETDRK4 steps on the half spectrum.

It takes gray-scott or cahn-hilliard and then the arguments of cufft_strang, and prints the same.
"""

import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

FEED, LOSS = 0.04, 0.1


@dataclass(frozen=True)
class Model:
    """`square` is that of the wavenumber. The rate is linear(square) u + factor(square) F(pointwise(u))."""

    dt: float
    linear: Callable[[Any], Any]
    pointwise: Callable[[Any], Any]
    factor: Callable[[Any], Any]


MODELS = {
    "gray-scott": Model(
        1,
        lambda square: np.stack([-0.2 * square - FEED, -0.1 * square - LOSS]),
        lambda u: jnp.stack([FEED - u[0] * u[1] * u[1], u[0] * u[1] * u[1]]),
        lambda _: 1,
    ),
    "cahn-hilliard": Model(0.1, lambda square: (square - square**2)[None], lambda c: c * c * c, lambda square: -square),
}


def phi_functions(z: Any) -> list[Any]:
    """The first three. Near 0 the recurrence cancels, so there it runs downwards from a series."""
    is_small = np.abs(z) < 0.02
    safe = np.where(is_small, 1, z)
    first = np.expm1(safe) / safe
    second = (first - 1) / safe
    third = np.where(is_small, 1 / 6 + z * (1 / 24 + z * (1 / 120 + z * (1 / 720 + z / 5040))), (second - 0.5) / safe)
    second = np.where(is_small, 0.5 + z * third, second)
    return [np.where(is_small, 1 + z * second, first), second, third]


def stage_weights(z: Any, factor: Any) -> list[Any]:
    """In the order that etdrk4_step takes. The factor is that of the explicit terms."""
    first, second, third = phi_functions(z)
    stages = [phi_functions(z / 2)[0] / 2, first - 3 * second + 4 * third, 2 * second - 4 * third, 4 * third - second]
    return [np.exp(z), np.exp(z / 2), *(factor * stage for stage in stages)]


def etdrk4_step(u: Any, weights: Sequence[Callable[[Any], Any]], explicit: Callable[[Any], Any]) -> Any:
    whole, half, q, first, middle, last = weights
    n_u = explicit(u)
    a = half(u) + q(n_u)
    n_a = explicit(a)
    n_b = explicit(half(u) + q(n_a))
    n_c = explicit(half(a) + q(2 * n_b - n_u))
    return whole(u) + first(n_u) + middle(n_a + n_b) + last(n_c)


def tabulate(model: Model, shape: tuple[int, ...]) -> list[Any]:
    frequencies = [np.fft.fftfreq(n) for n in shape[1:-1]] + [np.fft.rfftfreq(shape[-1])]
    square = sum((2 * np.pi * f) ** 2 for f in np.meshgrid(*frequencies, indexing="ij", sparse=True))
    return stage_weights(model.dt * model.linear(square), model.dt * model.factor(square))


def advance(model: Model, fields: Any, tables: list[Any], steps: int) -> Any:
    axes, weights = tuple(range(1, fields.ndim)), [partial(jnp.multiply, table) for table in tables]

    def explicit(modes: Any) -> Any:
        return jnp.fft.rfftn(model.pointwise(jnp.fft.irfftn(modes, fields.shape[1:], axes)), axes=axes)

    modes = jax.lax.fori_loop(
        0, steps, lambda _, u: etdrk4_step(u, weights, explicit), jnp.fft.rfftn(fields, axes=axes)
    )
    return jnp.fft.irfftn(modes, fields.shape[1:], axes)


def run_and_time(tables_for: Callable[[tuple[int, ...]], list[Any]], take_steps: Callable[..., Any]) -> None:
    precision_name, counts, initial, result, compared_steps, seconds = sys.argv[2:]
    jax.config.update("jax_enable_x64", precision_name == "double")
    precision = np.float32 if precision_name == "single" else np.float64
    shape = [int(count) for count in reversed(counts.split(","))]
    fields = jnp.asarray(np.fromfile(initial, precision).reshape(-1, *shape))
    tables, steps = [jnp.asarray(table, precision) for table in tables_for(fields.shape)], int(compared_steps)
    # A constant count of steps lets XLA keep the loop on the device.
    compiled = jax.jit(take_steps, static_argnums=2)
    np.asarray(compiled(fields, tables, steps)).tofile(result)
    for _ in range(5):
        calls, started = 0, time.perf_counter()
        while time.perf_counter() - started < float(seconds):
            compiled(fields, tables, steps).block_until_ready()
            calls += 1
        print(1e6 * (time.perf_counter() - started) / (calls * steps))


if __name__ == "__main__":
    run_and_time(partial(tabulate, MODELS[sys.argv[1]]), partial(advance, MODELS[sys.argv[1]]))
