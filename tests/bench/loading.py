"""The photo job: random resized crop to 224, flip, normalise, float32 NCHW, batch 64."""

from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path

from harness import THREADS, Bench, compare, private_memory

PIPELINE = "random_resized_crop(224), hflip(0.5), normalize(imagenet)"
RANDAUGMENT = (
    "random_resized_crop(224), hflip(0.5), rand_augment, normalize(imagenet), random_erasing"
)
EPOCHS = 3


def rate(bench: Bench, pipeline: str) -> float:
    result = bench.pixmill("bench", bench.lmdb, "-t", pipeline, "--epochs", EPOCHS)
    return float(result["images_per_second"])


def peer_rate(bench: Bench, name: str, source: Path, epochs: int = EPOCHS) -> float:
    return float(bench.peer("loaders.py", name, source, THREADS, epochs))


def pytorch_sides(bench: Bench, suffix: str, epochs: int) -> dict[str, Callable[[], float]]:
    names = {"pillow": f"Pillow {version('pillow')}", "tensor": "`decode_image` and v2"}
    return {
        f"PyTorch {version('torch')}, {name}": partial(
            peer_rate, bench, peer + suffix, bench.folder, epochs
        )
        for peer, name in names.items()
    }


def photo_job(bench: Bench) -> None:
    dali = f"DALI {version('nvidia-dali-cuda130')}, antialiased"
    compare(
        "Photo job, images/s",
        {
            "Pixmill": partial(rate, bench, PIPELINE),
            dali: partial(peer_rate, bench, "dali", bench.lmdb),
            **pytorch_sides(bench, "", EPOCHS),
        },
    )


def randaugment_job(bench: Bench) -> None:
    compare(
        "With RandAugment and erasing, images/s",
        {"Pixmill": partial(rate, bench, RANDAUGMENT), **pytorch_sides(bench, "+strong", 2)},
    )


def memory(bench: Bench) -> None:
    epochs = 30
    options = [f"--threads={THREADS}", f"--epochs={epochs}"]
    samples = private_memory(bench.command, "bench", bench.lmdb, "-t", PIPELINE, *options)
    print(f"\n| Photo job, {epochs} epochs | Peak private memory, MB |\n|---|--:|")
    for part, name in enumerate(("First", "Middle", "Last")):
        third = samples[part * len(samples) // 3 : (part + 1) * len(samples) // 3]
        print(f"| {name} third | {max(third):.1f} |")
