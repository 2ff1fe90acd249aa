"""Runs and sweeps as lazy xarray Datasets."""

import os
from collections.abc import Iterable
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
import xarray as xr
from xarray.backends import BackendArray, BackendEntrypoint
from xarray.core import indexing

from dapple import frames, surfaces, tables
from dapple.composites import Composite, composites_of, index_names
from dapple.errors import InputError
from dapple.opened_run import OpenedRun
from dapple.request import PathLike

Objects = npt.NDArray[np.object_]

# Nothing is encoded, so these options of xarray change nothing.
DECODERS = ("mask_and_scale", "decode_times", "decode_timedelta", "use_cftime", "concat_characters", "decode_coords")


class Field(BackendArray):
    """One field of many runs, which have an axis for each key. `paths` has one more for time.

    Both hold None for what is missing. The subscripts of the field come between time and space.
    """

    def __init__(
        self, whole: Composite, dtype: np.dtype[Any], runs: Objects, paths: Objects, shape: tuple[int, ...]
    ) -> None:
        self.parts, self.runs, self.paths, self.shape = whole.parts, runs, paths, paths.shape + whole.shape + shape
        self.dtype = np.result_type(dtype, np.complex64) if whole.is_complex else dtype

    def __getitem__(self, key: indexing.ExplicitIndexer) -> Any:
        return indexing.explicit_indexing_adapter(key, self.shape, indexing.IndexingSupport.OUTER, self._read)

    def _read(self, key: tuple[Any, ...]) -> npt.NDArray[Any]:
        wanted = [np.arange(size)[part] for size, part in zip(self.shape, key, strict=True)]
        indices = [np.atleast_1d(part) for part in wanted]
        first, last = self.paths.ndim, self.paths.ndim + self.parts.ndim - 1
        chosen, parts, in_space = np.ix_(*indices[:first]), self.parts[np.ix_(*indices[first:last])], indices[last:]
        paths, runs = self.paths[chosen], np.broadcast_to(self.runs[..., None], self.paths.shape)[chosen]
        in_space = [np.zeros(1, np.intp)] * (3 - len(in_space)) + in_space
        values = np.full((*paths.shape, *parts.shape[:-1], *map(len, in_space)), np.nan, self.dtype)
        for (place, path), (member, name) in product(np.ndenumerate(paths), np.ndenumerate(parts)):
            target = (values.imag if member[-1] else values.real)[place + member[:-1]]
            reader = partial(frames.read_into, target, name=str(name), indices=in_space)
            if path is not None and runs[place].read(path, reader) is None:
                target[...] = np.nan
        return values.reshape([part.size for part in wanted if part.ndim > 0])


class SurfaceField(BackendArray):
    """One field on the surfaces of a run, over time, its subscripts and the vertices."""

    def __init__(self, whole: Composite, dtype: np.dtype[Any], run: OpenedRun, vertices: int) -> None:
        self.parts, self.run, self.shape = whole.parts, run, (len(run.frames), *whole.shape, vertices)
        self.dtype = np.result_type(dtype, np.complex64) if whole.is_complex else dtype

    def __getitem__(self, key: indexing.ExplicitIndexer) -> Any:
        return indexing.explicit_indexing_adapter(key, self.shape, indexing.IndexingSupport.BASIC, self._read)

    def _read(self, key: tuple[Any, ...]) -> npt.NDArray[Any]:
        paths = np.asarray(np.array(list(self.run.frames.values()), object)[key[0]])
        values = np.full((*paths.shape, *self.shape[1:]), np.nan, self.dtype)
        for (place, path), (member, name) in product(np.ndenumerate(paths), np.ndenumerate(self.parts)):
            field = self.run.read(path, partial(surfaces.read_field, name=str(name)))
            (values.imag if member[-1] else values.real)[place + member[:-1]] = np.nan if field is None else field
        return values[(..., *key[1:])]


def subscript_dimensions(name: str, whole: Composite, declared: list[str], taken: dict[str, Any]) -> list[str]:
    """By their indices, or as "component". Their coordinates join those that are taken."""
    dimensions: list[str] = []
    for place, size in enumerate(whole.shape):
        dimension = (declared[place] if place < len(declared) else "") or "component"
        while dimension in (*dimensions, "time") or len(taken.setdefault(dimension, np.arange(size) + 1)) != size:
            dimension = f"{dimension}_" if dimension in dimensions else f"{name}_{dimension}"
        dimensions.append(dimension)
    return dimensions


def rounded(time: float) -> float:
    """Members with other steps reach the same time with another last bit."""
    return float(f"{time:.15g}")


def open_frames(runs: Objects, dimensions: list[str]) -> xr.Dataset:
    """Of an array of OpenedRun, in which None stands for a missing one."""
    present = {place: run for place, run in np.ndenumerate(runs) if run is not None}
    times = {rounded(time): time for run in reversed(present.values()) for time in run.frames}
    columns = {key: column for column, key in enumerate(sorted(times))}
    paths = np.full((*runs.shape, len(times)), None, object)
    layouts = []
    for place, run in present.items():
        for time, frame in run.frames.items():
            paths[(*place, columns[rounded(time)])] = frame
        # A run that is continued may change its fields.
        ends = sorted({min(run.frames), max(run.frames)}) if run.frames else []
        layouts += [layout for time in ends if (layout := run.read(run.frames[time], frames.read_layout))]
    if not layouts:
        return xr.Dataset(coords={"time": np.zeros(0)})
    if not all(all(map(np.array_equal, own.coordinates, layouts[0].coordinates)) for own in layouts):
        raise InputError("the members of this sweep have different grids; open each one, in its folder members/")
    axes = {name: axis for name, axis in zip("zyx", layouts[0].coordinates, strict=True) if len(axis) > 1}
    variables = {}
    subscripts: dict[str, Any] = {}
    declared = index_names(next(iter(present.values())).configuration)
    for name, whole in composites_of(dict.fromkeys(name for own in layouts for name in own.fields)).items():
        dtype = np.result_type(
            *{own.fields[part] for own in layouts for part in whole.parts.flat if part in own.fields}
        )
        array = indexing.LazilyIndexedArray(Field(whole, dtype, runs, paths, tuple(map(len, axes.values()))))
        chunks = dict.fromkeys([*dimensions, "time"], 1)
        along = [*dimensions, "time", *subscript_dimensions(name, whole, declared.get(name, []), subscripts), *axes]
        variables[name] = xr.Variable(along, array, encoding={"preferred_chunks": chunks})
    variables = {name + "_" * (name in (*dimensions, "time", *subscripts)): own for name, own in variables.items()}
    return xr.Dataset(variables, {"time": sorted(times.values()), **subscripts, **axes})


def open_surfaces(run: OpenedRun) -> xr.Dataset:
    layout = run.read(run.frames[max(run.frames)], surfaces.read_layout) if run.frames else None
    if layout is None:
        return xr.Dataset()
    mesh, numbers, fields = layout
    walls = np.array(["shape", *(run.configuration["domain"].get("compartments") or ())])
    coordinates: dict[str, Any] = {
        "time": list(run.frames),
        "vertex_area": ("vertex", mesh.areas),
        "vertex_surface": ("vertex", walls[numbers]),
        "triangles": (("triangle", "corner"), mesh.triangles),
    }
    coordinates |= {f"vertex_{axis}": ("vertex", own) for axis, own in zip("xyz", mesh.points.T, strict=False)}
    variables = {}
    subscripts: dict[str, Any] = {}
    declared = index_names(run.configuration)
    for name, whole in composites_of(fields).items():
        array = indexing.LazilyIndexedArray(SurfaceField(whole, fields[whole.parts.flat[0]], run, len(numbers)))
        along = ["time", *subscript_dimensions(name, whole, declared.get(name, []), subscripts), "vertex"]
        taken = (*coordinates, *subscripts, "vertex", "triangle", "corner")
        variables[name + "_" * (name in taken)] = xr.Variable(along, array, encoding={"preferred_chunks": {"time": 1}})
    return xr.Dataset(variables, coordinates | subscripts)


@cache
def selects_without_index() -> bool:
    """Whether this xarray does. A second index along a dimension would keep it from being stacked."""
    try:
        xr.Dataset(coords={"label": ("place", [1, 2])}).sel(label=1)
    except (KeyError, ValueError):
        return False
    return True


def plain_texts(column: xr.DataArray) -> npt.NDArray[Any]:
    """Dask and netCDF take no objects. A text that is missing becomes empty."""
    if column.dtype.kind in "biuf":
        return column.to_numpy()
    return np.where(column.isnull(), "", column.to_numpy()).astype(str)


def open_sweep(directory: Path) -> xr.Dataset:
    keys, members = tables.read_members(directory)
    if tables.is_chain(members) or not keys:
        dimensions = ["member"]
        summary = members.rename_axis("member").to_xarray().set_coords(keys)
    else:
        dimensions = keys
        summary = members.set_index(keys).to_xarray()
    summary = summary.assign_coords({key: (summary[key].dims, plain_texts(summary[key])) for key in keys})
    runs = np.full(summary["directory"].shape, None, object)
    for place, name in np.ndenumerate(summary["directory"].values):
        if isinstance(name, str):
            runs[place] = OpenedRun(directory / name)
    data = open_frames(runs, dimensions).assign_coords(summary.coords)
    for name, column in summary.drop_vars(["directory", "step", "message"], errors="ignore").data_vars.items():
        data[f"final_{name}" if name in data.variables else name] = column.dims, plain_texts(column)
    for key in keys:
        if (short := key.removeprefix("parameters.")) not in data.variables:
            data = data.assign_coords({short: data[key].variable.to_base_variable()})
            data = data.set_xindex(short) if key in dimensions and not selects_without_index() else data
    return data


def close_nothing() -> None:
    """No file stays open, but open_mfdataset needs something to call, and pickle a name for it."""


class Backend(BackendEntrypoint):
    """For ``xarray.open_dataset(path, engine="dapple")``."""

    description = "Opens the directory of a Dapple run or sweep"
    open_dataset_parameters = ("filename_or_obj", "drop_variables", *DECODERS)

    def open_dataset(
        self, filename_or_obj: Any, *, drop_variables: str | Iterable[str] | None = None, **decoders: Any
    ) -> xr.Dataset:
        if unknown := decoders.keys() - DECODERS:
            raise TypeError(f"a Dapple run is opened with no option {', '.join(unknown)}")
        directory = tables.find_directory(filename_or_obj)
        if tables.is_sweep(directory):
            data = open_sweep(directory)
        else:
            data = open_frames(np.array(OpenedRun(directory), object), [])
            if on_surfaces := open_surfaces(OpenedRun(directory, "surfaces")):
                data = xr.merge([data, on_surfaces], join="inner", compat="override") if data else on_surfaces
            data.attrs["configuration"] = (directory / "config.yaml").read_text()
        data.attrs["directory"] = str(directory)
        data = data.drop_vars([] if drop_variables is None else drop_variables, errors="ignore")
        data.set_close(close_nothing)
        return data

    def guess_can_open(self, filename_or_obj: Any) -> bool:
        is_path = isinstance(filename_or_obj, str | os.PathLike)
        return is_path and (tables.is_run(Path(filename_or_obj)) or tables.is_sweep(Path(filename_or_obj)))


def open(path: PathLike, **options: Any) -> xr.Dataset:
    """The frames of a run so far, over time, z, y and x. Only the parts that are used are read.

    A family has its indices as further dimensions, and a vector has "component". A complex field is a complex array.

    A field on a surface has the dimension "vertex", with the coordinates vertex_x, vertex_y, vertex_z, vertex_area and
    vertex_surface, and the mesh is the coordinate "triangles". A sweep has those only in its members' own directories.

    A sweep has a further dimension for each key, such as "parameters.F", which `sel` also knows as F; a chain has the
    one dimension "member". It also holds each member's status and last values. What a member lacks is NaN.

    The options go to `xarray.open_dataset`, such as ``chunks={}`` for Dask.
    """
    return xr.open_dataset(tables.find_directory(path), **{"engine": Backend, "cache": False, **options})
