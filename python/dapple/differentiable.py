"""A run as a function from some of its values to its outputs, and back for their gradients."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt
import yaml

from dapple import _core
from dapple.arrays import on_grid
from dapple.composites import parts_of
from dapple.errors import InputError
from dapple.reporter import Reporter
from dapple.request import Model, Settings, request_for
from dapple.simulation import Simulation

Array = npt.NDArray[np.float64]
Output = tuple[str, bool]  # a name, and whether it is that of a diagnostic


def as_names(names: str | Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else [str(name) for name in names]


def refuse_surface(name: str, simulation: Simulation) -> None:
    if simulation._core.surface(name):
        raise InputError(
            f"{name} lies on a surface, where gradients take no whole field; use parameters and diagnostics"
        )


class Unknown:
    """A parameter, "inputs.NAME" or "initial.NAME"."""

    def __init__(self, name: str, simulation: Simulation) -> None:
        core = simulation._core
        section, dot, own = name.partition(".")
        self.name, self.section, own = (name, section, own) if dot else (name, "parameters", name)
        known = {"parameters": list(core.parameters()), "inputs": core.input_names(), "initial": core.species()}
        names = known.get(self.section, [])
        self.parts = parts_of(own, names)
        if not all(part in names for part in self.parts.flat):
            choices = [f"{key}.{part}".removeprefix("parameters.") for key, own in known.items() for part in own]
            raise InputError(f"'{name}' is no parameter, input or initial field; there are {', '.join(choices[:20])}")
        self.is_field = self.section != "parameters"
        if self.section == "initial":
            refuse_surface(self.parts.flat[0], simulation)
        self.shape: tuple[int, ...] = self.parts.shape + (simulation.shape if self.is_field else ())

    def read(self, simulation: Simulation) -> Array:
        core = simulation._core
        readers: dict[str, Callable[[str], Any]]
        readers = {"parameters": core.parameters().get, "inputs": core.input, "initial": core.field}
        return np.array([readers[self.section](part) for part in self.parts.flat], np.float64).reshape(self.shape)

    def split(self, value: Any, simulation: Simulation) -> dict[str, Any]:
        """By the names of its parts."""
        if self.is_field and self.parts.ndim == 0:
            return {self.parts.item(): on_grid(value, self.name, simulation.coordinates)}
        if np.shape(value) != self.shape:
            raise InputError(f"{self.name} has the shape {self.shape}, and was given {np.shape(value)}")
        values = np.asarray(value, float)
        return {
            part: np.ascontiguousarray(values[place]) if self.is_field else float(values[place])
            for place, part in np.ndenumerate(self.parts)
        }


class DifferentiableRun:
    """Runs one simulation from its start again and again. Its kernels are built once."""

    def __init__(self, model: Model, by: str | Iterable[str], settings: Settings = None) -> None:
        self._model, self._settings = model, dict(settings or {})
        self.simulation = Simulation(model, settings, progress=False)
        self.unknowns = [Unknown(name, self.simulation) for name in as_names(by)]
        if not self.unknowns or len({own.name for own in self.unknowns}) < len(self.unknowns):
            raise InputError("name at least one parameter, input or initial field, and each of them once")
        self.start = [own.read(self.simulation) for own in self.unknowns]
        core = self.simulation._core
        self.inside = np.zeros(self.simulation.shape, bool)
        for name in core.species():
            if not core.surface(name):
                self.inside |= ~np.isnan(core.field(name)).reshape(self.simulation.shape)
        self._has_compartments = "compartments" in yaml.safe_load(core.model())["domain"]
        self._wanted: Mapping[Output, Sequence[float]] = {}
        self._adjoint: _core.Adjoint | None = None
        self._moments: dict[float, _core.Moment] = {}
        self._last: tuple[list[dict[str, Any]], list[Array]] | None = None
        self._gradients = 0

    def observe(self, wanted: Mapping[Output, Sequence[float]]) -> None:
        """Sets the real fields and the diagnostics that a run returns, and the times of each."""
        for name, is_column in wanted:
            if not is_column:
                refuse_surface(name, self.simulation)
        self._wanted, self._adjoint, self._last = wanted, None, None

    def place_of(self, name: str) -> npt.NDArray[np.bool_]:
        """Where a field has values: the shape, or its compartment."""
        core = self.simulation._core
        if name not in core.species() and not self._has_compartments:
            return self.inside
        return ~np.isnan(core.field(name)).reshape(self.simulation.shape)

    def check(self) -> _core.Adjoint:
        """Refuses what has no gradient."""
        if self._adjoint is None:
            by = [f"{own.section}.{part}" for own in self.unknowns for part in own.parts.flat]
            self._adjoint = self.simulation._core.adjoint(by, list(self._wanted), Reporter(False))
        return self._adjoint

    def _assign(self, given: Mapping[str, Mapping[str, Any]]) -> None:
        parameters = dict(given["parameters"])
        try:
            self.simulation._core.set_parameters(parameters)
        except InputError:
            # They may decide the grid, the shape or the form of the kernels.
            settings = self._settings | {f"parameters.{name}": value for name, value in parameters.items()}
            self.simulation._start(request_for(self._model, settings), False)
            self.simulation._core.set_parameters(parameters)
        for name, values in given["inputs"].items():
            if not np.array_equal(self.simulation._core.input(name), values.ravel()):
                self.simulation.inputs[name] = values

    def run(self, values: Sequence[Any]) -> list[Array]:
        """For each output an array over its times, with NaN outside a shape. The same values are not run twice."""
        parts = [own.split(value, self.simulation) for own, value in zip(self.unknowns, values, strict=True)]
        if self._last is not None and all(
            np.array_equal(own[name], last[name])
            for own, last in zip(parts, self._last[0], strict=True)
            for name in own
        ):
            return self._last[1]
        self._last = None
        given: dict[str, dict[str, Any]] = {"parameters": {}, "inputs": {}, "initial": {}}
        for unknown, own in zip(self.unknowns, parts, strict=True):
            given[unknown.section] |= own
        self._assign(given)
        core = self.simulation._core
        core.start_again(given["initial"], True)
        found: dict[tuple[Output, float], Any] = {}
        for time in sorted({time for times in self._wanted.values() for time in times}):
            self.simulation.advance_to(time)
            self._moments[time] = core.moment()
            for (name, is_column), times in self._wanted.items():
                if time in times:
                    found[(name, is_column), time] = (
                        self.simulation.diagnostics[name]
                        if is_column
                        else np.reshape(core.field(name), self.simulation.shape)
                    )
        outputs = [np.array([found[output, time] for time in times]) for output, times in self._wanted.items()]
        self._last = [{name: np.copy(value) for name, value in own.items()} for own in parts], outputs
        return outputs

    def pull_back(self, values: Sequence[Any], weights: Sequence[Array]) -> list[Array]:
        """The gradient of the sum of the outputs times these weights. A weight of NaN counts as 0."""
        between_tests = 16
        adjoint = self.check()
        seeds = []
        for number, (times, outputs, own) in enumerate(
            zip(self._wanted.values(), self.run(values), weights, strict=True)
        ):
            for time, output, weight in zip(times, outputs, own, strict=True):
                clean = np.where(np.isnan(weight) | np.isnan(output), 0.0, weight).ravel()
                if clean.any():
                    seeds.append((self._moments[time], number, clean, float(output) if clean.size == 1 else np.nan))
        if not seeds:
            return [np.zeros(own.shape) for own in self.unknowns]
        is_tested = self._gradients % between_tests == 0
        self._gradients += 1
        slopes = iter(self.simulation._core.gradient(adjoint, seeds, is_tested, Reporter(False)))
        return [np.array([next(slopes) for _ in own.parts.flat]).reshape(own.shape) for own in self.unknowns]


class FieldSolver:
    """What dapple.jax and dapple.torch wrap: from the values of `by` to whole fields at some times."""

    def __init__(
        self, model: Model, times: npt.ArrayLike, by: str | Iterable[str], of: Iterable[str] | None, settings: Settings
    ) -> None:
        self._run = run = DifferentiableRun(model, by, settings)
        core = run.simulation._core
        known = core.species() + core.output_fields()
        own_times = [float(time) for time in np.ravel(times)]
        if not own_times:
            raise InputError("a solver needs at least one time")
        self._parts = {name: parts_of(name, known) for name in as_names(run.simulation.species if of is None else of)}
        run.observe({(part, False): own_times for parts in self._parts.values() for part in parts.flat})
        run.check()
        self.names = [own.name for own in run.unknowns]
        self.start = dict(zip(self.names, map(np.nan_to_num, run.start), strict=True))
        self.inside = run.inside
        self._places = {name: run.place_of(own.flat[0]) for name, own in self._parts.items()}
        self.shapes = {name: (len(own_times), *own.shape, *run.inside.shape) for name, own in self._parts.items()}

    def arguments(self, values: Sequence[Any], named: Mapping[str, Any]) -> list[Any]:
        """In the order of `by`, from values in that order, from keywords, or from one dict."""
        if len(values) == 1 and isinstance(values[0], Mapping):
            named, values = {**values[0], **named}, []
        if sorted([*self.names[: len(values)], *named]) != sorted(self.names) or len(values) > len(self.names):
            raise InputError(f"this solver takes one value for each of {', '.join(self.names)}")
        return [*values, *(named[name] for name in self.names[len(values) :])]

    def forward(self, values: Sequence[Any]) -> list[Array]:
        outputs = iter(self._run.run(values))
        return [
            np.where(self._places[name], np.stack([next(outputs) for _ in own.flat], 1).reshape(self.shapes[name]), 0.0)
            for name, own in self._parts.items()
        ]

    def backward(self, values: Sequence[Any], weights: Sequence[Any]) -> list[Array]:
        each = [np.asarray(own, float).reshape(len(own), -1, *self.inside.shape).swapaxes(0, 1) for own in weights]
        slopes = self._run.pull_back(values, [part for own in each for part in own])
        # One number may stand for a whole field.
        return [own.sum() if np.ndim(value) == 0 else own for own, value in zip(slopes, values, strict=True)]
