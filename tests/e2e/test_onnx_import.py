"""Importing: ONNX's own cases, PyTorch's files, older opsets beside ONNX Runtime, and bad files."""

import os
import re
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
from conftest import folder_or_skip
from onnx_models import parse, run_cases, runtime_answers, write_case

TEST_DATA = Path(os.environ.get("ONNX_TESTDATA", "/usr/share/libonnx-testdata/data"))
NAMES_A_CAUSE = re.compile(
    r"refused \S+: .*(supported: '|the type \w|opset is \d|not a tensor|Dropout)"
)


@pytest.mark.parametrize("device", ["cpu", "cpu:reference"])
@pytest.mark.parametrize(
    ("kind", "least"),
    [("node", 750), ("pytorch-converted", 82), ("pytorch-operator", 35), ("simple", 7)],
)
def test_onnxs_cases_pass_or_are_refused_by_name(device, kind, least):
    verdicts, passed = run_cases(sorted(folder_or_skip(TEST_DATA / kind).iterdir()), device)
    assert [line for line in verdicts if not NAMES_A_CAUSE.match(line)] == []
    assert passed >= least


def test_pytorchs_files_give_its_answers(data):
    assert run_cases(data / "onnx" / name for name in ("dynamo", "opset9", "lstm")) == ([], 3)


SCALES = "s = Constant<value = float[4] {1, 1, %s}>()"
OLDER = [
    (9, "y = Softmax(x)"),
    (11, "y = LogSoftmax<axis = -2>(x)"),
    (9, "y = Hardmax<axis = 2>(x)"),
    (9, "y = Clip<min = -0.5>(x)"),
    (9, "y = Pad<pads = [0, 0, 1, 2, 0, 1, 0, 1], value = 1.5>(x)"),
    (9, "y = Slice<starts = [1, -3], ends = [9, -1], axes = [1, 3]>(x)"),
    (9, "v, i = TopK<k = 2>(x) y = Cast<to = 1>(i)"),
    (11, "a, y = Split<axis = 1, split = [1, 2]>(x)"),
    (13, "a, y, b = Split<axis = 1>(x)"),
    (11, "u = Unsqueeze<axes = [0, -1]>(x) y = Squeeze<axes = [0]>(u)"),
    (11, "y = ReduceSum<axes = [1, 3]>(x)"),
    (17, "y = ReduceLogSumExp<axes = [-1], keepdims = 0>(x)"),
    (9, "y, mask = Dropout<ratio = 0.25>(x)"),
    (7, "y = Upsample<scales = [1.0, 1.0, 2.0, 1.5]>(x)"),
    (9, SCALES % "1.5, 2" + ' y = Upsample<mode = "linear">(x, s)'),
    (10, SCALES % "0.6, 0.7" + " y = Resize(x, s)"),
    (10, SCALES % "2.5, 1.3" + " y = Resize(x, s)"),
    (10, SCALES % "0.6, 1.7" + ' y = Resize<mode = "linear">(x, s)'),
    (11, "e = Constant<value = float[0] {}>() n = Constant<value = int64[4] {2, 3, 7, 3}>() "
         "y = Resize(x, e, e, n)"),
    (19, "k = Constant<value_floats = [1.0, 1.0, 2.0, 2.0]>() s = CastLike(k, x) "
         "y = Resize(x, , s)"),
    (13, "h = Cast<to = 10>(x) p = GlobalMaxPool(h) y = Cast<to = 1>(p)"),
    (13, "k = Constant<value_ints = [0, -1]>() f = Constant<value_float = 2.5>() "
         "r = Reshape(x, k) y = Mul(r, f)"),
]  # fmt: skip


def test_older_opsets_keep_their_meanings(tmp_path):
    x = np.random.default_rng(0).standard_normal((2, 3, 4, 5), np.float32)
    for i, (opset, nodes) in enumerate(OLDER):
        model = parse(f"(float[2, 3, 4, 5] x) => (float[] y) {{ {nodes} }}", opset)
        write_case(tmp_path / str(i), model, [x], runtime_answers(model, [x]))
    assert run_cases(tmp_path.iterdir()) == ([], len(OLDER))


def verdict_on(folder):
    (verdict,), _ = run_cases([folder])
    return verdict


@pytest.mark.parametrize(
    ("opset", "nodes", "message"),
    [
        (20, "a = Det(x) b = my.Fancy(a) c = Det(b) y = Square(c)", "'Det', 'my.Fancy', 'Square'"),
        (30, "y = Relu(x)", "its opset is 30: export it with one from 6 to 29"),
        (20, "y = Relu<leak = 1>(x)", "no attribute 'leak'"),
        (20, "y = Relu<leak = float {1}>(x)", "the attribute leak is not supported"),
        (20, "a = Cast<to = 3>(x) y = Cast<to = 1>(a)", "refused 0: layer 'a': Cast"),
        (20, "a = Constant<value = int8 {1}>() y = CastLike(a, x)", "of the type int8"),
        (20, "a, y = Relu(x)", "Relu: output 2 is not supported"),
        (20, "y = Relu(a) a = Relu(x)", "node 1: nothing before it makes 'a'"),
        (20, "y = Relu(x) y = Neg(x)", "two values are named 'y'"),
        (20, "a = Relu(x)", "output 1: nothing before it makes 'y'"),
        (20, "y = Gemm(x, x)", "layer 'y': Gemm of [2, 3], [2, 3]"),
    ],
)
def test_what_cannot_be_run_is_named(tmp_path, opset, nodes, message):
    model = parse(f"(float[2, 3] x) => (float[] y) {{ {nodes} }}", opset)
    assert message in verdict_on(write_case(tmp_path / "0", model, [np.ones((2, 3), np.float32)]))


def test_ops_that_no_output_needs_are_no_obstacle(tmp_path):
    model = parse("(float[2, 2] x) => (float[] y) { d = Det(x) y = Neg(x) }")
    x = np.eye(2, dtype=np.float32)
    assert run_cases([write_case(tmp_path / "0", model, [x], [-x])]) == ([], 1)


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("location", "../outside", "outside the model's folder"),
        ("location", "{tmp_path}/outside", "outside the model's folder"),
        ("location", "link", "outside the model's folder"),
        ("location", "missing", "missing: No such file"),
        ("location", "test_data_set_0", "not a regular file"),
        ("offset", "9223372036854775807", "'model.onnx.data' is cut off"),
        ("offset", "-1", "external data is damaged"),
        ("length", "4", "it has 4 bytes"),
    ],
)
def test_external_data_is_checked(data, tmp_path, key, value, message):
    folder = shutil.copytree(data / "onnx/dynamo", tmp_path / "case")
    (folder / "link").symlink_to(shutil.copy(folder / "model.onnx.data", tmp_path / "outside"))
    model = onnx.load(folder / "model.onnx", load_external_data=False)
    for tensor in model.graph.initializer:
        for entry in tensor.external_data:
            if entry.key == key:
                entry.value = value.format(tmp_path=tmp_path)
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    assert message in verdict_on(folder)


def test_a_file_that_is_cut_off_anywhere_is_refused(data, tmp_path):
    whole = (data / "onnx/opset9/model.onnx").read_bytes()
    sizes = [*range(0, len(whole), 37), *range(len(whole) - 6, len(whole))]
    for size in set(sizes):
        (tmp_path / str(size)).mkdir()
        (tmp_path / f"{size}/model.onnx").write_bytes(whole[:size])
    verdicts, passed = run_cases(tmp_path.iterdir())
    assert not passed and all(re.search("cut off|empty", line) for line in verdicts)
