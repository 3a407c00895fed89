"""The recipes of docs/training.md, from start to finish, beside the same in PyTorch."""

import os
import sys
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

from harness import THREADS, Bench
from huggingface_hub import hf_hub_download

PEER = "recipes_in_pytorch.py"


def race(title: str, ours: Callable[[], Any], peer: Callable[[], Any]) -> None:
    print(f"\n| {title} | Accuracy | Loading and steps, s | In all, s |\n|---|--:|--:|--:|")
    for name, run in (("Pixmill", ours), (f"PyTorch {version('torch')}", peer)):
        start = time.perf_counter()
        result = run()
        times = f"{result['seconds']:.1f} | {time.perf_counter() - start:.1f}"
        print(f"| {name} | {result['val_accuracy']:.2%} | {times} |", flush=True)


def fashion_mnist(bench: Bench, epochs: int = 12) -> None:
    """FASHION_MNIST may name another folder than Debian's."""
    folder = Path(os.environ.get("FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))
    train, test = (folder / f"{part}-images-idx3-ubyte.gz" for part in ("train", "t10k"))
    recipe = [
        "--model=cnn",
        f"--epochs={epochs}",
        "--batch=128",
        "--lr=0.1",
        "--label-smoothing=0.1",
    ]
    recipe += ["-t", "hflip(0.5), normalize(fashion_mnist)", f"--out={bench.scratch}/fashion"]
    race(
        f"Fashion-MNIST, cnn, {epochs} epochs",
        lambda: bench.pixmill("train", train, "--val", test, *recipe),
        lambda: bench.peer(PEER, "fashion", THREADS, epochs, folder),
    )


def fine_tuning(bench: Bench, epochs: int = 5) -> None:
    """PHOTOS has train/ and val/, each of class folders. The rest is Pixmill's defaults."""
    train, val = bench.photos / "train", bench.photos / "val"
    if not train.is_dir() or not val.is_dir():
        sys.exit(f"{bench.photos} must hold the class folders train/ and val/")
    weights = hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")
    recipe = ["--model=resnet18", f"--init={weights}", f"--epochs={epochs}", "--batch=16"]
    race(
        f"Fine-tuning ResNet-18, {epochs} epochs",
        lambda: bench.pixmill(
            "train", train, "--val", val, *recipe, f"--out={bench.scratch}/tuned"
        ),
        lambda: bench.peer(PEER, "finetune", THREADS, epochs, bench.photos, weights),
    )
