"""What time_steps.c does, in PyTorch's eager mode: the same arguments, and the same figures."""

import argparse
import json
import resource
import time

import torch
from torch import nn
from torchvision.models import get_model

WARM_UP = LEAST_STEPS = 2


def block(channels: int, filters: int) -> list[nn.Module]:
    conv = nn.Conv2d(channels, filters, 3, padding=1, bias=False)
    return [conv, nn.BatchNorm2d(filters), nn.ReLU(inplace=True)]


def cnn(channels: int, size: int, classes: int) -> nn.Module:
    return nn.Sequential(
        *block(channels, 32),
        nn.MaxPool2d(2),
        *block(32, 64),
        *block(64, 64),
        nn.MaxPool2d(2),
        *block(64, 128),
        nn.MaxPool2d(2),
        nn.Flatten(),
        nn.Linear(128 * (size // 8) ** 2, classes),
    )


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6


def main(want: argparse.Namespace) -> None:
    torch.set_num_threads(want.threads)
    idle = peak_megabytes()
    layout = torch.contiguous_format if want.layout == "contiguous" else torch.channels_last
    if want.model == "cnn":
        model = cnn(want.channels, want.size, want.classes)
    else:
        model = get_model(want.model, num_classes=want.classes)
    model = model.to(memory_format=layout)
    optimizer = torch.optim.SGD(
        model.parameters(), 1e-3, momentum=0.9, weight_decay=5e-4, nesterov=True, fused=True
    )
    images = torch.rand(want.batch, want.channels, want.size, want.size).mul_(4).sub_(2)
    images = images.contiguous(memory_format=layout)
    labels = torch.arange(want.batch) % want.classes

    def step() -> float:
        optimizer.zero_grad()
        with torch.autocast("cpu", torch.bfloat16, enabled=want.precision == "bf16"):
            loss = nn.functional.cross_entropy(model(images), labels)
        loss.backward()
        optimizer.step()
        return float(loss.detach())

    for _ in range(WARM_UP):
        step()
    start, steps = time.perf_counter(), 0
    while steps < LEAST_STEPS or time.perf_counter() < start + want.seconds:
        step()
        steps += 1
    rate = steps * want.batch / (time.perf_counter() - start)
    print(json.dumps({"images_per_second": rate, "peak_mb": peak_megabytes(), "idle_mb": idle}))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    for name in ("batch", "size", "channels", "classes", "threads"):
        parser.add_argument(f"--{name}", type=int, required=True)
    parser.add_argument("--seconds", type=float, required=True)
    parser.add_argument("--precision", choices=["f32", "bf16"], required=True)
    parser.add_argument("--layout", choices=["contiguous", "channels last"], required=True)
    main(parser.parse_args())
