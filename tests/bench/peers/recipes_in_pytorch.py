"""What recipes.py asks of Pixmill, in PyTorch's eager mode with channels last."""

import gzip
import json
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch.nn.functional import cross_entropy
from torch.utils.data import DataLoader
from torchvision import datasets, models, transforms
from train_with_pytorch import cnn


def fit(model: Any, optimizer: Any, epochs: int, train: Any, val: Any, smoothing: float) -> None:
    """Validates after each epoch, as Pixmill does."""
    peaks = [group["lr"] for group in optimizer.param_groups]
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, peaks, epochs * len(train))
    model.to(memory_format=torch.channels_last)
    seconds = 0.0
    for _ in range(epochs):
        start = time.perf_counter()
        model.train()
        for images, labels in train:
            optimizer.zero_grad()
            scores = model(images.contiguous(memory_format=torch.channels_last))
            cross_entropy(scores, labels, label_smoothing=smoothing).backward()
            optimizer.step()
            schedule.step()
        seconds += time.perf_counter() - start
        model.eval()
        with torch.inference_mode():
            right = torch.cat([model(images).argmax(1) == labels for images, labels in val])
    print(json.dumps({"val_accuracy": right.double().mean().item(), "seconds": seconds}))


class FashionBatches:
    """The whole set as one tensor, which is several times faster than a DataLoader."""

    size = 128

    def __init__(self, folder: Path, part: str) -> None:
        def read(kind: str, header: int) -> Any:
            file = gzip.decompress((folder / f"{part}-{kind}-ubyte.gz").read_bytes())
            return torch.frombuffer(bytearray(file), dtype=torch.uint8, offset=header)

        self.images = (read("images-idx3", 16).view(-1, 1, 28, 28) / 255 - 0.2860) / 0.3530
        self.labels = read("labels-idx1", 8).long()
        self.augments = part == "train"

    def __len__(self) -> int:
        return -(-len(self.labels) // self.size)

    def __iter__(self) -> Iterator[tuple[Any, Any]]:
        for chosen in torch.randperm(len(self.labels)).split(self.size):
            images = self.images[chosen]
            if self.augments:
                images = torch.where(torch.rand(len(chosen), 1, 1, 1) < 0.5, images.flip(3), images)
            yield images, self.labels[chosen]


def fashion(epochs: int, folder: Path) -> None:
    model = cnn(1, 28, 10)
    sgd = torch.optim.SGD(model.parameters(), 0.1, 0.9, weight_decay=5e-4, nesterov=True)
    fit(model, sgd, epochs, FashionBatches(folder, "train"), FashionBatches(folder, "t10k"), 0.1)


def finetune(epochs: int, folder: Path, weights: Path) -> None:
    def loader(part: str, *steps: Any) -> Any:
        normalize = transforms.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
        pipeline = transforms.Compose([*steps, transforms.ToTensor(), normalize])
        images = datasets.ImageFolder(folder / part, pipeline)
        return DataLoader(images, 16, part == "train", num_workers=1, persistent_workers=True)

    crop = transforms.RandomResizedCrop(224, scale=(0.35, 1))
    train = loader("train", crop, transforms.RandomHorizontalFlip())
    val = loader("val", transforms.Resize(256), transforms.CenterCrop(224))
    model = models.resnet18()
    model.load_state_dict(load_file(weights))
    model.fc = torch.nn.Identity()
    groups = [{"params": list(model.parameters()), "lr": 5e-4}]
    model.fc = torch.nn.Linear(512, len(train.dataset.classes))
    groups.append({"params": list(model.fc.parameters()), "lr": 20 * 5e-4})
    fit(model, torch.optim.AdamW(groups, weight_decay=0.01, fused=True), epochs, train, val, 0)


def main(recipe: str, threads: str, epochs: str, *paths: str) -> None:
    torch.manual_seed(0)
    torch.set_num_threads(int(threads))
    (fashion if recipe == "fashion" else finetune)(int(epochs), *map(Path, paths))


if __name__ == "__main__":
    main(*sys.argv[1:])
