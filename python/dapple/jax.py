"""A run as a function that JAX can differentiate."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import numpy.typing as npt

from dapple.differentiable import FieldSolver
from dapple.request import Model, Settings

try:
    import jax
except ImportError as error:
    raise ImportError("dapple.jax needs JAX: pip install jax") from error


class Solver:
    """Takes the values of `by`, in order, by keyword or as one dict. Returns a dict of fields, each over the times.

    `start` has the model's own values. The fields are 0 where `inside` is false.
    """

    def __init__(self, own: FieldSolver) -> None:
        self._own, self.start, self.inside = own, own.start, own.inside

        def on_host(work: Any, shapes: Iterable[tuple[int, ...]], *arguments: Any) -> Any:
            dtype = jax.numpy.result_type(float)
            return jax.pure_callback(
                lambda *given: [np.asarray(result, dtype) for result in work(*jax.tree.map(np.asarray, given))],
                [jax.ShapeDtypeStruct(shape, dtype) for shape in shapes],
                *arguments,
                vmap_method="sequential",
            )

        def forward(values: list[Any]) -> Any:
            return on_host(own.forward, own.shapes.values(), values)

        def backward(values: list[Any], weights: list[Any]) -> Any:
            return (on_host(own.backward, map(np.shape, values), values, weights),)

        self._solve = jax.custom_vjp(forward)
        self._solve.defvjp(lambda values: (forward(values), values), backward)

    def __call__(self, *values: Any, **named: Any) -> dict[str, Any]:
        arguments = [jax.numpy.asarray(value, float) for value in self._own.arguments(values, named)]
        return dict(zip(self._own.shapes, self._solve(arguments), strict=True))


def solver(
    model: Model, times: npt.ArrayLike, by: Iterable[str], *, of: Iterable[str] | None = None, set: Settings = None
) -> Solver:
    """From the values of `by` to the fields `of` at these times; by default the species. `jax.grad` goes through it.

    `by` names parameters, "inputs.NAME" and "initial.NAME".
    """
    return Solver(FieldSolver(model, times, by, of, set))
