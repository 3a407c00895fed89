"""Exported files pass ONNX's checker, and give our answers in ONNX Runtime and when imported."""

import re
import subprocess

import numpy as np
import onnx
import pytest
from conftest import BUILD, ROOT
from onnx_models import read_tensors, run_cases, runtime_answers

# Valid files that ONNX Runtime cannot run.
RUNTIME_LIMITS = re.compile(
    "NOT_IMPLEMENTED|Numpy type|Integer (division|modulo) by zero|size_ % 2|layout_ == 0"
    "|Pad reflect|output_padding .* too large"
)


def export(*arguments):
    command = [BUILD / "onnx_exports", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout


def judge(folder):
    model = onnx.load(folder / "model.onnx")
    onnx.checker.check_model(model, full_check=True)
    answers = runtime_answers(model, read_tensors(folder, "input"))
    for ours, theirs in zip(read_tensors(folder, "output"), answers, strict=True):
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        # ONNX leaves open 0 to a negative power, and the last state of an empty sequence.
        if folder.name.startswith("Pow") and theirs.dtype == np.int32:
            theirs = np.where(theirs == -(2**31), ours, theirs)
        if folder.name.startswith(("RNN", "GRU", "LSTM")) and theirs.ndim == 3:
            theirs = np.where(theirs.any(-1, keepdims=True), theirs, ours)
        share = 1e-2 if ours.itemsize == 2 else 1e-4 if ours.dtype.kind == "f" else 0
        largest = np.abs(np.nan_to_num(theirs.astype(float), posinf=0, neginf=0)).max(initial=0)
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=share * largest)
    return model


def test_every_op_is_exported_or_refused_by_name(tmp_path):
    for refusal in export(tmp_path).splitlines():
        assert re.match(r"\w+: \w+: (ONNX|it is in training mode)", refusal)
    folders = sorted(tmp_path.iterdir())
    assert run_cases(folders) == ([], len(folders))
    faults, judged = [], 0
    for folder in folders:
        try:
            judge(folder)
            judged += 1
        except Exception as fault:
            if not RUNTIME_LIMITS.search(str(fault)):
                faults.append(f"{folder.name}: {fault}")
    assert not faults, "\n".join(faults)
    assert judged > 300


LAYERS = {
    "spatial": """conv(6, 3, stride=2) batch_norm prelu lrn conv_transpose(4, 3, stride=2) gelu
        upsample(2) separable_conv(5, 3) hard_swish adaptive_average_pool(3) dropout flatten
        dense(classes)""",
    "recurrent": """conv(4, 3, stride=2) reshape([4, -1]) permute([2, 1])
        lstm(5, layers=2, bidirectional=true) gru(4) rnn(3) flatten dense(classes)""",
}


@pytest.mark.parametrize(
    "name",
    [
        "mlp",
        "cnn",
        "docs/examples/residual.model",
        *LAYERS,
        pytest.param("resnet18", marks=pytest.mark.slow),
        pytest.param("mobilenet_v2", marks=pytest.mark.slow),
    ],
)
def test_a_model_runs_elsewhere_at_any_batch_size(tmp_path, name):
    source = ROOT / name if "/" in name else name
    if name in LAYERS:
        source = tmp_path / "net.model"
        source.write_text(re.sub(r"(?<!,)\s+", "\n", LAYERS[name]))
    export(tmp_path / "case", source, 32)
    graph = judge(tmp_path / "case").graph
    for port in (*graph.input, *graph.output):
        assert port.type.tensor_type.shape.dim[0].dim_param == "batch"
    assert run_cases([tmp_path / "case"]) == ([], 1)
