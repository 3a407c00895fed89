"""Records PyTorch's answers for tests/unit/train/test_models.c, in models.json.

Run it with a Python that has torchvision and timm. Every tensor is filled by one formula of its
name and shape, so only results need be stored, and a wrong name or shape changes them.
"""

import json
import math
from collections import OrderedDict
from pathlib import Path

import timm
import torch
import torchvision
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

CLASSES, PERIOD, LENGTHS = 6, 10007, [5, 2, 4]


def pattern(name, shape):
    start = sum((i + 1) * c for i, c in enumerate(name.encode()))
    places = (torch.arange(PERIOD) + start) % PERIOD
    period = (places**3 % PERIOD / (PERIOD / 2) - 1).float()
    count = math.prod(shape)
    values = period.repeat(count // PERIOD + 1)[:count].reshape(shape)
    if name == "x":
        return values
    if len(shape) > 1:
        return values * math.sqrt(4 / math.prod(shape[1:]))
    return values / 4 + name.endswith(("weight", "running_var"))


class Recurrent(nn.Module):
    def __init__(self, inner, last):
        super().__init__()
        self.a, self.last = inner, last

    def forward(self, x):
        packed, state = self.a(pack_padded_sequence(x, LENGTHS, True, enforce_sorted=False))
        if not self.last:
            return pad_packed_sequence(packed, True)[0]
        state = state[0] if isinstance(state, tuple) else state
        return state[-1 - self.a.bidirectional :].transpose(0, 1)


def named(**modules):
    return nn.Sequential(OrderedDict(modules))


def record(kind, text, shape, module):
    tensors = {k: v for k, v in module.state_dict().items() if v.is_floating_point()}
    for name, tensor in tensors.items():
        tensor.copy_(pattern(name, tensor.shape))
    x = pattern("x", shape)
    result = module.eval()(x).flatten()
    some = result[torch.arange(12) * 7919 % len(result)].tolist()
    facts = {"shape": shape, "tensors": len(tensors), "count": len(result)}
    return {kind: text, **facts, "values": [float(f"{value:.7g}") for value in some]}


def layer(text, shape, module):
    return record(
        "layer", text, shape, module if isinstance(module, Recurrent) else named(a=module)
    )


IMAGE, LINE, CUBE, SERIES = [2, 4, 7, 6], [2, 4, 9], [1, 2, 4, 5, 3], [3, 5, 4]
torch.set_grad_enabled(False)
cases = [
    record("model", name, [1, 3, 67, 64], torchvision.models.get_model(name, num_classes=CLASSES))
    for name in ["alexnet", "vgg16", "resnet18", "resnet50", "mobilenet_v2"]
] + [
    record(
        "model",
        "xception",
        [1, 3, 67, 64],
        timm.create_model("legacy_xception", num_classes=CLASSES),
    ),
    layer(
        "conv(6, [3, 2], dilation=[2, 1], groups=2)",
        IMAGE,
        nn.Conv2d(4, 6, (3, 2), 1, "same", (2, 1), 2),
    ),
    layer("conv(3, 4, stride=2, padding=1)", LINE, nn.Conv1d(4, 3, 4, 2, 1)),
    layer("conv(3, 2, padding=0, bias=false)", CUBE, nn.Conv3d(2, 3, 2, bias=False)),
    layer(
        "separable_conv(5, stride=2)",
        IMAGE,
        named(
            depthwise=nn.Conv2d(4, 4, 3, 2, 1, groups=4, bias=False), pointwise=nn.Conv2d(4, 5, 1)
        ),
    ),
    layer(
        "conv_transpose(6, 3, 2, 1, 1, groups=2)", IMAGE, nn.ConvTranspose2d(4, 6, 3, 2, 1, 1, 2)
    ),
    layer("max_pool(2, ceil_mode=true)", IMAGE, nn.MaxPool2d(2, ceil_mode=True)),
    layer("average_pool(3, 2, 1)", CUBE, nn.AvgPool3d(3, 2, 1)),
    layer("adaptive_average_pool([3, 4])", IMAGE, nn.AdaptiveAvgPool2d((3, 4))),
    layer("global_max_pool", LINE, nn.AdaptiveMaxPool1d(1)),
    layer("upsample(3)", IMAGE, nn.Upsample(scale_factor=3)),
    layer("upsample(2, linear)", IMAGE, nn.Upsample(scale_factor=2, mode="bilinear")),
    layer("upsample(2, cubic)", IMAGE, nn.Upsample(scale_factor=2, mode="bicubic")),
    layer("batch_norm(0.1)", LINE, nn.BatchNorm1d(4, 0.1)),
    layer("lrn(3, 0.5, k=2)", IMAGE, nn.LocalResponseNorm(3, 0.5, k=2)),
    layer("prelu", IMAGE, nn.PReLU(4)),
    layer("leaky_relu(0.2)", LINE, nn.LeakyReLU(0.2)),
    layer("elu", LINE, nn.ELU()),
    layer("selu", LINE, nn.SELU()),
    layer("gelu", LINE, nn.GELU()),
    layer("sigmoid", LINE, nn.Sigmoid()),
    layer("hard_sigmoid", LINE, nn.Hardsigmoid()),
    layer("hard_swish", LINE, nn.Hardswish()),
    layer("tanh", LINE, nn.Tanh()),
    layer("softplus", LINE, nn.Softplus()),
    layer("softsign", LINE, nn.Softsign()),
    layer("softmax", LINE, nn.Softmax(1)),
    layer("rnn(3)", SERIES, Recurrent(nn.RNN(4, 3), False)),
    layer("gru(3, 2, last=true)", SERIES, Recurrent(nn.GRU(4, 3, 2), True)),
    layer("lstm(3, 2, true)", SERIES, Recurrent(nn.LSTM(4, 3, 2, bidirectional=True), False)),
    layer("lstm(3, 1, true, true)", SERIES, Recurrent(nn.LSTM(4, 3, bidirectional=True), True)),
]
lines = ",\n".join(json.dumps(case) for case in cases)
Path(__file__).with_name("models.json").write_text(f"[\n{lines}\n]\n")
