"""The offline job with torchvision and Pillow. Prints outputs a second, imports aside.

Usage: augment_with_pillow.py FOLDER OUT PROCESSES COPIES QUALITY
"""

import sys
import time
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import torch
from PIL import Image
from torchvision import transforms as t

STEPS = t.Compose(
    [t.RandomResizedCrop(224), t.RandomHorizontalFlip(), t.ColorJitter(0.4, 0.4, 0.4)]
)


def write_copies(path: Path, out: Path, copies: int, quality: int) -> int:
    image = Image.open(path).convert("RGB")
    for copy in range(copies):
        STEPS(image).save(out / f"{path.stem}_{copy}.jpg", quality=quality)
    return copies


def main(folder: str, out: str, processes: str, copies: str, quality: str) -> None:
    torch.set_num_threads(1)
    start = time.perf_counter()
    Path(out).mkdir()
    work = partial(write_copies, out=Path(out), copies=int(copies), quality=int(quality))
    with get_context("fork").Pool(int(processes)) as pool:
        written = sum(pool.imap_unordered(work, sorted(Path(folder).rglob("*.jpg")), 8))
    print(written / (time.perf_counter() - start))


if __name__ == "__main__":
    main(*sys.argv[1:])
