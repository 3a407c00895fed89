"""Records tiny models as PyTorch exports them, with its answers, in ONNX's layout for test data.

Needs torch, onnx, onnxscript and safetensors: python tests/data/onnx/record.py
"""

import shutil
from pathlib import Path

import onnx
import safetensors.torch
import torch
from torch import nn

HERE = Path(__file__).parent


class Classifier(nn.Module):
    def __init__(self, dropout=0.0):
        super().__init__()
        self.conv = nn.Conv2d(3, 12, 3, padding=1, bias=False)
        self.bn = nn.BatchNorm2d(12)
        self.dropout = nn.Dropout(dropout)
        self.fc = nn.Linear(48, 5)

    def forward(self, x):
        x = nn.functional.max_pool2d(nn.functional.relu6(self.bn(self.conv(x))), 2)
        x = nn.functional.adaptive_avg_pool2d(x, 2)
        return self.fc(self.dropout(x.view(x.size(0), -1)))


class Sequences(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm = nn.LSTM(4, 6, num_layers=2, bidirectional=True, batch_first=True)
        self.fc = nn.Linear(12, 3)

    def forward(self, x):
        return self.fc(self.lstm(x)[0][:, -1])


# What exporters make of tensors that are equal, of a layer without a name, and of a fixed batch.
BY_HAND = {
    "alike": """<float[1, 3, 1, 1] mean = {1, 2, 3}, float[3] zeros = {0, 0, 0}, float two = {2},
            float[3, 3] a = {1, 0, 0, 0, 1, 0, 0, 0, 1}, float[1] unused = {1},
            float[5] bias = {1, 2, 3, 4, 5}, float[3, 5] w = {1,2,3,4,5, 1,2,3,4,5, 1,2,3,4,5},
            int64[2] shape = {1, -1}> {
        b = Identity(a)  centred = Sub(x, mean)  pooled = GlobalMaxPool(centred)
        flat = Reshape(pooled, shape)  h1 = Gemm(flat, a, zeros)  h2 = Gemm(h1, b, zeros)
        h3 = Mul(h2, two)  product = MatMul(h3, w)  y = Add(bias, product)
    }""",
    "ambiguous": """<int64[3] shape = {1, 1, 192}> {
        steps = Reshape(x, shape)  mixed = Softmax<axis = 0>(steps)  y = Flatten(mixed)
    }""",
}


def write_tensor(path, tensor):
    path.parent.mkdir(exist_ok=True)
    onnx.save_tensor(onnx.numpy_helper.from_array(tensor.detach().numpy()), path)


def strip_notes(path):
    """Stack traces name the folders of the machine that made them."""
    model = onnx.load(path, load_external_data=False)
    graph = model.graph
    for item in [graph, *graph.node, *graph.input, *graph.output, *graph.value_info]:
        item.ClearField("metadata_props")
        item.ClearField("doc_string")
    path.write_bytes(model.SerializeToString())


def record(name, model, example, x=None, **options):
    folder = HERE / name
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    names = {"input_names": ["x"], "output_names": ["y"]}
    torch.onnx.export(model, (example,), folder / "model.onnx", **names, **options)
    strip_notes(folder / "model.onnx")
    if x is not None:
        write_tensor(folder / "test_data_set_0/input_0.pb", x)
        write_tensor(folder / "test_data_set_0/output_0.pb", model(x))


def main():
    for (name, text), classes in zip(BY_HAND.items(), (5, 192), strict=True):
        head = f"main (float[1, 3, 8, 8] x) => (float[1, {classes}] y)"
        model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 17]> {head} {text}')
        (HERE / name).mkdir(exist_ok=True)
        onnx.save(model, HERE / name / "model.onnx")

    torch.manual_seed(0)
    images = torch.randn(3, 3, 8, 8)
    model = Classifier()
    one, any_batch = images[:1], {"x": {0: "batch"}, "y": {0: "batch"}}
    training = {"training": torch.onnx.TrainingMode.TRAINING, "do_constant_folding": False}
    record("dropout", Classifier(0.5), one, dynamo=False, **training)
    record("trainable", model, one, dynamo=False, opset_version=13, **training)
    model.eval()  # with the statistics that tracing has moved
    record("dynamo", nn.Sequential(model, nn.Softmax(1)).eval(), one, one)
    record("opset9", model, one, images, dynamo=False, opset_version=9, dynamic_axes=any_batch)
    sequences, steps = Sequences().eval(), torch.randn(2, 5, 4)
    record("lstm", sequences, steps[:1], steps, dynamo=False, dynamic_axes=any_batch)

    answers = {"images": images, "scores": model.eval()(images).detach()}
    nn.functional.cross_entropy(model.train()(images), torch.tensor([0, 4, 2])).backward()
    torch.optim.SGD(model.parameters(), lr=0.5).step()
    safetensors.torch.save_file(answers | model.state_dict(), HERE / "answers.safetensors")


main()
