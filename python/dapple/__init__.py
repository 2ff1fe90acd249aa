"""Reaction-diffusion on a GPU or a CPU, through OpenCL.

A model is the path of a YAML file, or a dict with the same keys. `Simulation` steps one in memory; `run` and `sweep`
write directories, which `open` and `diagnostics` read.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from dapple._core import Snapshot
from dapple._core import version as __version__
from dapple.commands import converge, new, run, stability, sweep
from dapple.dataset import open
from dapple.errors import DeviceError, Divergence, InputError
from dapple.simulation import Simulation
from dapple.surfaces import Surface
from dapple.tables import diagnostics, spectra, tips
from dapple.watching import movie

if TYPE_CHECKING:
    from dapple.cellml import from_cellml
    from dapple.sbml import from_sbml
else:
    # Imported late, so that `python -m dapple.cellml` does not find itself loaded already.
    def __getattr__(name: str) -> Any:
        if name not in ("from_cellml", "from_sbml"):
            raise AttributeError(f"module 'dapple' has no attribute '{name}'")
        return getattr(import_module(f"dapple.{name.removeprefix('from_')}"), name)


__all__ = [
    "DeviceError",
    "Divergence",
    "InputError",
    "Simulation",
    "Snapshot",
    "Surface",
    "__version__",
    "converge",
    "diagnostics",
    "from_cellml",
    "from_sbml",
    "movie",
    "new",
    "open",
    "run",
    "spectra",
    "stability",
    "sweep",
    "tips",
]
