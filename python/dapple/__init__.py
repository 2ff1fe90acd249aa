"""Reaction-diffusion on a GPU or a CPU, through OpenCL.

A model is the path of a YAML file, or a dict with the same keys. `Simulation` steps one in memory; `run` and `sweep`
write directories, which `open` and `diagnostics` read.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from dapple._core import Snapshot
from dapple._core import version as __version__
from dapple.commands import branch, converge, gradient, new, run, stability, sweep
from dapple.dataset import open
from dapple.errors import DeviceError, Divergence, InputError
from dapple.simulation import Simulation
from dapple.surfaces import Surface
from dapple.tables import diagnostics, spectra, tips
from dapple.watching import movie

if TYPE_CHECKING:
    from dapple import jax as jax
    from dapple import torch as torch
    from dapple.cellml import from_cellml
    from dapple.fitting import Fit, fit
    from dapple.sbml import from_sbml
else:
    # Imported late, so that `python -m dapple.cellml` does not find itself loaded already, and so that SciPy, JAX and
    # PyTorch cost nothing until they are needed.
    def __getattr__(name: str) -> Any:
        if name in ("jax", "torch"):
            return import_module(f"dapple.{name}")
        modules = {"from_cellml": "cellml", "from_sbml": "sbml", "Fit": "fitting", "fit": "fitting"}
        if name not in modules:
            raise AttributeError(f"module 'dapple' has no attribute '{name}'")
        return getattr(import_module(f"dapple.{modules[name]}"), name)


__all__ = [
    "DeviceError",
    "Divergence",
    "Fit",
    "InputError",
    "Simulation",
    "Snapshot",
    "Surface",
    "__version__",
    "branch",
    "converge",
    "diagnostics",
    "fit",
    "from_cellml",
    "from_sbml",
    "gradient",
    "movie",
    "new",
    "open",
    "run",
    "spectra",
    "stability",
    "sweep",
    "tips",
]
