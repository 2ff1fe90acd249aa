"""Species on surfaces, and the meshes that carry them. docs/formats.md describes the files."""

import base64
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

from dapple.frames import SIZE_BYTES, TYPES

Array = npt.NDArray[np.float64]
Indices = npt.NDArray[np.intp]

ARRAY = re.compile(rb'<DataArray type="(\w+)" Name="([^"]*)"[^>]*>([^<]*)')


@dataclass(frozen=True)
class Surface:
    """The mesh of a surface species, which has one value for each of its points.

    `points` and the outward `normals` have a row for each point and a column for each axis. The sum of `areas` times
    the values is the species' integral. Each row of `triangles` has the numbers of three points; in 2D it has the two
    ends of a segment.
    """

    points: Array
    normals: Array
    areas: Array
    triangles: Indices


def read_arrays(path: Path, wanted: set[str] | None = None) -> list[tuple[str, npt.NDArray[Any]]]:
    """Of a .vtp file, flat and in its order: the time, the fields, and then the mesh."""
    kinds = TYPES | {b"Int32": np.dtype("<i4")}
    try:
        return [
            (name.decode(), np.frombuffer(base64.b64decode(text), kinds[kind], offset=SIZE_BYTES))
            for kind, name, text in ARRAY.findall(path.read_bytes())
            if wanted is None or name.decode() in wanted
        ]
    except (ValueError, KeyError) as error:
        raise OSError(f"{path} is not a frame as Dapple writes it: {error}") from None


def read_field(path: Path, name: str) -> npt.NDArray[Any]:
    """A single NaN if the frame lacks it."""
    return next((values for _, values in read_arrays(path, {name}) if values.dtype.kind == "f"), np.array(np.nan))


def read_layout(path: Path) -> tuple[Surface, Indices, dict[str, np.dtype[Any]]]:
    """The mesh, the number of each point's surface, and the type of each field."""
    arrays = read_arrays(path)
    start = [name for name, _ in arrays].index("vertex area")
    mesh = dict(arrays[start:])
    dimensions = int(mesh["offsets"][0])
    points, normals = (mesh[f"vertex {key}"].reshape(-1, 3)[:, :dimensions] for key in ("position", "normal"))
    triangles = mesh["connectivity"].reshape(-1, dimensions).astype(np.intp)
    surface = Surface(points.astype(float), normals.astype(float), mesh["vertex area"].astype(float), triangles)
    return surface, mesh["surface number"].astype(np.intp), {name: values.dtype for name, values in arrays[1:start]}
