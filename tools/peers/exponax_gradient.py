"""The gradient of a Gray-Scott run by exponax's ETDRK2 steps, in single precision.

It takes the side of the square, the count of steps and a file with the initial fields. It prints the microseconds per
step, and then the slopes of mean(v^2) by F and k after 100 steps of 0.1. Over the long run the slopes depend on which
terms count as linear, and exponax counts only diffusion.
"""

import sys
import time
from typing import Any

import exponax
import jax
import jax.numpy as jnp
import numpy as np

side, steps = int(sys.argv[1]), int(sys.argv[2])
initial = jnp.asarray(np.fromfile(sys.argv[3], np.float32).reshape(2, side, side))


def measure(rates: Any, fields: Any, dt: float, count: int) -> Any:
    stepper = exponax.stepper.reaction.GrayScott(
        2, side, side, dt, diffusivity_1=0.2, diffusivity_2=0.1, feed_rate=rates[0], kill_rate=rates[1], order=2,
        dealiasing_fraction=2.0,  # keeps every mode, as Dapple does
    )  # fmt: skip
    return jnp.mean(exponax.repeat(stepper, count)(fields)[1] ** 2)


gradient, rates = jax.jit(jax.grad(measure), static_argnums=(2, 3)), jnp.array([0.04, 0.06])
slopes = np.asarray(gradient(rates, initial, 0.1, 100))
timings = []
for _ in range(4):
    started = time.perf_counter()
    gradient(rates, initial, 1.0, steps).block_until_ready()
    timings.append(time.perf_counter() - started)
print(1e6 * min(timings) / steps, *slopes)
