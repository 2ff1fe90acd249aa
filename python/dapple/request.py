"""Turns a model and its settings into the text that the library reads, as the command would be given it."""

import json
import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
import pandas as pd

from dapple import _core
from dapple.errors import InputError

PathLike = str | os.PathLike[str]
Model = PathLike | Mapping[str, Any]
Settings = Mapping[str, Any] | None


def real_array(values: object, name: str) -> npt.NDArray[np.float64]:
    """In double precision, with NaN for what is masked."""
    try:
        array = np.asanyarray(values)
    except ValueError as error:
        raise InputError(f"{name} was given no regular array: {error}") from None
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name} needs real numbers, and was given {type(values).__name__} of type {array.dtype}")
    if array.ndim > 0 and set(getattr(values, "dims", ())) == set("xyz"[: array.ndim]):
        array = array.transpose([values.dims.index(axis) for axis in "zyx"[-array.ndim :]])  # type: ignore[attr-defined]
    if isinstance(array, np.ma.MaskedArray):
        array = np.where(array.mask, np.nan, array.data)
    return np.asarray(array, np.float64, order="C")


def as_text(value: Any, name: str) -> str:
    """JSON, which is YAML too."""

    def plain(other: Any) -> Any:
        if isinstance(other, np.generic | np.ndarray | pd.Series | pd.Index):
            return other.tolist()
        if isinstance(other, os.PathLike):
            return os.fspath(other)
        if isinstance(other, Mapping | range):
            return dict(other) if isinstance(other, Mapping) else list(other)
        raise TypeError(f"it holds an object of type {type(other).__name__}")

    try:
        return json.dumps(value, default=plain, ensure_ascii=False)
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"{name} must be made of numbers, texts, lists and dicts, but {error}") from None


class ArrayFiles:
    """Gives arrays to the library as inputs, through temporary files."""

    def __init__(self, stack: ExitStack) -> None:
        self._stack = stack
        self.settings: list[str] = []

    def replace(self, value: Any, keys: tuple[str, ...]) -> Any:
        """The value at these keys of a model, with no array where a field is meant."""
        if isinstance(value, Mapping) and len(keys) < 3:
            return {key: self.replace(item, (*keys, str(key))) for key, item in value.items()}
        if not hasattr(value, "__array__") or np.ndim(value) == 0:
            return value
        if len(keys) == 2 and keys[0] == "inputs":
            return self._save(value, ".".join(keys))
        if len(keys) == 3 and keys[::2] == ("species", "initial"):
            name = f"{keys[1]}_initial_values"
            self.settings.append(f"inputs.{name}={as_text(self._save(value, '.'.join(keys)), name)}")
            return name
        return value

    def _save(self, value: Any, name: str) -> dict[str, str]:
        folder = Path(self._stack.enter_context(tempfile.TemporaryDirectory(prefix="dapple-")))
        if isinstance(value, pd.Series):
            rows = np.column_stack([real_array(value.index, f"the index of {name}"), real_array(value, name)])
            np.savetxt(folder / "series.csv", rows, "%.17g", ",", header="time,value", comments="")
            return {"file": str(folder / "series.csv"), "time": "time", "column": "value"}
        np.save(folder / "array.npy", real_array(value, name))
        return {"file": str(folder / "array.npy")}


@contextmanager
def request_for(
    model: Model, settings: Settings, output: PathLike | None = None, start: PathLike | None = None, fresh: bool = False
) -> Iterator[_core.Request]:
    def encoded(path: PathLike) -> bytes:
        if b"\0" in os.fsencode(path):
            raise InputError(f"{path!r} is not a path")
        return os.fsencode(Path(path).expanduser())

    if not isinstance(model, str | os.PathLike | Mapping):
        raise InputError(f"a model is the path of a YAML file, or a dict, and not {type(model).__name__}")
    if not isinstance(settings, Mapping | None):
        raise InputError('`set` is a dict of keys and values, such as {"time.end": 100}')
    with ExitStack() as stack:
        files = ArrayFiles(stack)
        is_dict = isinstance(model, Mapping)
        text = as_text(files.replace(model, ()), "the model") if is_dict else None
        written = [
            f"{key}={as_text(files.replace(value, tuple(str(key).split('.'))), key)}"
            for key, value in (settings or {}).items()
        ]
        yield _core.Request(
            b"model" if isinstance(model, Mapping) else encoded(model),
            text,
            written + files.settings,
            None if output is None else encoded(output),
            None if start is None else encoded(start),
            bool(fresh),
        )
