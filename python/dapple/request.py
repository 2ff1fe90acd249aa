"""Turns a model and its settings into the text that the library reads, as the command would be given it."""

import json
import numbers
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from dapple import _core
from dapple.arrays import Labelled, as_field, as_series, with_labels
from dapple.errors import InputError

PathLike = str | os.PathLike[str]
Model = PathLike | Mapping[str, Any]
Settings = Mapping[str, Any] | None


def as_text(value: Any, name: str) -> str:
    """JSON, which is YAML too."""

    def plain(other: Any) -> Any:
        if isinstance(other, np.generic | np.ndarray | pd.Series | pd.Index | xr.DataArray):
            return np.asarray(other).tolist()
        if isinstance(other, complex):
            return f"{other.real!r} + {other.imag!r}i"
        if isinstance(other, os.PathLike):
            return os.fspath(other)
        if isinstance(other, Mapping | range):
            return dict(other) if isinstance(other, Mapping) else list(other)
        raise TypeError(f"it holds an object of type {type(other).__name__}")

    try:
        return json.dumps(value, default=plain, ensure_ascii=False)
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"{name} must be made of numbers, texts, lists and dicts, but {error}") from None


def positive_count(value: Any, name: str) -> int:
    if not isinstance(value, numbers.Integral) or not 0 < int(value) < 2**31:
        raise InputError(f"{name} must be a whole number from 1 up, not {value!r}")
    return int(value)


def is_array(value: object) -> bool:
    return hasattr(value, "__array__") and getattr(value, "ndim", 1) > 0


class ArrayInputs:
    """Takes the arrays out of a model. Each becomes an input, whose `file` names it."""

    def __init__(self) -> None:
        self.arrays: dict[str, Labelled] = {}
        self.settings: list[str] = []

    def replace(self, value: Any, keys: tuple[str, ...]) -> Any:
        """The value at these keys of a model, with no array where a field is meant."""
        is_input, name = len(keys) == 2 and keys[0] == "inputs", ".".join(keys)
        if is_input and isinstance(value, Mapping) and is_array(value.get("file")):
            return {**value, **self.replace(value["file"], keys)}
        if isinstance(value, Mapping) and not is_array(value) and len(keys) < 3:
            return {key: self.replace(item, (*keys, str(key))) for key, item in value.items()}
        if not is_array(value):
            return value
        if is_input:
            series = as_series(value, name)
            entry = self._keep(series or as_field(value, name), name)
            return entry | {"time": "time", "column": "value"} if series else entry
        if len(keys) == 3 and keys[::2] == ("inputs", "file"):
            return self._keep(as_field(value, name), name)["file"]
        if len(keys) == 3 and keys[::2] == ("species", "initial"):
            species, bracket, subscripts = keys[1].replace(" ", "").partition("[")
            return self._initial(value, f"{species}_initial_values", bracket + subscripts, name)
        return value

    def _initial(self, values: Any, own: str, subscripts: str, name: str) -> str:
        """A formula of new inputs. The array of a family has an axis for each index, before those of space."""
        with_labels(values, name)  # names a Dataset, which NumPy cannot look into
        if np.iscomplexobj(values):
            real = self._initial(values.real, f"{own}_re", subscripts, f"{name}.real")
            return f"{real} + 1i*{self._initial(values.imag, f'{own}_im', subscripts, f'{name}.imag')}"
        places = re.findall(r"\w+", subscripts)
        indices = [place for place in places if not place.isdigit()]
        own = "_".join([own, *(place for place in places if place.isdigit())])
        for member in np.ndindex(np.shape(values)[: len(indices)]):
            suffix = f"[{','.join(str(number + 1) for number in member)}]" if member else ""
            entry = self._keep(as_field(values[member] if member else values, name), name + suffix)
            self.settings.append(f"inputs.{own}{suffix}={as_text(entry, name)}")
        return f"{own}[{','.join(indices)}]" if indices else own

    def _keep(self, array: Labelled, name: str) -> dict[str, str]:
        self.arrays[file := f"the array for {name}"] = array
        return {"file": file}


def request_for(
    model: Model, settings: Settings, output: PathLike | None = None, start: PathLike | None = None, fresh: bool = False
) -> _core.Request:
    def encoded(path: PathLike) -> bytes:
        if b"\0" in os.fsencode(path):
            raise InputError(f"{path!r} is not a path")
        return os.fsencode(Path(path).expanduser())

    if not isinstance(model, str | os.PathLike | Mapping):
        raise InputError(f"a model is the path of a YAML file, or a dict, and not {type(model).__name__}")
    if not isinstance(settings, Mapping | None):
        raise InputError('`set` is a dict of keys and values, such as {"time.end": 100}')
    inputs = ArrayInputs()
    text = as_text(inputs.replace(model, ()), "the model") if isinstance(model, Mapping) else None
    written = [
        f"{key}={as_text(inputs.replace(value, tuple(str(key).split('.'))), key)}"
        for key, value in (settings or {}).items()
    ]
    return _core.Request(
        b"model" if isinstance(model, Mapping) else encoded(model),
        text,
        written + inputs.settings,
        None if output is None else encoded(output),
        None if start is None else encoded(start),
        bool(fresh),
        inputs.arrays,
    )
