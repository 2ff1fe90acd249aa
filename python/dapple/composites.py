"""Puts families, vectors and complex fields together from their real parts, whose names are such as re(A[2])."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt

Names = npt.NDArray[Any]  # of Python's strings

PART = re.compile(r"(?:(re|im)\()?([^\[\]()]+)((?:\[[\d,]+\])*)\)?")


@dataclass
class Composite:
    """`parts` has their names: an axis for each subscript, and a last one for the real and any imaginary part."""

    parts: Names

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.parts.shape[:-1])

    @property
    def is_complex(self) -> bool:
        return bool(self.parts.shape[-1] == 2)


def composites_of(names: Iterable[str]) -> dict[str, Composite]:
    """By the name of the whole. A plain field is a whole of one part, and so is each part of a whole that has gaps."""
    groups: dict[str, dict[tuple[int, ...], str]] = {}
    for name in names:
        match = PART.fullmatch(name)
        side, whole, subscripts = (match[1], match[2], match[3]) if match else (None, name, "")
        place = (*(int(number) - 1 for number in re.findall(r"\d+", subscripts)), int(side == "im"))
        groups.setdefault(whole, {})[place] = name
    found: dict[str, Composite] = {}
    for whole, group in groups.items():
        shape = tuple(max(along) + 1 for along in zip(*group, strict=False))
        is_lone_part = shape[-1] == 1 and next(iter(group.values())).startswith("re(")
        if is_lone_part or len({len(place) for place in group}) > 1 or np.prod(shape) != len(group):
            found |= {name: Composite(np.array([name], object)) for name in group.values()}
        else:
            found[whole] = Composite(np.array([group[place] for place in np.ndindex(shape)], object).reshape(shape))
    return found


def parts_of(name: str, known: Iterable[str]) -> Names:
    """With an axis for each subscript, and for a complex number a last one. A name that is unknown stands alone."""
    whole = composites_of(known).get(name)
    return np.array(name, object) if whole is None else whole.parts if whole.is_complex else whole.parts[..., 0]


def index_names(configuration: dict[str, object]) -> dict[str, list[str]]:
    """Of each family, as its key declares them. A subscript that is no index has an empty name."""
    found: dict[str, list[str]] = {}
    for section in ("species", "definitions", "parameters"):
        entries = configuration.get(section)
        for key in entries if isinstance(entries, dict) else ():
            if match := re.fullmatch(r"(.+?)\[(.*)\]", str(key).replace(" ", "")):
                names = ["" if name.isdigit() else name for name in match[2].split(",")]
                earlier = found.get(match[1], names)
                found[match[1]] = [first or second for first, second in zip(earlier, names, strict=True)]
    return found
