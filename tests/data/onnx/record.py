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
