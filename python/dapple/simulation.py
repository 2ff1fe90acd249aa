"""A model on its device, stepped from Python."""

import numbers
import operator
from collections.abc import Iterator, Mapping, MutableMapping
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt
import pandas as pd
import xarray as xr

from dapple import _core
from dapple.arrays import on_grid, real_array
from dapple.composites import Composite, composites_of
from dapple.errors import InputError
from dapple.reporter import Reporter
from dapple.request import Model, Settings, positive_count, request_for
from dapple.surfaces import Surface
from dapple.watching import Screen


def real_number(value: object, name: str) -> float:
    if isinstance(value, np.ndarray | xr.DataArray) and value.ndim == 0:
        value = value.item()
    if not isinstance(value, numbers.Real):
        raise InputError(f"{name} must be a real number, not {type(value).__name__}")
    return float(value)


class Parameters(MutableMapping[str, float]):
    """A simulation's parameters. Those that are written in terms of another follow it."""

    def __init__(self, core: _core.Simulation) -> None:
        self._core = core

    def __getitem__(self, name: str) -> float:
        return self._core.parameters()[name]

    def __setitem__(self, name: str, value: float) -> None:
        self._core.set_parameters({str(name): real_number(value, f"the parameter {name}")})

    def __delitem__(self, name: str) -> None:
        raise TypeError("a parameter cannot be removed")

    def __iter__(self) -> Iterator[str]:
        return iter(self._core.parameters())

    def __len__(self) -> int:
        return len(self._core.parameters())

    def __repr__(self) -> str:
        return repr(self._core.parameters())


class Inputs(MutableMapping[str, Any]):
    """A simulation's inputs that are fields, at the points of its grid."""

    def __init__(self, simulation: "Simulation") -> None:
        self._simulation, self._core = simulation, simulation._core

    def __getitem__(self, name: str) -> npt.NDArray[np.float64]:
        if name not in self._core.input_names():
            raise KeyError(name)
        return self._core.input(name).reshape(self._simulation.shape)

    def __setitem__(self, name: str, values: npt.ArrayLike) -> None:
        self._core.set_input(str(name), on_grid(values, str(name), self._simulation.coordinates))
        self._simulation._assigned_inputs |= {name}

    def __delitem__(self, name: str) -> None:
        raise TypeError("an input cannot be removed")

    def __iter__(self) -> Iterator[str]:
        return iter(self._core.input_names())

    def __len__(self) -> int:
        return len(self._core.input_names())


class Eigenmodes(NamedTuple):
    """Disturbances that grow as exp(value t), the fastest first."""

    values: npt.NDArray[np.complex128]
    fields: dict[str, npt.NDArray[np.complex128]]
    """By species, with a first axis for the disturbances. The greatest value in each of those is 1."""


class Simulation:
    """A model at its initial values, on the best device. It writes no file, and takes the steps that a run would.

    `set` changes keys of the model, as in ``{"domain.points": [128, 128]}``. The model needs no `time.end`, and its
    `time.stop_when` has no effect here. `progress` shows a bar while an advance takes long.

    ``simulation["u"]`` is a species or an output field as a new array, indexed [z, y, x], with NaN outside a shape.
    On a surface it has one value for each point of its `surface`.
    Subscripts come first, and a complex field is a complex array. Assigning to it sets a species. A copy, or a
    simulation that has been pickled, goes on to the same bits.
    """

    _assigned_inputs: frozenset[str] = frozenset()

    def __init__(self, model: Model, set: Settings = None, *, progress: bool = True) -> None:
        self._start(request_for(model, set), progress)

    def _start(self, request: _core.Request, progress: bool) -> None:
        with Reporter(progress) as reporter:
            self._core = _core.Simulation(request, reporter)
        self._shows_progress = progress
        self._screen: Screen | None = None
        self._coordinates = dict(zip("xyz", map(np.array, self._core.coordinates()), strict=False))
        self._shape = tuple(len(axis) for axis in reversed(self._coordinates.values()))

    def __getstate__(self) -> dict[str, Any]:
        core = self._core
        own = {key: value for key, value in vars(self).items() if key not in ("_core", "_screen")}
        own["_assigned_inputs"] = {name: self.inputs[name] for name in self._assigned_inputs}
        return own | {"_core": (core.model(), core.inputs(), core.assigned_parameters(), core.dt(), core.snapshot())}

    def __setstate__(self, state: dict[str, Any]) -> None:
        model, inputs, parameters, dt, snapshot = state["_core"]
        vars(self).update(state)
        self._start(_core.Request(b"model", model, [], None, None, False, inputs), self._shows_progress)
        if parameters:
            self._core.set_parameters(parameters)
        self._assigned_inputs = frozenset()
        self.inputs.update(state.get("_assigned_inputs", {}))
        if dt is not None:
            self._core.set_dt(dt)
        self._core.restore(snapshot)

    def _whole(self, name: str, parts: list[str]) -> Composite:
        """The core says what is wrong with a name that is unknown."""
        return composites_of(parts).get(name) or Composite(np.array([name], object))

    def __getitem__(self, name: str) -> npt.NDArray[np.inexact[Any]]:
        whole = self._whole(str(name), self._core.species() + self._core.output_fields())
        return self._join(whole, [self._core.field(str(part)) for part in whole.parts.flat])

    def _join(self, whole: Composite, fields: list[Any]) -> npt.NDArray[np.inexact[Any]]:
        if mesh := self._core.surface(str(whole.parts.flat[0])):
            fields = [field[mesh[0].astype(np.intp)] for field in fields]
        parts = np.stack(fields) if len(fields) > 1 else fields[0]
        parts = parts.astype(np.float32) if self._core.is_single() else parts
        parts = np.moveaxis(parts.reshape(*whole.parts.shape, *((-1,) if mesh else self._shape)), len(whole.shape), 0)
        return np.asarray(parts[0] + 1j * parts[1] if whole.is_complex else parts[0])

    def __setitem__(self, name: str, values: npt.ArrayLike) -> None:
        whole = self._whole(str(name), self._core.species())
        given: Any = values if whole.parts.size == 1 or isinstance(values, xr.DataArray) else np.asanyarray(values)
        if whole.shape and given.ndim > 0 and given.shape[: len(whole.shape)] != whole.shape:
            raise InputError(f"{name} has the shape {whole.shape + self._shape}, and was given {given.shape}")
        fields = {}
        for place, part in np.ndenumerate(whole.parts):
            member = given[place[:-1]] if whole.shape and given.ndim > 0 else given
            side = member if not whole.is_complex else member.imag if place[-1] else member.real
            mesh = self._core.surface(part)
            fields[part] = (
                self._at_vertices(side, part, mesh[0].astype(np.intp))
                if mesh
                else on_grid(side, part, self._coordinates)
            )
        for part, field in fields.items():
            self._core.set_field(part, field)

    def _at_vertices(self, values: object, name: str, places: npt.NDArray[np.intp]) -> npt.NDArray[np.float64]:
        given, field = real_array(values, name), self._core.field(name)
        if given.shape not in ((), places.shape):
            raise InputError(
                f"{name} lives on a surface of {len(places)} points, and was given the shape {given.shape}"
            )
        field[places] = given
        return field

    def surface(self, name: str) -> Surface:
        """The mesh that carries a species or an output field."""
        whole = self._whole(str(name), self._core.species() + self._core.output_fields())
        if not (mesh := self._core.surface(str(whole.parts.flat[0]))):
            raise InputError(f"'{name}' is no species or output field on a surface")
        _, points, normals, areas, corners = mesh
        axes = len(self._shape)
        triangles = corners.reshape(-1, axes).astype(np.intp)
        return Surface(points.reshape(-1, 3)[:, :axes], normals.reshape(-1, 3)[:, :axes], areas, triangles)

    def __iter__(self) -> Iterator[str]:
        """The names of the species and output fields."""
        return iter(composites_of(self._core.species() + self._core.output_fields()))

    @property
    def species(self) -> list[str]:
        """Their names."""
        return list(composites_of(self._core.species()))

    @property
    def shape(self) -> tuple[int, ...]:
        """Of every field."""
        return self._shape

    @property
    def coordinates(self) -> dict[str, npt.NDArray[np.float64]]:
        """The positions of the points along "x", and any "y" and "z"."""
        return {name: axis.copy() for name, axis in self._coordinates.items()}

    @property
    def device(self) -> str:
        """Its name."""
        return self._core.device()

    @property
    def time(self) -> float:
        """That of the fields."""
        return self._core.time()

    @property
    def dt(self) -> float | None:
        """The given step, which can be changed; None where Dapple chooses."""
        return self._core.dt()

    @dt.setter
    def dt(self, value: float) -> None:
        self._core.set_dt(real_number(value, "dt"))

    @property
    def parameters(self) -> Parameters:
        """By name. Assigning to one needs no new build, and leaves the fields as they are."""
        return Parameters(self._core)

    @property
    def inputs(self) -> Inputs:
        """By name, as new arrays. Assigning to one leaves the fields as they are."""
        return Inputs(self)

    @property
    def diagnostics(self) -> Mapping[str, float]:
        """The model's `diagnostics.values`, now."""
        return dict(zip(self._core.columns(), self._core.diagnostics(), strict=True))

    @property
    def tips(self) -> pd.DataFrame:
        """The model's `diagnostics.tips`, now, with the columns x, y, z and sign."""
        return pd.DataFrame(self._core.tips().reshape(-1, 4), columns=["x", "y", "z", "sign"]).astype({"sign": int})

    def advance_to(self, time: float, *, show: bool = False) -> None:
        """Steps up to this time, which with a given dt must fall on a step. A time that has been reached is no error.

        Other threads run meanwhile. After a KeyboardInterrupt the simulation stands at an earlier time, and can go on.
        In a notebook, `show` draws the fields as they change. Calls from one cell share one picture.
        """
        if show and not (self._screen and self._screen.is_in_this_cell()):
            self._screen = Screen()
        screen = self._screen if show else None
        with Reporter(self._shows_progress) as reporter:
            self._core.advance_to(real_number(time, "the time"), reporter, screen)
        if screen:
            screen(self._core.picture())

    def step(self, count: int = 1) -> None:
        """Takes so many steps of the given dt."""
        if (dt := self.dt) is None:
            raise InputError("this simulation chooses its own steps; use advance_to, or give its model a time.dt")
        self.advance_to(self.time + operator.index(count) * dt)

    def reset(self) -> None:
        """Goes back to the start, whose initial values follow the present parameters and inputs."""
        self._core.start_again({}, False)

    def rate(self) -> dict[str, npt.NDArray[np.inexact[Any]]]:
        """Of each species now, without noise. For one that is solved for, it is what is left of its equation."""
        rates = dict(zip(self._core.species(), self._core.rates(), strict=True))
        return {
            name: self._join(whole, [rates[part] for part in whole.parts.flat])
            for name, whole in composites_of(rates).items()
        }

    def steady(self) -> None:
        """Moves the species to a steady state near them, stable or not, by Newton's method. The time stays.

        It keeps each conserved sum. If it finds none, it raises Divergence and changes nothing.
        """
        with Reporter(self._shows_progress) as reporter:
            self._core.steady(reporter)

    def eigenvalues(self, count: int = 6) -> Eigenmodes:
        """The eigenvalues with the greatest real parts about the present state, and their fields.

        A complex species has two entries among those, such as "re(A)" and "im(A)".
        """
        with Reporter(self._shows_progress) as reporter:
            modes = self._core.eigenmodes(positive_count(count, "the count"), reporter)
        vectors = np.array([np.array(real) + 1j * np.array(imaginary) for _, real, imaginary in modes])
        for vector in vectors:
            vector /= vector.flat[np.nanargmax(np.abs(vector))]
        parts = dict(zip(self._core.species(), vectors.swapaxes(0, 1), strict=True))
        fields = {}
        for name, whole in composites_of(parts).items():
            for side, key in enumerate((f"re({name})", f"im({name})") if whole.is_complex else (name,)):
                members = np.stack([parts[part] for part in whole.parts[..., side].flat], axis=1)
                fields[key] = members.reshape(len(modes), *whole.shape, *self._shape)
        return Eigenmodes(np.array([value for value, _, _ in modes]), fields)

    def snapshot(self) -> _core.Snapshot:
        """The time, the species and the histories, from which `restore` goes on to the same bits."""
        return self._core.snapshot()

    def restore(self, snapshot: _core.Snapshot) -> None:
        """Goes back to a snapshot. The parameters and dt stay as they are now.

        Of another model's snapshot it takes the time, and the fields by name. Species, histories and grid must agree.
        """
        if not isinstance(snapshot, _core.Snapshot):
            raise InputError(f"restore takes what snapshot() gives, not {type(snapshot).__name__}")
        self._core.restore(snapshot)

    def __repr__(self) -> str:
        points = " x ".join(map(str, reversed(self._shape)))
        return f"<dapple.Simulation of {', '.join(self.species)} on {points} points, at t = {self.time:.12g}>"

    def _repr_png_(self) -> bytes:
        return self._core.picture()
