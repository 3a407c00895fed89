"""The CUDA back end without a GPU: what it says then, and how it does on tests/gpu/mock."""

import os
import re
import subprocess
from collections import Counter
from ctypes.util import find_library

import pytest
from conftest import BUILD
from ranks import mpirun, needs_mpi
from runs import make_swatches

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        not (BUILD / "cuda-mock.so").exists() or find_library("cublas") != "libcublas.so.13",
        reason="needs CUDA 13, cuDNN and OpenCL",
    ),
]
LIBRARIES = ("libcuda.so.1", "libcublas.so.13", "libcudnn.so.9", "libnvrtc.so.13")
CUDNN_OPS = "Conv,AveragePool,MaxPool,BatchNormalization,Softmax,LogSoftmax,RNN,GRU,LSTM"
CUDNN_CALLS = {"conv", "pool", "pool_grad", "norm", "norm_grad", "softmax", "softmax_grad", "rnn"}


def link(folder, names):
    folder.mkdir(parents=True)
    for name in names:
        (folder / name).symlink_to(BUILD / "cuda-mock.so")
    return str(folder)


@pytest.fixture
def mock(tmp_path):
    """The same general kernels as in the tests of OpenCL, so that PoCL compiles them once."""
    return {
        "PIXMILL_CUDA_PATH": link(tmp_path / "mock", LIBRARIES),
        "PIXMILL_GPU_KERNELS": "general",
        "POCL_WORK_GROUP_SPECIALIZATION": "0",
        "MOCK_CUDA_VERSION": "13000",
    }


def run(program, *arguments, **env):
    """Gives what the mock counted, and all that was printed."""
    command = [BUILD / program, *map(str, arguments)]
    env = {**os.environ, "PIXMILL_MODULES": str(BUILD), **env}
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stdout + done.stderr
    counts = Counter()
    for event, count in re.findall(r"^mock: (\w+) (\d+)$", done.stderr, re.MULTILINE):
        counts[event] += int(count)
    return counts, done.stdout + done.stderr


def listed(pixmill, env):
    return {device["name"]: device for device in pixmill.json("devices", env=env)["devices"]}[
        "cuda"
    ]


def test_without_a_driver_the_reason_is_given(pixmill, tmp_path):
    if listed(pixmill, {})["available"]:
        pytest.skip("this machine has a GPU")
    options = ("--model", "mlp", "--device", "cuda", "--out", "run")
    refused = pixmill("train", make_swatches(tmp_path / "images"), *options, status=1)
    assert "NVIDIA driver" in refused.stderr and listed(pixmill, {})["error"] in refused.stderr
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("env", "reason"),
    [
        ({"MOCK_CUDA_VERSION": "11080"}, "too old: it runs CUDA 11.8, and 12 is needed"),
        ({"MOCK_CUDA_DEVICES": "0"}, "the NVIDIA driver finds no GPU"),
        ({"MOCK_CUDA_ARCHITECTURE": "61"}, "compute capability 6.1, and 7.0 is needed"),
        ({"MOCK_CUDA_ARCHITECTURE": "120"}, "cannot compile for sm_120; install a later one"),
        ({"PIXMILL_CUDA": "-conv,norm"}, "PIXMILL_CUDA has 'norm', not + or -"),
    ],
)
def test_what_is_wrong_is_named(pixmill, mock, env, reason):
    assert reason in listed(pixmill, mock | env)["error"]


def test_a_damaged_cudnn_is_named_and_can_be_done_without(pixmill, mock, tmp_path):
    (tmp_path / "mock" / "libcudnn.so.9").unlink()
    (tmp_path / "mock" / "libcudnn.so.9").write_bytes(b"cut short")
    error = listed(pixmill, mock)["error"]
    assert "cuDNN 9 is missing" in error and "mock/libcudnn.so.9: file too short" in error
    assert "no cuDNN" in listed(pixmill, mock | {"PIXMILL_CUDA": "-cudnn"})["description"]


def test_an_older_driver_gets_the_older_libraries_of_pip(pixmill, mock, tmp_path):
    env = mock | {"MOCK_CUDA_VERSION": "12040", "PIXMILL_CUDA": "-cudnn", "PATH": "/nowhere"}
    assert "NVRTC is missing: libnvrtc.so.12 is not in" in listed(pixmill, env)["error"]
    packages = tmp_path / "venv [12]/lib/python3.12/site-packages/nvidia"
    link(packages / "cuda_nvrtc/lib", ["libnvrtc.so.12"])
    link(packages / "cublas/lib", ["libcublas.so.12"])
    (tmp_path / "venv [12]/bin").mkdir()
    assert (
        "Mock GPU"
        in listed(pixmill, env | {"PATH": str(tmp_path / "venv [12]/bin")})["description"]
    )


def test_volta_gets_the_libraries_that_still_have_it(pixmill, mock, tmp_path):
    env = mock | {"MOCK_CUDA_ARCHITECTURE": "70", "PATH": "/nowhere"}
    assert "NVRTC is missing: libnvrtc.so.12 is not in" in listed(pixmill, env)["error"]
    env["PIXMILL_CUDA_PATH"] += ":" + link(tmp_path / "12", ["libnvrtc.so.12", "libcublas.so.12"])
    assert "sm_70" in listed(pixmill, env | {"PIXMILL_CUDA": "-cudnn"})["description"]
    if not re.search(r"cuDNN 9\.(\d|10)\.", listed(pixmill, mock)["description"]):
        assert "sm_70 needs cuDNN 9.10 or earlier" in listed(pixmill, env)["error"]


def test_the_real_libraries_have_every_function(pixmill, tmp_path):
    """All are looked up before the first that needs a real driver is called."""
    env = {"PIXMILL_CUDA_PATH": link(tmp_path / "driver", LIBRARIES[:1])}
    assert "cublasCreate: " in listed(pixmill, env)["error"]


def test_the_ops_of_the_libraries_match_the_reference(mock):
    ops = f"{CUDNN_OPS},ConvTranspose,LRN,Gemm,MatMul,Einsum"
    modes = "f32-inside-twice,tf32,f16,bf16-inside"
    counts, _ = run("gpu_ops", "cuda", "--ops", ops, "--modes", modes, **mock)
    assert set(counts) >= CUDNN_CALLS | {"rnn_grad", "gemm", "tf32_gemm", "tf32_conv", "replay"}
    assert "unrepeatable_conv" not in counts


def test_switches_turn_families_on_and_off(mock):
    def used(switches, modes):
        ops = ("--ops", "BatchNormalization,Softmax,RNN", "--modes", modes)
        return set(run("gpu_ops", "cuda", *ops, **mock, PIXMILL_CUDA=switches)[0]) & CUDNN_CALLS

    assert used("-cudnn", "f32") == set()
    # Here softmax's gradient gets an input that its result may overwrite.
    assert used("+norm,+softmax,-rnn", "f16-inside") == {"norm", "norm_grad", "softmax_grad"}
    assert used("", "f16-inside") == {"rnn"}
    assert used("-cudnn,+norm", "bf16-inside") == set()  # the mock refuses those


@pytest.mark.parametrize("tests", ["residual_blocks*", "another_thread*", "bad_labels*"])
def test_steps_are_replayed(mock, tests):
    counts, _ = run("tests/opencl", tests, **mock, PIXMILL_TEST_DEVICE="cuda")
    assert counts["replay"] > 0


def test_uploads_overlap_the_kernels_unless_switched_off(mock):
    test = ("tests/opencl", "another_thread*")
    assert run(*test, **mock, PIXMILL_TEST_DEVICE="cuda")[0]["overlap"] >= 39
    assert not run(*test, **mock, PIXMILL_TEST_DEVICE="cuda", PIXMILL_CUDA="-overlap,-replay")[0]


def test_out_of_memory_says_how_much(mock):
    assert "PASSED  ] 1 " in run("tests/opencl", "what_*", **mock, PIXMILL_TEST_DEVICE="cuda")[1]


def test_timed_engines_are_remembered(mock, tmp_path):
    (tmp_path / "one.model").write_text("stem = conv(8), global_average_pool, fc = dense(classes)")
    step = ("time_steps", tmp_path / "one.model", "--device", "cuda", "--batch", 2, "--size", 4)
    env = {"PIXMILL_CUDA": "+timing,-repeatable", "PIXMILL_LOG": "cuda=debug"}
    cache = os.environ.get("XDG_CACHE_HOME", os.path.expanduser("~/.cache"))
    env |= {"XDG_CACHE_HOME": str(tmp_path), "POCL_CACHE_DIR": f"{cache}/pocl/kcache"}
    first, second = (run(*step, "--seconds", 0, **mock, **env)[1] for _ in range(2))
    assert "engine 0 takes" in first and "takes" not in second
    assert re.findall("finding .*", first) == re.findall("finding .*", second) != []


def test_the_real_compiler_and_cudnn_plan_a_step_for_an_h100(tmp_path):
    """Nothing runs, but NVRTC makes machine code, and cuDNN's own checks see every convolution."""
    env = {"PIXMILL_CUDA_PATH": link(tmp_path / "dry", LIBRARIES[:3]), "MOCK_CUDA_DRY": "1"}
    step = ("resnet9", "--device", "cuda", "--batch", 512, "--size", 32, "--precision", "bf16")
    counts, log = run("time_steps", *step, "--seconds", 0, **env, PIXMILL_LOG="cuda=debug")
    assert counts["cubin"] > 10 and counts["replay"] > 0
    assert log.count("finding") == 17 and "without cuDNN" not in log


@needs_mpi
@pytest.mark.skipif(not (BUILD / "pixmill-nccl.so").exists(), reason="NCCL is absent")
def test_ranks_average_through_nccl_or_the_host(mock, tmp_path):
    (tmp_path / "mock/libnccl.so.2").symlink_to(BUILD / "cuda-mock.so")
    said = mpirun(2, BUILD / "ranks-exchange", "cuda", "alike", env=mock).stderr
    assert said.count("mock: nccl_average") == 2 * 4 and "nccl_abort" not in said
    staged = mpirun(2, BUILD / "ranks-exchange", "cuda", env=mock | {"MOCK_CUDA_SHARED": "1"})
    assert "ranks 0 and 1 share a GPU" in staged.stderr
    assert "through MPI" in staged.stderr and "nccl_average" not in staged.stderr
