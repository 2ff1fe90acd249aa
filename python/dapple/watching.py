"""Fields in motion: in a notebook while they change, and afterwards as a movie."""

import os
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path
from typing import Any

from dapple import _core
from dapple.errors import InputError
from dapple.reporter import Reporter
from dapple.request import PathLike


class Screen:
    """One output of a notebook's cell, which each picture replaces."""

    def __init__(self) -> None:
        try:
            self._ipython = import_module("IPython")
        except ImportError:
            raise InputError("show=True needs a notebook, and IPython is not installed") from None
        self._handle: Any = None
        self._cell = self._present_cell()

    def _present_cell(self) -> int | None:
        return getattr(self._ipython.get_ipython(), "execution_count", None)

    def is_in_this_cell(self) -> bool:
        return self._cell == self._present_cell()

    def __call__(self, png: bytes) -> None:
        display = import_module("IPython.display")
        if self._handle is None:
            self._handle = display.display(display.Image(png), display_id=True)
        else:
            self._handle.update(display.Image(png))


def movie(
    run: PathLike,
    output: PathLike | None = None,
    *,
    show: str | Iterable[str] = (),
    fps: float | None = None,
    progress: bool = True,
) -> Path:
    """Draws the frames of a run directory as an animated GIF, each field on one scale, and returns its path.

    That is `output`, or else movie.gif in the directory. `show` names the fields, and `fps` is the frames a second.
    """
    fields = [show] if isinstance(show, str) else list(map(str, show))
    target = None if output is None else os.fsencode(Path(output).expanduser())
    with Reporter(progress) as reporter:
        path = _core.movie(os.fsencode(Path(run).expanduser()), target, fields, fps, reporter)
    return Path(os.fsdecode(path))
