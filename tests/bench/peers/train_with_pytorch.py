"""What time_steps.c does, in PyTorch's eager mode: the same arguments, and the same figures.

With --photos, the batches come from a folder of classes through a DataLoader.
"""

import argparse
import itertools
import json
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from torch import nn
from torch.utils.data import DataLoader, RandomSampler
from torchvision import transforms as t
from torchvision.datasets import ImageFolder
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


class ResNet9(nn.Module):  # type: ignore[misc]
    def __init__(self, channels: int, classes: int) -> None:
        super().__init__()
        self.stem = nn.Sequential(*block(channels, 64), *block(64, 128), nn.MaxPool2d(2))
        self.res1 = nn.Sequential(*block(128, 128), *block(128, 128))
        self.middle = nn.Sequential(
            *block(128, 256), nn.MaxPool2d(2), *block(256, 512), nn.MaxPool2d(2)
        )
        self.res3 = nn.Sequential(*block(512, 512), *block(512, 512))
        self.fc = nn.Linear(512, classes)

    def forward(self, x: Any) -> Any:
        x = self.stem(x)
        x = self.middle(x + self.res1(x))
        x = x + self.res3(x)
        return self.fc(nn.functional.max_pool2d(x, x.shape[2:]).flatten(1) / 8)


def photo_batches(want: argparse.Namespace) -> Iterator[Any]:
    """One endless epoch."""
    normalize = t.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225], inplace=True)
    steps = [t.RandomResizedCrop(want.size), t.RandomHorizontalFlip(), t.ToTensor(), normalize]
    dataset = ImageFolder(want.photos, t.Compose(steps))
    sampler = RandomSampler(dataset, replacement=True, num_samples=1 << 30)
    pinned = want.device != "cpu"
    yield from (
        DataLoader(
            dataset, want.batch, sampler=sampler, num_workers=want.threads, pin_memory=pinned
        )
    )


def peak_megabytes() -> float:
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def main(want: argparse.Namespace) -> None:
    torch.set_num_threads(want.threads)
    torch.backends.cudnn.benchmark = True
    idle = peak_megabytes()
    layout = torch.contiguous_format if want.layout == "contiguous" else torch.channels_last
    if want.model == "cnn":
        model = cnn(want.channels, want.size, want.classes)
    elif want.model == "resnet9":
        model = ResNet9(want.channels, want.classes)
    else:
        model = get_model(want.model, num_classes=want.classes)
    model = model.to(want.device, memory_format=layout)
    optimizer = torch.optim.SGD(
        model.parameters(), 1e-3, momentum=0.9, weight_decay=5e-4, nesterov=True, fused=True
    )
    images = torch.rand(want.batch, want.channels, want.size, want.size).mul_(4).sub_(2)
    labels = torch.arange(want.batch, device=want.device) % want.classes
    batch = images.to(want.device, memory_format=layout), labels
    batches = photo_batches(want) if want.photos else itertools.repeat(batch)
    # Workers deliver in rounds, and have two of them ready by the time that cuDNN is tuned.
    burst = 2 * want.threads if want.photos else 10 if want.resident else 1

    def steps() -> float:
        for images, labels in itertools.islice(batches, burst):
            images = images.to(want.device, non_blocking=True).contiguous(memory_format=layout)
            labels = labels.to(want.device, non_blocking=True)
            optimizer.zero_grad()
            with torch.autocast(images.device.type, torch.bfloat16, want.precision == "bf16"):
                loss = nn.functional.cross_entropy(model(images), labels)
            loss.backward()
            optimizer.step()
        return float(loss.detach())

    for _ in range(WARM_UP):
        steps()
    start, done = time.perf_counter(), 0
    while done < LEAST_STEPS or time.perf_counter() < start + want.seconds:
        steps()
        done += burst
    rate = done * want.batch / (time.perf_counter() - start)
    print(json.dumps({"images_per_second": rate, "peak_mb": peak_megabytes(), "idle_mb": idle}))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    for name in ("batch", "size", "channels", "classes", "threads"):
        parser.add_argument(f"--{name}", type=int, required=True)
    parser.add_argument("--seconds", type=float, required=True)
    parser.add_argument("--precision", choices=["f32", "bf16"], required=True)
    parser.add_argument("--layout", choices=["contiguous", "channels last"], required=True)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--resident", action="store_true")
    parser.add_argument("--photos")
    main(parser.parse_args())
