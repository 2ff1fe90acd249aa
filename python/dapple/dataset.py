"""Runs and sweeps as lazy xarray Datasets."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
import xarray as xr
from xarray.backends import BackendArray, BackendEntrypoint
from xarray.core import indexing

from dapple import frames, tables
from dapple.errors import InputError
from dapple.request import PathLike


class Field(BackendArray):
    """One field of many frames. `paths` has an axis for each key and one for time, and None where there is no frame."""

    def __init__(self, name: str, dtype: np.dtype[Any], paths: npt.NDArray[np.object_], shape: tuple[int, ...]) -> None:
        self.name, self.dtype, self.paths, self.shape = name, dtype, paths, paths.shape + shape

    def __getitem__(self, key: indexing.ExplicitIndexer) -> Any:
        return indexing.explicit_indexing_adapter(key, self.shape, indexing.IndexingSupport.OUTER, self._read)

    def _read(self, key: tuple[Any, ...]) -> npt.NDArray[Any]:
        wanted = [np.arange(size)[part] for size, part in zip(self.shape, key, strict=True)]
        indices = [np.atleast_1d(part) for part in wanted]
        paths, in_space = self.paths[np.ix_(*indices[: self.paths.ndim])], indices[self.paths.ndim :]
        in_space = [np.zeros(1, np.intp)] * (3 - len(in_space)) + in_space
        values = np.full((*paths.shape, *map(len, in_space)), np.nan, self.dtype)
        for place, path in np.ndenumerate(paths):
            if path is not None:
                frames.read_into(values[place], path, self.name, in_space)
        return values.reshape([part.size for part in wanted if part.ndim > 0])


def open_frames(runs: npt.NDArray[np.object_], dimensions: list[str]) -> xr.Dataset:
    """Of an array of run directories, in which None stands for a missing one."""
    listed = {place: frames.list_frames(run) for place, run in np.ndenumerate(runs) if run is not None}
    times = sorted({time for own in listed.values() for time in own})
    paths = np.full((*runs.shape, len(times)), None, object)
    layouts = []
    for place, own in listed.items():
        paths[place] = [own.get(time) for time in times]
        # A run that is continued may change its fields.
        layouts += [frames.read_layout(own[time]) for time in sorted({min(own), max(own)})] if own else []
    if not layouts:
        return xr.Dataset(coords={"time": np.zeros(0)})
    if not all(all(map(np.array_equal, own.coordinates, layouts[0].coordinates)) for own in layouts):
        raise InputError("the members of this sweep have different grids; open each one, in its folder members/")
    axes = {name: axis for name, axis in zip("zyx", layouts[0].coordinates, strict=True) if len(axis) > 1}
    variables = {}
    for name in dict.fromkeys(name for own in layouts for name in own.fields):
        dtype = np.result_type(*{own.fields[name] for own in layouts if name in own.fields})
        array = indexing.LazilyIndexedArray(Field(name, dtype, paths, tuple(map(len, axes.values()))))
        chunks = dict.fromkeys([*dimensions, "time"], 1)
        variable = xr.Variable([*dimensions, "time", *axes], array, encoding={"preferred_chunks": chunks})
        variables[name + "_" * (name in (*dimensions, "time"))] = variable
    return xr.Dataset(variables, {"time": times, **axes})


def open_sweep(directory: Path) -> xr.Dataset:
    keys, members = tables.read_members(directory)
    if tables.is_chain(members) or not keys:
        dimensions = ["member"]
        summary = members.rename_axis("member").to_xarray().set_coords(keys)
    else:
        dimensions = keys
        summary = members.set_index(keys).to_xarray()
    runs = np.full(summary["directory"].shape, None, object)
    for place, name in np.ndenumerate(summary["directory"].values):
        if isinstance(name, str):
            runs[place] = directory / name
    data = open_frames(runs, dimensions).assign_coords(summary.coords)
    for name, column in summary.drop_vars(["directory", "step", "message"], errors="ignore").data_vars.items():
        data[f"final_{name}" if name in data.variables else name] = column
    for key in keys:
        if (short := key.removeprefix("parameters.")) not in data.variables:
            data = data.assign_coords({short: data[key].variable.to_base_variable()})
            data = data.set_xindex(short) if key in dimensions else data
    return data


class Backend(BackendEntrypoint):
    """For ``xarray.open_dataset(path, engine="dapple")``."""

    description = "Opens the directory of a Dapple run or sweep"

    def open_dataset(  # type: ignore[override]
        self, filename_or_obj: Any, *, drop_variables: str | Iterable[str] | None = None
    ) -> xr.Dataset:
        directory = tables.find_directory(filename_or_obj)
        if tables.is_sweep(directory):
            data = open_sweep(directory)
        else:
            data = open_frames(np.array(directory, object), [])
            data.attrs["configuration"] = (directory / "config.yaml").read_text()
        data.attrs["directory"] = str(directory)
        return data.drop_vars(drop_variables or [], errors="ignore")

    def guess_can_open(self, filename_or_obj: Any) -> bool:
        is_path = isinstance(filename_or_obj, str | os.PathLike)
        return is_path and (tables.is_run(Path(filename_or_obj)) or tables.is_sweep(Path(filename_or_obj)))


def open(path: PathLike, **options: Any) -> xr.Dataset:
    """The frames of a run so far, over time, z, y and x. Only the parts that are used are read.

    A sweep has a further dimension for each key, such as "parameters.F", which `sel` also knows as F; a chain has the
    one dimension "member". It also holds each member's status and last values. What a member lacks is NaN.

    The options go to `xarray.open_dataset`, such as ``chunks={}`` for Dask.
    """
    return xr.open_dataset(tables.find_directory(path), **{"engine": Backend, "cache": False, **options})
