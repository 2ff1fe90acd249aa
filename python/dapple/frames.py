"""Reads the frames that Dapple writes, a part at a time. docs/formats.md describes them."""

import base64
import mmap
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import numpy.typing as npt

Indices = npt.NDArray[np.intp]

TYPES: dict[bytes, np.dtype[Any]] = {b"Float32": np.dtype("<f4"), b"Float64": np.dtype("<f8"), b"UInt8": np.dtype("u1")}
ARRAY_TAG = re.compile(rb'\s*<DataArray type="(\w+)" Name="([^"]*)"( NumberOfComponents="3")?[^>]*>\s*')
SIZE_BYTES = 8  # that open each array


def list_frames(run: Path, folder: str) -> dict[float, Path]:
    """By time. The end of the index may be missing, while a run adds to it."""
    index = run / f"{folder}.pvd"
    entries = re.findall(r'timestep="([^"]+)" file="([^"]+)"/>', index.read_text()) if index.exists() else []
    return {float(time): run / name for time, name in entries}


def read_extent(text: str) -> list[range]:
    """As [z, y, x]."""
    ends = list(map(int, text.split()))
    return [range(ends[axis], ends[axis + 1] + 1) for axis in (4, 2, 0)]


class Image:
    """A .vti file: where its arrays lie, in base64."""

    def __init__(self, data: mmap.mmap) -> None:
        self._data = data
        start = data.find(b"<PointData")
        head = data[: max(start, 0)].decode()
        self.attributes = dict(re.findall(r'(\w+)="([^"]*)"', head))
        if self.attributes.get("header_type") != "UInt64" or "compressor" in self.attributes:
            raise ValueError("it has another form")
        self.extent = read_extent(self.attributes["Extent"])
        self.arrays: dict[str, tuple[np.dtype[Any], int, int | None]] = {}  # type, start, and component of a vector
        place = data.find(b">", start) + 1
        while tag := ARRAY_TAG.match(data, place):
            kind, name = TYPES[tag[1]], tag[2].decode()
            if tag[3]:
                self.arrays |= {f"{name}[{axis + 1}]": (kind, tag.end(), axis) for axis in range(3)}
            else:
                self.arrays[name] = (kind, tag.end(), None)
            size = SIZE_BYTES + (3 if tag[3] else 1) * kind.itemsize * int(np.prod([len(axis) for axis in self.extent]))
            if (place := data.find(b"</DataArray>", tag.end() + size * 4 // 3)) < 0:
                raise ValueError("it is cut short")
            place += len(b"</DataArray>")

    def read(self, name: str, indices: Sequence[Indices]) -> npt.NDArray[Any]:
        """Decodes only the rows from the first that is wanted to the last."""
        kind, start, component = self.arrays[name]
        z, y, x = (wanted - axis.start for wanted, axis in zip(indices, self.extent, strict=True))
        rows, width = z[:, None] * len(self.extent[1]) + y, len(self.extent[2])
        if component is not None:
            x, width = 3 * x + component, 3 * width
        first, end = (SIZE_BYTES + int(row) * width * kind.itemsize for row in (rows.min(), rows.max() + 1))
        decoded = base64.b64decode(self._data[start + first // 3 * 4 : start + -(-end // 3) * 4], validate=True)
        values = np.frombuffer(decoded, kind, (end - first) // kind.itemsize, first % 3).reshape(-1, width)
        return np.asarray(values[(rows - rows.min())[..., None], x])


@contextmanager
def open_image(path: Path) -> Iterator[Image]:
    try:
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            yield Image(data)
    except (ValueError, KeyError) as error:
        raise OSError(f"{path} is not a frame as Dapple writes it: {error}") from None


def list_pieces(frame: Path) -> list[tuple[Path, list[range]]]:
    """Of a .pvti file, each with its extent."""
    pieces = ElementTree.parse(frame).iter("Piece")
    return [(frame.parent / piece.attrib["Source"], read_extent(piece.attrib["Extent"])) for piece in pieces]


@dataclass
class Layout:
    """The coordinates as [z, y, x], and the type of each field."""

    coordinates: list[npt.NDArray[np.float64]]
    fields: dict[str, np.dtype[Any]]


def read_layout(frame: Path) -> Layout:
    # The last piece ends where the whole does.
    with open_image(list_pieces(frame)[-1][0] if frame.suffix == ".pvti" else frame) as image:
        origin, spacing = (map(float, reversed(image.attributes[key].split())) for key in ("Origin", "Spacing"))
        dimensions = sum(axis.stop > 1 for axis in image.extent)  # a vector's further components are padding
        return Layout(
            [a + h * np.arange(axis.stop) for a, h, axis in zip(origin, spacing, image.extent, strict=True)],
            {
                name: kind
                for name, (kind, _, axis) in image.arrays.items()
                if kind.kind == "f" and (axis or 0) < dimensions
            },
        )


def read_into(values: npt.NDArray[Any], frame: Path, name: str, indices: Sequence[Indices]) -> npt.NDArray[Any]:
    """Sets the values at these indices along z, y and x, if the frame has the field, and returns them."""
    whole = [range(np.iinfo(np.intp).max)] * 3
    for path, extent in list_pieces(frame) if frame.suffix == ".pvti" else [(frame, whole)]:
        inside = [np.flatnonzero((i >= axis.start) & (i < axis.stop)) for i, axis in zip(indices, extent, strict=True)]
        if all(map(len, inside)):
            with open_image(path) as image:
                if name in image.arrays:
                    values[np.ix_(*inside)] = image.read(name, [i[own] for i, own in zip(indices, inside, strict=True)])
    return values
