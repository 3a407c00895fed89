"""The photo job: random resized crop to 224, flip, normalise, float32 NCHW, batch 64."""

from functools import partial
from importlib.metadata import version
from pathlib import Path

from harness import THREADS, Bench, compare, private_memory

PIPELINE = "random_resized_crop(224), hflip(0.5), normalize(imagenet)"
EPOCHS = 3


def photo_job(bench: Bench) -> None:
    def ours() -> float:
        result = bench.pixmill("bench", bench.lmdb, "-t", PIPELINE, "--epochs", EPOCHS)
        return float(result["images_per_second"])

    def peer(name: str, source: Path) -> float:
        return float(bench.peer("loaders.py", name, source, THREADS, EPOCHS))

    dali, torch = f"DALI {version('nvidia-dali-cuda130')}", f"PyTorch {version('torch')}"
    compare(
        "Photo job, images/s",
        {
            "Pixmill": ours,
            f"{dali}, antialiased": partial(peer, "dali", bench.lmdb),
            f"{torch}, Pillow {version('pillow')}": partial(peer, "pillow", bench.folder),
            f"{torch}, `decode_image` and v2": partial(peer, "tensor", bench.folder),
        },
    )


def memory(bench: Bench) -> None:
    epochs = 30
    options = [f"--threads={THREADS}", f"--epochs={epochs}"]
    samples = private_memory(bench.command, "bench", bench.lmdb, "-t", PIPELINE, *options)
    print(f"\n| Photo job, {epochs} epochs | Peak private memory, MB |\n|---|--:|")
    for part, name in enumerate(("First", "Middle", "Last")):
        third = samples[part * len(samples) // 3 : (part + 1) * len(samples) // 3]
        print(f"| {name} third | {max(third):.1f} |")
