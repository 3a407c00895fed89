"""What ranks can do together, and how the command behaves under a launcher."""

import subprocess

import pytest
from conftest import BUILD
from ranks import mpirun, needs_mpi

MPIRUN = {"OMPI_COMM_WORLD_RANK": "0", "OMPI_COMM_WORLD_SIZE": "2"}
BATCH_JOB = {"SLURM_JOB_ID": "7", "SLURM_PROCID": "0", "SLURM_NTASKS": "4"}


@needs_mpi
@pytest.mark.parametrize("count", [1, 2, 3])
def test_the_cluster_calls(count):
    out = mpirun(count, BUILD / "ranks-cluster").stdout
    assert all(f"rank {rank} of {count}\n" in out for rank in range(count))


@needs_mpi
def test_a_rank_that_fails_amid_a_sum_ends_the_job():
    assert "rank 1: lost" in mpirun(3, BUILD / "ranks-cluster", "abandon", status=7).stderr


@needs_mpi
@pytest.mark.slow
def test_the_job_ends_even_if_that_rank_exits_with_0():
    assert "rank 1: lost" in mpirun(2, BUILD / "ranks-cluster", "walk-off", status=1).stderr


@pytest.mark.parametrize(
    "env",
    [
        MPIRUN,
        {"PMI_RANK": "1", "PMI_SIZE": "2"},
        {"PMIX_RANK": "0"},
        {**BATCH_JOB, "SLURM_STEP_NUM_TASKS": "4"},
    ],
)
def test_a_command_that_writes_refuses_to_run_as_copies(pixmill, photos, tmp_path, env):
    assert "several copies" in pixmill("unpack", photos, "out", env=env, status=2).stderr
    assert not (tmp_path / "out").exists()
    assert pixmill.json("info", photos, env=env)["records"] == 12


@pytest.mark.parametrize(
    "env",
    [
        BATCH_JOB,
        {**BATCH_JOB, "SLURM_ARRAY_TASK_ID": "3"},
        {**BATCH_JOB, "SLURM_STEP_NUM_TASKS": "1", "PMIX_RANK": "0"},
        {**MPIRUN, "OMPI_COMM_WORLD_SIZE": "1", "PMIX_RANK": "0"},
        {**MPIRUN, "PIXMILL_LAUNCHER": "none"},
    ],
)
def test_one_process_in_a_job_works_alone(pixmill, photos, tmp_path, env):
    env = {**env, "PIXMILL_MODULES": str(tmp_path)}
    pixmill("pack", photos, "d.bin", env=env)
    pixmill("unpack", "d.bin", "out", env=env)
    assert (tmp_path / "d.bin").is_file()


def test_only_the_module_links_mpi():
    needed = subprocess.check_output(["ldd", BUILD / "pixmill", BUILD / "libpixmill.so"], text=True)
    assert "libjpeg" in needed and "libmpi" not in needed
