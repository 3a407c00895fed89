"""Precision and recall of `dedupe --near` on altered copies of the photos."""

import io
from collections.abc import Callable
from itertools import combinations
from pathlib import Path

from harness import Bench
from PIL import Image, ImageOps

MOST_PHOTOS = 500
Filter = Image.Resampling


def scaled(image: Image.Image, shorter_side: int, resample: Filter) -> Image.Image:
    scale = shorter_side / min(image.size)
    return image.resize((round(image.width * scale), round(image.height * scale)), resample)


# Each is then saved as a JPEG of this quality.
ALTERATIONS: dict[str, tuple[Callable[[Image.Image], Image.Image], int]] = {
    "JPEG quality 75": (lambda image: image, 75),
    "JPEG quality 20": (lambda image: image, 20),
    "Mirrored": (ImageOps.mirror, 90),
    "Half size": (lambda image: scaled(image, min(image.size) // 2, Filter.BICUBIC), 85),
    "Half size, nearest": (lambda image: scaled(image, min(image.size) // 2, Filter.NEAREST), 85),
    "Enlarged by half": (lambda image: scaled(image, min(image.size) * 3 // 2, Filter.LANCZOS), 85),
    "Stretched to 224 x 224": (lambda image: image.resize((224, 224), Filter.BILINEAR), 85),
    "Shorter side 64": (lambda image: scaled(image, 64, Filter.BILINEAR), 75),
    "Mirrored, side 128, quality 40": (
        lambda image: ImageOps.mirror(scaled(image, 128, Filter.BICUBIC)),
        40,
    ),
}


def write_copies(photos: Path, folder: Path) -> int:
    """Writes PHOTO-0.jpg, the original, and PHOTO-N.jpg for each alteration."""
    paths = sorted(p for p in photos.rglob("*") if p.suffix.lower() in (".jpg", ".jpeg"))
    distinct = dict.fromkeys(p.read_bytes() for p in paths[:: len(paths) // MOST_PHOTOS + 1])
    folder.mkdir(parents=True)
    for photo, contents in enumerate(distinct):
        (folder / f"{photo}-0.jpg").write_bytes(contents)
        image = ImageOps.exif_transpose(Image.open(io.BytesIO(contents))).convert("RGB")
        for number, (alter, quality) in enumerate(ALTERATIONS.values(), 1):
            alter(image).save(folder / f"{photo}-{number}.jpg", quality=quality)
    return len(distinct)


def accuracy(bench: Bench) -> None:
    count = write_copies(bench.photos, bench.scratch / "copies/all")
    groups = [
        [tuple(map(int, Path(member["name"]).stem.split("-"))) for member in group]
        for group in bench.pixmill("dedupe", bench.scratch / "copies", "--near")["groups"]
    ]
    pairs = [pair for group in groups for pair in combinations(sorted(group), 2)]
    true = [(a, b) for a, b in pairs if a[0] == b[0]]
    print(f"\n| Copies of {count} photos | Grouped with the original |\n|---|--:|")
    for number, name in enumerate(ALTERATIONS, 1):
        print(f"| {name} | {sum((a[1], b[1]) == (0, number) for a, b in true) / count:.1%} |")
    possible = count * len(ALTERATIONS) * (len(ALTERATIONS) + 1) // 2
    print(f"| Recall, over all pairs | {len(true) / possible:.1%} |")
    print(f"| Precision, over all pairs | {len(true) / max(len(pairs), 1):.1%} |")
