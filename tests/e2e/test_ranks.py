"""What ranks can do together, and how the command behaves under a launcher."""

import subprocess

import pytest
from conftest import BUILD, ROOT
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


FUNNELED = r"""
#include <pthread.h>
#include <stdio.h>
#include <mpi.h>
#include <pixmill/pack.h>

static void *pack(void *source) {
    px_pack_options options = PX_INIT(px_pack_options);
    options.distributed = true;
    px_error err;
    puts(px_pack(source, "all.bin", &options, &err) ? err.message : "packed");
    return NULL;
}

int main(void) {
    int level;
    px_dataset *source;
    pthread_t other;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &level);
    if (px_dataset_open("photos", NULL, &source, NULL)) return 1;
    if (pthread_create(&other, NULL, pack, source) || pthread_join(other, NULL)) return 1;
    pack(source);
    return MPI_Finalize();
}
"""


@needs_mpi
@pytest.mark.slow
def test_a_thread_that_may_not_call_mpi_is_refused(photos, tmp_path):
    link = [f"-L{BUILD}", "-lpixmill", f"-Wl,-rpath,{BUILD}", "-pthread", "-o", tmp_path / "host"]
    command = ["mpicc", f"-I{ROOT}/include", "-xc", "-", *link]
    subprocess.run(command, input=FUNNELED, text=True, check=True, timeout=60)
    out = mpirun(2, tmp_path / "host", cwd=tmp_path).stdout
    assert out.count("only the thread that started MPI") == out.count("packed") == 2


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
