"""Small ONNX models from text, and cases in the layout of ONNX's test data."""

import subprocess

import onnx
import onnxruntime
from conftest import BUILD


def parse(graph, opset=20):
    return onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": {opset}]> main {graph}')


def runtime_answers(model, inputs):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    names = [port.name for port in session.get_inputs()]
    return session.run(None, dict(zip(names, inputs, strict=True)))


def read_tensors(folder, side):
    paths = sorted(folder.glob(f"test_data_set_0/{side}_*.pb"))
    return [onnx.numpy_helper.to_array(onnx.load_tensor(path)) for path in paths]


def write_case(folder, model, inputs=(), outputs=()):
    (folder / "test_data_set_0").mkdir(parents=True)
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    for side, arrays in (("input", inputs), ("output", outputs)):
        for i, array in enumerate(arrays):
            path = folder / f"test_data_set_0/{side}_{i}.pb"
            onnx.save_tensor(onnx.numpy_helper.from_array(array), path)
    return folder


def run_cases(folders, device="cpu"):
    """The verdicts of those that do not pass, and how many do."""
    command = [BUILD / "onnx_cases", device, *folders]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode in (0, 1) and not done.stderr, done.stderr
    *verdicts, total = done.stdout.splitlines()
    return verdicts, int(total.split()[0])
