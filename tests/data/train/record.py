"""Records PyTorch's answers for tests/unit/train/test_training.c, in steps.json.

Run it with a Python that has PyTorch. Weights, data and dropout masks come from the same keyed
sequences as in Pixmill, so that only results need be stored.
"""

import json
import math
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn import functional as F

SEED, CLASSES, PEAK_RATE, WEIGHT_DECAY = 5, 7, 0.01, 0.01
BATCHES = [8, 8, 8, 5, 8, 8, 3]
WEIGHTS = 3  # px_rng_purpose
GAMMA, MASK = 0x9E3779B97F4A7C15, 2**64 - 1


def mix(x):
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 & MASK
    x = (x ^ x >> 27) * 0x94D049BB133111EB & MASK
    return x ^ x >> 31


def fork(state, *keys):
    for key in keys:
        state = mix(mix(state + GAMMA & MASK) ^ key)
    return state


def uniform(state, shape):
    draws = [mix(state + GAMMA * (i + 1) & MASK) >> 11 for i in range(math.prod(shape))]
    return torch.from_numpy(np.array(draws) * 2.0**-53).reshape(shape)


def dropout_hash(x, twist):
    x &= 0xFFFFFFFF
    x = (x ^ x >> 16) * 0x85EBCA6B & 0xFFFFFFFF ^ twist
    x = (x ^ x >> 13) * 0xC2B2AE35 & 0xFFFFFFFF
    return x ^ x >> 16


def kept(step, shape, ratio):
    offset, twist = 1, 2
    for word in (SEED, 0, step, 0, 0):
        offset = dropout_hash(offset + word, twist)
        twist = dropout_hash(twist + 0x9E3779B9, offset)
    draws = [dropout_hash(i + offset, twist) >> 8 for i in range(math.prod(shape))]
    return torch.tensor(draws).reshape(shape) >= int(ratio * 2**24)


class Mlp(nn.Module):
    def __init__(self, shape):
        super().__init__()
        self.fc1 = nn.Linear(math.prod(shape), 256)
        self.fc2 = nn.Linear(256, 128)
        self.fc3 = nn.Linear(128, CLASSES)

    def forward(self, x, step):
        x = F.relu(self.fc1(x.flatten(1)))
        if self.training:
            x = x * kept(step, x.shape, 0.1) / 0.9
        return self.fc3(F.relu(self.fc2(x)))


class Cnn(nn.Module):
    def __init__(self, shape):
        super().__init__()
        widths = [shape[0], 32, 64, 64, 128]
        for i in range(1, 5):
            self.add_module(f"conv{i}", nn.Conv2d(widths[i - 1], widths[i], 3, 1, 1, bias=False))
            self.add_module(f"bn{i}", nn.BatchNorm2d(widths[i]))
        positions = (shape[1] // 8) * (shape[2] // 8)
        self.averages = positions > 16
        self.fc = nn.Linear(128 if self.averages else 128 * positions, CLASSES)

    def forward(self, x, step):
        for i in range(1, 5):
            x = F.relu(getattr(self, f"bn{i}")(getattr(self, f"conv{i}")(x)))
            x = x if i == 2 else F.max_pool2d(x, 2)
        return self.fc(x.mean((2, 3)) if self.averages else x.flatten(1))


class Medley(nn.Module):
    """The ops and attributes that the other two lack."""

    def __init__(self, shape):
        super().__init__()
        self.conv = nn.Conv2d(4, 6, (3, 2), (2, 1), padding=(2, 1), dilation=(2, 3), groups=2)
        self.fc = nn.Linear(6 * 3 * 4, CLASSES)

    def forward(self, x, step):
        x = self.conv(x)
        x = F.max_pool2d(x, 3, 2, 1) + F.avg_pool2d(x, 3, 2, 1, count_include_pad=False)
        return self.fc((x + x.softmax(1) + x.mean((2, 3), keepdim=True)).flatten(1))


def initialise(model):
    for name, parameter in model.named_parameters():
        if not name.startswith("bn"):
            bound = model.get_submodule(name.split(".")[0]).weight[0].numel() ** -0.5
            draws = uniform(fork(WEIGHTS, SEED, 0, 0, *name.encode()), parameter.shape)
            parameter.data = ((2 * draws - 1) * bound).float().double()


def images(step, count, shape):
    return (4 * uniform(step, (count, *shape)) - 2).float().double()


def rounded(values):
    return [float(f"{value:.8g}") for value in values]


def record(name, kind, shape):
    model = kind(shape).double()
    initialise(model)
    sgd = torch.optim.SGD(model.parameters(), 1, 0.9, weight_decay=WEIGHT_DECAY, nesterov=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(sgd, PEAK_RATE, total_steps=len(BATCHES))
    losses = []
    for step, count in enumerate(BATCHES):
        labels = (torch.arange(count) * 3 + step) % CLASSES
        loss = F.cross_entropy(model(images(step, count, shape), step), labels)
        sgd.zero_grad()
        loss.backward()
        sgd.step()
        schedule.step()
        losses.append(loss.item())
    scores = model.eval()(images(99, 2, shape), None)
    tensors = {
        key: rounded(value.flatten()[torch.arange(6) * 7919 % value.numel()].tolist())
        for key, value in model.state_dict().items()
        if not key.endswith("num_batches_tracked")
    }
    results = {"losses": rounded(losses), "scores": rounded(scores.flatten().tolist())}
    return {"model": name, "shape": shape, "batches": BATCHES, **results, "tensors": tensors}


cases = [
    record("mlp", Mlp, [3, 6, 5]),
    record("cnn", Cnn, [1, 28, 28]),
    record("cnn", Cnn, [3, 24, 50]),
    record("medley", Medley, [4, 11, 9]),
]
lines = ",\n".join(json.dumps(case) for case in cases)
Path(__file__).with_name("steps.json").write_text(f"[\n{lines}\n]\n")
