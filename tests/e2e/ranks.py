"""Starting programs as several local ranks."""

import os
import shutil
import subprocess

import pytest
from conftest import BUILD, SANITIZERS

needs_mpi = pytest.mark.skipif(
    not (shutil.which("mpirun") and (BUILD / "pixmill-mpi.so").exists()),
    reason="Open MPI is absent",
)

# Open MPI leaks, and TSan cannot follow its atomics: no test with ranks is marked `threads`.
ENVIRONMENT = {
    **SANITIZERS,
    "ASAN_OPTIONS": SANITIZERS["ASAN_OPTIONS"] + ":detect_leaks=0",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    # Shared memory only, which also starts faster; and no grace for the ranks of a failed job.
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_btl_vader_single_copy_mechanism": "none",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
}


def start_ranks(count, *command, cwd=None, env=None):
    """`command` may go on with `":", "-n", COUNT, ...` for ranks that differ."""
    return subprocess.Popen(
        ["mpirun", "--oversubscribe", "--bind-to", "none", "-n", *map(str, (count, *command))],
        cwd=cwd,
        env={**os.environ, **ENVIRONMENT, **(env or {})},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish_ranks(process):
    with process:
        try:
            out, err = process.communicate(timeout=60)
        finally:
            process.terminate()
    return subprocess.CompletedProcess(process.args, process.returncode, out, err)


def mpirun(count, *command, status=0, **options):
    done = finish_ranks(start_ranks(count, *command, **options))
    assert done.returncode == status, f"exit {done.returncode}: {done.stdout}{done.stderr}"
    return done
