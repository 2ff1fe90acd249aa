"""What it takes to start several ranks on any machine."""

import os
import shutil
import subprocess

import pytest
from driver import DAPPLE, SHIM

needs_mpi = pytest.mark.skipif(shutil.which("mpirun") is None, reason="there is no mpirun")

MPI_ENVIRONMENT = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "HWLOC_COMPONENTS": "-opencl",  # as in tools/slurm-job
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_btl_vader_single_copy_mechanism": "none",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
    # Open MPI leaks in modules that it has unloaded by the time of the check, so no suppression can name them.
    "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":detect_leaks=0",
}


def start_ranks(work, count, *arguments, faulty=None, environment=None, command="run"):
    """`faulty` is the shim's environment for the last rank alone, and `environment` is for all."""
    program = [
        "env",
        *(f"{key}={value}" for key, value in (environment or {}).items()),
        str(DAPPLE),
        command,
        "model.yaml",
        *arguments,
    ]
    launch = ["mpirun", "-n", str(count - 1), *program, ":", "-n", "1"]
    if faulty:
        launch += ["env", f"LD_PRELOAD={SHIM}", *(f"SHIM_{key.upper()}={value}" for key, value in faulty.items())]
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(launch + program, cwd=work.path, env=os.environ | MPI_ENVIRONMENT, text=True, **streams)


def finish(launcher, code):
    """The messages, once no rank is left."""
    out, err = launcher.communicate(timeout=200)
    assert launcher.returncode == code, err
    assert err.count("dapple: ") == (1 if code in (2, 3, 4, 5) else 0), err
    return out + err


def run_ranks(work, count, *arguments, code=0, **options):
    return finish(start_ranks(work, count, *arguments, **options), code)
