"""What an expert would write in JAX for two shipped models between no-flux walls: ETDRK4 on cosine series.

It takes keller-segel or shigesada-kawasaki-teramoto and then the arguments of cufft_strang, and prints the same.
Points lie in Makhoul's order, the even ones rising and the odd ones falling, so a series takes one real FFT of the
grid's own size.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax_etdrk4 import etdrk4_step, run_and_time, stage_weights

DT = 0.02


def mirrored(modes: Any, axis: int) -> Any:
    """Entry k is entry n - k, and entry 0 is zero."""
    zero = jnp.zeros_like(jax.lax.slice_in_dim(modes, 0, 1, axis=axis))
    return jnp.concatenate([zero, jnp.flip(jax.lax.slice_in_dim(modes, 1, None, axis=axis), axis)], axis)


def phases(shape: tuple[int, ...]) -> tuple[Any, Any]:
    along_y, along_x = (jnp.asarray(np.exp(-0.5j * np.pi * np.arange(n) / n)) for n in shape[-2:])
    return along_y[:, None], along_x[: shape[-1] // 2 + 1]


def to_modes(fields: Any) -> Any:
    along_y, along_x = phases(fields.shape)
    spectrum = jnp.fft.rfft2(fields) * (along_x / 2)
    own, opposite = along_y * spectrum, along_y.conj() * jnp.roll(jnp.flip(spectrum, -2), 1, -2)
    high = -(own.imag + opposite.imag)[..., 1 : (fields.shape[-1] + 1) // 2]
    return jnp.concatenate([own.real + opposite.real, jnp.flip(high, -1)], -1)


def to_points(modes: Any) -> Any:
    along_y, along_x = phases(modes.shape)
    half = jax.lax.complex(modes, -mirrored(modes, -1))[..., : along_x.size]
    return jnp.fft.irfft2((half - 1j * mirrored(half, -2)) * along_y.conj() * along_x.conj(), modes.shape[-2:])


def keller_segel(modes: Any, kx: Any, ky: Any) -> Any:
    """A mirrored cosine series is a sine series times alternating signs, which cancel in a flux."""
    u, along_x, along_y = to_points(jnp.stack([modes[0], mirrored(kx * modes[1], -1), mirrored(ky * modes[1], -2)]))
    growth, flux_x, flux_y = to_modes(jnp.stack([u * (1 - u), 5 * u * along_x, 5 * u * along_y]))
    return jnp.stack([growth + kx * mirrored(flux_x, -1) + ky * mirrored(flux_y, -2), jnp.zeros_like(growth)])


def shigesada_kawasaki_teramoto(modes: Any, kx: Any, ky: Any) -> Any:
    u, v = to_points(modes)
    crowding, growth_u, growth_v = to_modes(jnp.stack([3 * u * v, u * (5 - 3 * u - v), v * (2 - u - 3 * v)]))
    return jnp.stack([growth_u - (kx**2 + ky**2) * (crowding - 1.2 * modes[0] - 4.8 * modes[1]), growth_v])


@dataclass(frozen=True)
class Model:
    """The linear part is triangular. Its entry in the row of `driven` is `coupling` times the other species' diagonal
    entry less its own, and so is that of any function of it."""

    spacing: float
    diagonal: Callable[[Any], Any]
    driven: int
    coupling: float
    explicit: Callable[[Any, Any, Any], Any]

    def weigh(self, table: Any, modes: Any) -> Any:
        rows, driver = [table[0] * modes[0], table[1] * modes[1]], 1 - self.driven
        rows[self.driven] += self.coupling * (table[driver] - table[self.driven]) * modes[driver]
        return jnp.stack(rows)


MODELS = {
    "keller-segel": Model(50 / 192, lambda square: np.stack([-square, -square - 1]), 1, 1, keller_segel),
    "shigesada-kawasaki-teramoto": Model(
        8 / 96, lambda square: np.stack([-1.22 * square, -0.02 * square]), 0, -4, shigesada_kawasaki_teramoto
    ),
}


def wavenumbers(model: Model, shape: tuple[int, ...]) -> tuple[Any, Any]:
    ky, kx = (np.pi / model.spacing * np.arange(n) / n for n in shape[-2:])
    return kx, ky[:, None]


def tabulate(model: Model, shape: tuple[int, ...]) -> list[Any]:
    kx, ky = wavenumbers(model, shape)
    return stage_weights(DT * model.diagonal(kx**2 + ky**2), DT)


def advance(model: Model, fields: Any, tables: list[Any], steps: int) -> Any:
    kx, ky = map(jnp.asarray, wavenumbers(model, fields.shape))
    rows, columns = (np.r_[0:n:2, np.arange(1, n, 2)[::-1]] for n in fields.shape[-2:])
    weights = [partial(model.weigh, table) for table in tables]
    modes = jax.lax.fori_loop(
        0,
        steps,
        lambda _, u: etdrk4_step(u, weights, lambda stage: model.explicit(stage, kx, ky)),
        to_modes(fields[:, rows][:, :, columns]),
    )
    return to_points(modes)[:, np.argsort(rows)][:, :, np.argsort(columns)]


if __name__ == "__main__":
    run_and_time(partial(tabulate, MODELS[sys.argv[1]]), partial(advance, MODELS[sys.argv[1]]))
