"""Keeps to the frames of one run, while its files are moved aside, written again or replaced by another run's."""

import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

import yaml

from dapple import frames

Stamp = tuple[int, int, int]
Result = TypeVar("Result")


def stamp_of(path: Path) -> Stamp | None:
    """What a file keeps when it is moved. Dapple never changes a frame in place."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size


class OpenedRun:
    """The frames that a run has now. `frames` has their files by time, relative to the run's directory."""

    def __init__(self, directory: Path, folder: str = "fields") -> None:
        self._directory = self._last_home = directory
        configuration = {Path("config.yaml"): stamp_of(directory / "config.yaml")}
        has_configuration = configuration[Path("config.yaml")] is not None
        self.configuration = (
            yaml.load((directory / "config.yaml").read_text(), yaml.BaseLoader) if has_configuration else {}
        )
        listed = {at: path.relative_to(directory) for at, path in frames.list_frames(directory, folder).items()}
        self._stamps = {frame: stamp for frame in listed.values() if (stamp := stamp_of(directory / frame))}
        self.frames = {at: frame for at, frame in listed.items() if frame in self._stamps}
        # A retreat leaves the first of these alone, and a continuation the second. Another run replaces both.
        self._marks = configuration | dict(list(self._stamps.items())[:1])

    def _homes(self) -> Iterator[Path]:
        """Where `fresh` or a new name may have taken the run, or its sweep."""
        directory = self._directory
        yield from dict.fromkeys([self._last_home, directory])
        if directory.parent.name == "members":
            yield from (sweep / "members" / directory.name for sweep in directory.parents[2].glob("*"))
        yield from directory.parent.glob("*")

    def _is_home(self, home: Path) -> bool:
        return any(stamp and stamp_of(home / name) == stamp for name, stamp in self._marks.items())

    def _find(self, frame: Path) -> tuple[Path, Stamp | None]:
        """The file as it was, or else as the same run has written it again. With no stamp, it has yet to."""
        known, rewritten = self._stamps[frame], None
        for home in self._homes():
            stamp = stamp_of(home / frame)
            if stamp == known or (stamp and self._is_home(home)):
                self._last_home = home
                return home / frame, stamp
            for aside in home.glob("earlier-*"):
                if stamp_of(aside / frame) == known:
                    return aside / frame, known
            rewritten = rewritten or (home / frame if self._is_home(home) else None)
        if rewritten is None:
            raise OSError(
                f"the run that was opened in {self._directory} has been deleted, replaced or moved away; open it "
                "again, or load() a Dataset that must outlive its files"
            )
        return rewritten, None

    def read(self, frame: Path, reader: Callable[[Path], Result]) -> Result | None:
        """What `reader` makes of the file. None, with a warning, if the run has taken the frame back."""
        for patience in (0.01, 0.1, 1, 0):
            path, stamp = self._find(frame)
            if stamp is None:
                text = f"the run in {self._directory} has taken back frames; they are NaN until it writes them again"
                warnings.warn(text, RuntimeWarning, stacklevel=2)
                return None
            try:
                result = reader(path)
                if stamp_of(path) == stamp:
                    return result
            except FileNotFoundError:
                if not patience:
                    raise
            time.sleep(patience)  # while its files are moved
        raise OSError(f"{path} changes while it is read")
