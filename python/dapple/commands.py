"""The commands of `dapple`, as functions. In each, `set` changes keys of the model as `--set` does."""

import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
import yaml

from dapple import _core, dataset, tables
from dapple.composites import parts_of
from dapple.errors import InputError
from dapple.reporter import Reporter
from dapple.request import Model, PathLike, Settings, as_text, positive_count, request_for


def new(name: str) -> dict[str, Any]:
    """One of the shipped models, such as "gray-scott", to change or to run."""
    model: dict[str, Any] = yaml.safe_load(_core.shipped_model(name))
    return model


def run(
    model: Model,
    output: PathLike | None = None,
    *,
    set: Settings = None,
    start_from: PathLike | None = None,
    fresh: bool = False,
    max_steps: int | None = None,
    wall_seconds: float | None = None,
    progress: bool = True,
) -> xr.Dataset:
    """Starts a run, or continues it from its newest checkpoint, and returns what `open` does.

    The directory is `output`, or else runs/<the file's stem>; for a dict, runs/model. A run directory in place of the
    model is resumed. `start_from` takes the fields of a checkpoint or of another run, and `fresh` moves an earlier run
    aside. `max_steps`, `wall_seconds` and Ctrl-C stop it with a checkpoint, from which the same call goes on.
    """
    if max_steps is not None and not 0 <= max_steps < 1e12:
        raise InputError(f"max_steps must be a count of steps, not {max_steps}")
    request = request_for(model, set, output, start_from, fresh)
    with Reporter(progress) as reporter:
        directory = _core.run(request, None if max_steps is None else int(max_steps), wall_seconds, reporter)
    return dataset.open(os.fsdecode(directory))


def sweep(
    model: Model,
    vary: Mapping[str, Iterable[Any]],
    output: PathLike | None = None,
    *,
    set: Settings = None,
    chain: bool = False,
    start_from: PathLike | None = None,
    fresh: bool = False,
    progress: bool = True,
) -> xr.Dataset:
    """Runs every combination of the values in `vary`, such as ``{"parameters.F": [0.03, 0.04]}``, side by side.

    Returns what `open` does. Members that have finished are not run again, and one that diverges gives a warning. With
    `chain`, each member starts from the end of the one before.
    """
    if not isinstance(vary, Mapping) or not vary:
        raise InputError('`vary` is a dict of keys and their values, such as {"parameters.F": [0.03, 0.04]}')
    variations = []
    for key, values in vary.items():
        if isinstance(values, str) or not isinstance(values, Iterable):
            raise InputError(f"vary: {key} needs a list of values")
        words = (value if isinstance(value, str) else as_text(value, key) for value in values)
        variations.append(f"{key}={','.join(words)}")
    request = request_for(model, set, output, start_from, fresh)
    with Reporter(progress) as reporter:
        directory = _core.sweep(request, variations, bool(chain), reporter)
    return dataset.open(os.fsdecode(directory))


def stability(model: Model, set: Settings = None, *, count: int = 6) -> dict[str, Any]:
    """The uniform steady states and the waves that grow on them, as `dapple stability --json` gives them.

    With a run's directory in place of the model, it gives `count` eigenvalues about that run's last state.
    """
    request = request_for(model, set)
    if isinstance(model, Mapping) or not Path(model).expanduser().is_dir():
        text = _core.stability(request)
    else:
        with Reporter(True) as reporter:
            text = _core.stability_of_run(request, positive_count(count, "count"), reporter)
    found: dict[str, Any] = json.loads(text)
    return found


def gradient(
    model: Model, of: str, by: str | Iterable[str], set: Settings = None, *, progress: bool = True
) -> dict[str, Any]:
    """The "value" of a diagnostic at the end of a run, and its "gradient": a dict with the names in `by`.

    Those are parameters, "inputs.NAME" or "initial.NAME". The last two give the derivative by the value at each point.
    """
    names = [by] if isinstance(by, str) else [str(name) for name in by]
    with Reporter(progress) as reporter:
        value, slopes = _core.gradient(request_for(model, set), str(of), names, reporter)
    parts = {name: own if own.size > 1 else own[0] for name, own in slopes}

    def whole(name: str) -> Any:
        section = name[: name.find(".") + 1]
        own = parts_of(name[len(section) :], (part[len(section) :] for part in parts if part.startswith(section)))
        values = np.array([parts[section + part] for part in own.flat])
        return values.reshape(own.shape + values.shape[1:]) if own.ndim + values.ndim > 1 else float(values[0])

    return {"value": value, "gradient": {name: whole(name) for name in names}}


def branch(
    model: Model,
    vary: Mapping[str, tuple[float, float]],
    output: PathLike | None = None,
    *,
    set: Settings = None,
    points: int = 200,
    branches: int = 8,
    fresh: bool = False,
    progress: bool = True,
) -> pd.DataFrame:
    """Follows steady states over a range such as ``{"parameters.B": (2, 4)}``, and returns the rows of branch.csv.

    It follows at most so many `branches`, each for at most so many `points`. After Ctrl-C the same call goes on.
    """
    try:
        ((key, (first, last)),) = vary.items()
        variation = f"parameters.{key.removeprefix('parameters.')}={float(first)!r}:{float(last)!r}"
    except (AttributeError, TypeError, ValueError):
        raise InputError('`vary` is one parameter and its range, such as {"parameters.B": (2, 4)}') from None
    request = request_for(model, set, output, None, fresh)
    limits = positive_count(points, "points"), positive_count(branches, "branches")
    with Reporter(progress) as reporter:
        directory = Path(os.fsdecode(_core.branch(request, variation, *limits, reporter)))
    texts = tables.read_texts(directory / "branch.csv")
    table = tables.with_numbers(texts, ("branch", "unstable")).assign(point=texts["point"])
    table.attrs["directory"] = str(directory)
    return table


def converge(model: Model, set: Settings = None, *, tolerance: float = 1e-3, progress: bool = True) -> dict[str, Any]:
    """The errors of step and grid, and settings that meet the tolerance, as `dapple converge --json` gives them."""
    with Reporter(progress) as reporter:
        found: dict[str, Any] = json.loads(_core.converge(request_for(model, set), tolerance, reporter))
    return found
