"""The CSV files of runs and sweeps, as DataFrames."""

import io
import re
from collections.abc import Container
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

import pandas as pd
import yaml

from dapple.errors import InputError
from dapple.request import PathLike


def is_sweep(directory: Path) -> bool:
    return (directory / ".sweep").is_file()


def is_run(directory: Path) -> bool:
    return (directory / "config.yaml").is_file() and any(
        (directory / index).is_file() for index in ("fields.pvd", "surfaces.pvd")
    )


def find_directory(path: PathLike) -> Path:
    directory = Path(path).expanduser().absolute()
    if directory.name == "fields.pvd":
        directory = directory.parent
    if not directory.exists():
        raise FileNotFoundError(f"there is no {path}")
    if not is_run(directory) and not is_sweep(directory):
        raise InputError(f"{path} is not the directory of a run or a sweep")
    return directory


def without_guard(cell: str) -> str:
    """An apostrophe keeps spreadsheets from running a text as a formula."""
    return re.sub(r"^'(?=[' ]*[=+\-@\t\r])", "", cell)


def with_numbers(table: pd.DataFrame, whole_columns: Container[str] = ("step", "sign")) -> pd.DataFrame:
    """From a table of texts. Python converts them, since pandas may miss the last bit."""

    def convert(name: str) -> pd.Series:
        cells = table[name].astype(object)
        for kind in (int, float) if name in whole_columns else (float,):
            with suppress(ValueError, OverflowError):
                return cells.mask(cells == "", "nan").astype(kind)
        return cells.map(without_guard)

    return pd.DataFrame({without_guard(name): convert(name) for name in table.columns})


def read_texts(path: Path) -> pd.DataFrame:
    """Without a last row that is still being written."""
    data = path.read_bytes()
    return pd.read_csv(io.BytesIO(data[: data.rfind(b"\n") + 1]), dtype=object, na_filter=False)


def members_under_way(sweep: Path) -> pd.DataFrame:
    """A sweep writes its table when it ends or stops. Until then, the names of its members tell their values."""
    rows = []
    for member in sorted(filter(is_run, sweep.glob("members/*"))):
        parameters = yaml.safe_load((member / "config.yaml").read_text()).get("parameters") or {}
        pairs = [map(unquote, pair.split("=")) for pair in member.name.split(",") if "=" in pair]
        row = {f"parameters.{key}" if key in parameters else key: value for key, value in pairs}
        rows.append(row | {"status": "running", "directory": f"members/{member.name}"})
    return pd.DataFrame(rows, columns=list(rows[0]) if rows else ["status", "directory"])


def read_members(sweep: Path) -> tuple[list[str], pd.DataFrame]:
    """The keys that are varied, and a row for each member."""
    path = sweep / "sweep.csv"
    table = read_texts(path) if path.exists() else members_under_way(sweep)
    keys = list(table.columns[: list(table.columns).index("status")])
    return keys, with_numbers(table, [*keys, "step"])


def is_chain(members: pd.DataFrame) -> bool:
    return bool(len(members) and members["directory"].str.match(r"members/\d{5},").all())


def read_rows(path: PathLike, name: str, key: str) -> pd.DataFrame:
    directory = find_directory(path)
    tables = []
    if is_sweep(directory):
        keys, members = read_members(directory)
        for number, member in enumerate(members.to_dict("records")):
            if (file := directory / member["directory"] / name).exists():
                rows = with_numbers(read_texts(file))
                labels = ({"member": number} if is_chain(members) else {}) | {key: member[key] for key in keys}
                tables.append(pd.concat([pd.DataFrame(labels, index=rows.index), rows], axis=1))
    elif (directory / name).exists():
        tables.append(with_numbers(read_texts(directory / name)))
    if not tables:
        raise InputError(f"{path} has no {name}; a model asks for it with {key}")
    return pd.concat(tables, ignore_index=True)


def diagnostics(path: PathLike) -> pd.DataFrame:
    """The rows of a run's diagnostics.csv so far. For a sweep those of all members, with a column for each key."""
    return read_rows(path, "diagnostics.csv", "diagnostics.values")


def tips(path: PathLike) -> pd.DataFrame:
    """The same for tips.csv: the columns step, time, x, y, z and sign."""
    return read_rows(path, "tips.csv", "diagnostics.tips")


def spectra(path: PathLike) -> pd.DataFrame:
    """The same for spectrum.csv: a row for each time and wavenumber."""
    return read_rows(path, "spectrum.csv", "diagnostics.spectrum")
