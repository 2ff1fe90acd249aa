"""The data of a fit, as the real fields and diagnostics that a run gives."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
import yaml

from dapple.arrays import on_grid
from dapple.composites import parts_of
from dapple.differentiable import Array, Output, refuse_surface
from dapple.errors import InputError
from dapple.simulation import Simulation


@dataclass
class Series:
    """One real output over its times, with NaN in the gaps."""

    name: str  # in the data
    output: Output
    times: list[float]
    values: Array


def checked_times(times: Any, start: float) -> list[float]:
    values = np.atleast_1d(times)
    if values.dtype.kind not in "iuf" or values.size == 0 or not (np.isfinite(values) & (values >= start)).all():
        raise InputError(f"the times of the data must be numbers, from the model's start at t = {start:.12g} on")
    return [float(time) for time in values]


def time_of_result(simulation: Simulation, needed: str) -> float:
    """For data without times: one at which a steady model is steady, or the start of a model that takes no step."""
    time = yaml.safe_load(simulation._core.model()).get("time", {})
    if time.get("end") == "steady":
        return 1e28
    if time.get("end", time.get("steps", 0)) != 0:
        raise InputError(f"the data need {needed}")
    return simulation.time


def read_error_bars(sigma: Any, data: Any, series: list[Series], simulation: Simulation) -> list[Array]:
    """For each series. They are given like the data, or as one for each row of a table."""
    if isinstance(data, pd.DataFrame) and not isinstance(sigma, pd.DataFrame) and np.shape(sigma) == (len(data),):
        sigma = data.assign(**{own.name: np.asarray(sigma, float) for own in series})
    is_like_data = isinstance(sigma, pd.DataFrame | xr.Dataset | xr.DataArray)
    bars = {(own.output, *own.times): own.values for own in (read_data(sigma, simulation) if is_like_data else [])}
    found = [bars.get((own.output, *own.times), np.zeros(own.values.shape)) for own in series]
    if not all(((bar > 0) | np.isnan(own.values)).all() for bar, own in zip(found, series, strict=True)):
        raise InputError("error bars need the names and the times of the data, and a value above 0 for each of those")
    return found


def read_columns(data: pd.DataFrame, simulation: Simulation) -> list[Series]:
    if "time" not in data.columns and data.index.name != "time":
        data = data.assign(time=time_of_result(simulation, 'a column or an index "time"'))
    times = checked_times(data["time"] if "time" in data.columns else data.index, simulation.time)
    known = list(simulation.diagnostics)
    found = []
    for name in data.columns.drop(["time", "step"], errors="ignore"):
        if name not in known:
            raise InputError(
                f"the data have a column '{name}', and diagnostics.values has {', '.join(known) or 'none'}"
            )
        found.append(Series(name, (name, True), times, data[name].to_numpy(float, na_value=np.nan)))
    return found


def with_gaps(frame: xr.DataArray, name: str, simulation: Simulation) -> Array:
    grid = simulation.coordinates
    if set(frame.dims) != set(grid):
        raise InputError(f"the data for {name} need the dimensions time, {', '.join(reversed(grid))}")
    is_known = np.isfinite(frame.astype(float))
    values, known = (on_grid(own.astype(float), name, grid) for own in (frame.where(is_known, 0), is_known))
    return np.where(np.broadcast_to(known, values.shape), values, np.nan)


def read_frames(data: xr.Dataset, simulation: Simulation) -> list[Series]:
    if "time" not in data.coords:
        data = data.assign_coords(time=time_of_result(simulation, 'a coordinate "time"'))
    data = data if "time" in data.dims else data.expand_dims("time")
    times = checked_times(data["time"], simulation.time)
    known = simulation._core.species() + simulation._core.output_fields()
    found = []
    for key, film in data.data_vars.items():
        name, parts = str(key), parts_of(str(key), known)
        if parts.flat[0] not in known or "time" not in film.dims:
            raise InputError(f"the data's '{name}' must be a field over time, one of {', '.join(simulation)}")
        refuse_surface(parts.flat[0], simulation)
        film = film.transpose("time", ...).compute()
        subscripts = [dimension for dimension in film.dims[1:] if dimension not in ("x", "y", "z")]
        is_complex = parts.flat[0].startswith("re(") and parts.ndim > 0
        if tuple(film.sizes[dimension] for dimension in subscripts) != parts.shape[: parts.ndim - is_complex]:
            raise InputError(f"the data for {name} have the dimensions {', '.join(map(str, film.dims))}")
        for place, part in np.ndenumerate(parts):
            member = film.isel(dict(zip(subscripts, place, strict=False)), drop=True)
            side = member.imag.where(member.notnull()) if is_complex and place[-1] else member.real
            frames = [with_gaps(frame.drop_vars("time"), name, simulation) for frame in side]
            found.append(Series(name, (part, False), times, np.array(frames)))
    return found


def read_data(data: xr.Dataset | xr.DataArray | pd.DataFrame, simulation: Simulation) -> list[Series]:
    if isinstance(data, xr.DataArray) and data.name is not None:
        data = data.to_dataset()
    if not isinstance(data, xr.Dataset | pd.DataFrame):
        raise InputError(f"the data are a Dataset of frames or a DataFrame of diagnostics, not {type(data).__name__}")
    return read_frames(data, simulation) if isinstance(data, xr.Dataset) else read_columns(data, simulation)


def like_data(series: list[Series], outputs: list[Array], simulation: Simulation) -> xr.Dataset | pd.DataFrame:
    """What a run has given for them."""
    times = series[0].times
    if series[0].output[1]:
        return pd.DataFrame({"time": times} | {own.name: values for own, values in zip(series, outputs, strict=True)})
    grid = simulation.coordinates
    variables = {}
    for name in dict.fromkeys(own.name for own in series):
        parts = parts_of(name, [own.output[0] for own in series])
        stacked = np.stack([values for own, values in zip(series, outputs, strict=True) if own.name == name], 1)
        film: Any = stacked.reshape(len(times), *parts.shape, *simulation.shape)
        if parts.ndim > 0 and parts.flat[0].startswith("re("):
            film = film.take(0, parts.ndim) + 1j * film.take(1, parts.ndim)
        subscripts = [f"{name}_{place + 1}" for place in range(film.ndim - 1 - len(grid))]
        variables[name] = (["time", *subscripts, *reversed(grid)], film)
    return xr.Dataset(variables, {"time": times, **grid})
