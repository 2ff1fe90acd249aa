"""A run as a function that PyTorch can differentiate."""

from collections.abc import Iterable
from typing import Any

import numpy.typing as npt

from dapple.differentiable import FieldSolver
from dapple.request import Model, Settings

try:
    import torch
except ImportError as error:
    raise ImportError("dapple.torch needs PyTorch: pip install torch") from error


def to_arrays(tensors: Iterable[Any]) -> list[Any]:
    return [tensor.detach().cpu().double().numpy() for tensor in tensors]


class Run(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(context: Any, own: FieldSolver, *values: Any) -> tuple[Any, ...]:
        context.own = own
        context.save_for_backward(*values)
        like = max(values, key=lambda value: value.element_size())
        return tuple(like.new_tensor(field) for field in own.forward(to_arrays(values)))

    @staticmethod
    @torch.autograd.function.once_differentiable  # type: ignore[misc]
    def backward(context: Any, *weights: Any) -> tuple[Any, ...]:
        values = context.saved_tensors
        slopes = context.own.backward(to_arrays(values), to_arrays(weights))
        return None, *(value.new_tensor(slope) for value, slope in zip(values, slopes, strict=True))


class Solver:
    """Takes the values of `by`, in order, by keyword or as one dict. Returns a dict of fields, each over the times.

    `start` has the model's own values. The fields are 0 where `inside` is false.
    """

    def __init__(self, own: FieldSolver) -> None:
        self._own, self.start, self.inside = own, own.start, own.inside

    def __call__(self, *values: Any, **named: Any) -> dict[str, Any]:
        tensors = [
            value if torch.is_tensor(value) and value.is_floating_point() else torch.as_tensor(value, dtype=float)
            for value in self._own.arguments(values, named)
        ]
        return dict(zip(self._own.shapes, Run.apply(self._own, *tensors), strict=True))


def solver(
    model: Model, times: npt.ArrayLike, by: Iterable[str], *, of: Iterable[str] | None = None, set: Settings = None
) -> Solver:
    """From the values of `by` to the fields `of` at these times; by default the species. `backward` goes through it.

    `by` names parameters, "inputs.NAME" and "initial.NAME".
    """
    return Solver(FieldSolver(model, times, by, of, set))
