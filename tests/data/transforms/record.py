"""Records what torchvision and Pillow do, in the files beside this one. It needs both."""

import random
from functools import partial
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageOps
from torchvision import transforms as T
from torchvision.transforms import functional as F

HERE = Path(__file__).parent


def noise(width, height, channels):
    """The same bytes as noise_image() in the C tests: SplitMix64 from state 0."""
    x = np.arange(1, width * height * channels + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ x >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ x >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    pixels = (x ^ x >> np.uint64(31)).astype(np.uint8)
    mode = {1: "L", 3: "RGB", 4: "CMYK"}[channels]  # Pillow would premultiply RGBA
    return Image.frombytes(mode, (width, height), pixels.tobytes())


def pixel_cases():
    """Yields (width, height, channels, tolerance, our text, torchvision's steps)."""
    rng = random.Random(0)
    resizes = [(1, 1, 5, 7), (7, 5, 1, 1), (470, 400, 24, 20), (40, 9, 40, 20), (9, 40, 20, 40)]
    resizes += [
        (60000, 2, 3, 5),
        (2, 60000, 5, 3),
        (9000, 1, 1, 1),
        (2, 1, 300, 1),
        (64, 64, 32, 32),
    ]
    resizes += [[rng.randint(1, most) for most in (90, 90, 36, 36)] for _ in range(26)]
    for i, (width, height, w, h) in enumerate(resizes):
        yield width, height, (3, 1, 4)[i % 3], 1, f"resize([{h}, {w}])", [T.Resize([h, w])]
    for width in range(1, 12):
        yield width, 13 - width, 1, 0, "center_crop([5, 6])", [T.CenterCrop([5, 6])]
    yield 47, 40, 3, 1, "resize(26), center_crop(22)", [T.Resize(26), T.CenterCrop(22)]
    yield 3, 900, 3, 1, "resize(26), center_crop(22)", [T.Resize(26), T.CenterCrop(22)]
    flip = T.RandomHorizontalFlip(1)
    yield 19, 4, 4, 0, "hflip(1), center_crop(8)", [flip, T.CenterCrop(8)]
    yield 19, 14, 3, 1, "hflip(1), resize(9)", [flip, T.Resize(9)]
    padded = T.RandomCrop([9, 9], [1, 2, 3, 4], fill=(10, 20, 30))
    yield 5, 3, 3, 0, "random_crop(9, [1, 2, 3, 4], fill=[10, 20, 30])", [padded]
    yield 5, 3, 1, 0, "random_crop([7, 7], [1, 2], fill=9)", [T.RandomCrop(7, [1, 2], fill=9)]
    for width, height in [(200, 7), (7, 200), (1, 1)]:  # no attempt fits: the central part
        steps = [T.RandomResizedCrop([6, 9], scale=[0.9, 1])]
        yield width, height, 3, 1, "random_resized_crop([6, 9], [0.9, 1])", steps
    imagenet = [T.ToTensor(), T.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])]
    yield 17, 5, 3, 1e-6, "normalize(imagenet)", imagenet
    yield 17, 5, 1, 1e-6, "normalize(mnist)", [T.ToTensor(), T.Normalize(0.1307, 0.3081)]
    yield 9, 3, 4, 1e-7, "normalize(0, 1)", [T.ToTensor()]
    again = [*imagenet, flip, T.Normalize(-1, 2)]
    yield 9, 3, 3, 1e-6, "normalize(imagenet), hflip(1), normalize(-1, 2)", again
    level = 1 / 255 / 0.224
    yield 5, 3, 3, level / 2, "normalize(imagenet), center_crop(6)", [*imagenet, T.CenterCrop(6)]
    yield 25, 13, 3, level, "normalize(imagenet), resize(7)", [*imagenet, T.Resize(7)]


def resize_cases():
    rng = random.Random(2)
    shapes = [(1, 1, 4, 3), (9, 7, 1, 1), (300, 200, 9, 7), (12, 8, 9, 6), (9000, 2, 3, 5)]
    shapes += [[rng.randint(1, most) for most in (70, 70, 24, 24)] for _ in range(7)]
    for name in ("nearest", "bicubic", "lanczos", "box"):
        for i, (width, height, w, h) in enumerate(shapes):
            step = T.Resize([h, w], T.InterpolationMode(name))
            text = f"resize([{h}, {w}], {name})"
            yield width, height, (3, 1, 4)[i % 3], int(name != "nearest"), text, [step]
    for name in ("bicubic", "lanczos"):  # a first pass must be exact, or the second could double it
        step = T.Resize([12, 77], T.InterpolationMode(name))
        yield 50, 12, 3, 0, f"resize([12, 77], {name})", [step]
    for width, height in [(31, 10), (10, 33), (40, 30), (1, 1)]:
        step = partial(ImageOps.pad, size=(16, 12), method=Image.BILINEAR, color=(1, 2, 3))
        yield width, height, 3, 1, "letterbox([12, 16], [1, 2, 3])", [step]


def border_cases():
    yield 7, 5, 3, 0, "vflip(1)", [F.vflip]
    for mode in ("constant", "edge", "reflect", "symmetric"):
        for width, height, channels in [(6, 5, 3), (1, 1, 1), (2, 3, 1)]:
            step = T.Pad([1, 2, 7, 8], 9, mode)
            yield width, height, channels, 0, f"pad([1, 2, 7, 8], 9, {mode})", [step]
        step = T.RandomCrop([7, 9], 2, padding_mode=mode)
        yield 5, 3, 3, 0, f"random_crop([7, 9], 2, padding_mode={mode})", [step]


def warp_cases():
    start, end = [(0, 0), (22, 0), (22, 16), (0, 16)], [(3, 2), (19, 4), (21, 15), (1, 12)]
    points = f"{[n for point in start for n in point]}, {[n for point in end for n in point]}"
    for tolerance, name in enumerate(("nearest", "bilinear")):
        options = {"interpolation": T.InterpolationMode(name), "fill": 7}
        ours = f"interpolation={name}, fill=7"
        turns = [(30, False, None), (-77.7, True, None), (90, True, None), (90, False, None)]
        turns += [(180, True, None), (45, True, [3, 4]), (200, False, [9.5, 2])]
        for i, (angle, expand, center) in enumerate(turns):
            step = partial(F.rotate, angle=angle, expand=expand, center=center, **options)
            text = f"rotate({angle}, expand={expand}, center={center}, {ours})"
            yield 20, 13, (3, 1, 4)[i % 3], tolerance, text, [step]
        for width, height in [(1, 1), (300, 1), (1, 300)]:
            step = partial(F.rotate, angle=1, **options)
            yield width, height, 1, tolerance, f"rotate(1, {ours})", [step]
        moves = [(20, [2, -3], 1.3, [10, -5]), (0, [3, 1], 1, [0, 0]), (0, [0, 0], 0.7, [25, 0])]
        for angle, shift, scale, shear in moves:
            step = partial(F.affine, angle=angle, translate=shift, scale=scale, shear=shear)
            text = f"affine({angle}, {shift}, {scale}, {shear}, {ours})"
            yield 19, 14, 3, tolerance, text, [partial(step, **options)]
        step = partial(F.perspective, startpoints=start, endpoints=end, **options)
        yield 23, 17, 3, tolerance, f"perspective({points}, {ours})", [step]
        step = partial(F.rotate, angle=33, **options)  # far from the corner, errors would add up
        yield (
            900,
            700,
            1,
            tolerance,
            f"rotate(33, {ours}), center_crop(30)",
            [step, T.CenterCrop(30)],
        )


def record_pixels():
    """Each case is a line, and then its CHW values."""
    with open(HERE / "pixels.bin", "wb") as out:
        cases = [*pixel_cases(), *resize_cases(), *border_cases(), *warp_cases()]
        for width, height, channels, tolerance, text, steps in cases:
            result = T.Compose(steps)(noise(width, height, channels))
            values = (result if torch.is_tensor(result) else F.pil_to_tensor(result)).numpy()
            _, h, w = values.shape
            head = f"{width} {height} {channels} {w} {h} {values.itemsize} {tolerance:.3g} {text}\n"
            out.write(head.encode() + values.tobytes())


def record_sizes():
    """Each line: width, height, the output's width and height, our text."""
    rng = random.Random(1)
    with open(HERE / "sizes.txt", "w") as out:
        for i in range(60):
            width, height, size = rng.randint(20, 900), rng.randint(20, 900), rng.randint(50, 400)
            most = size + rng.randint(1, 200) if i % 2 else None
            w, h = T.Resize(size, max_size=most)(Image.new("L", (width, height))).size
            print(width, height, w, h, f"resize({size}, max_size={most})", file=out)


def resized_crop_parts(width, height, scale=(0.08, 1), ratio=(3 / 4, 4 / 3)):
    image = Image.new("L", (width, height))
    draws = (T.RandomResizedCrop.get_params(image, scale, ratio) for _ in range(50000))
    return [(x, y, w, h, w * h, 1000 * w // h) for y, x, h, w in draws]


def crop_parts(width, height, size, **options):
    """Finds each crop from where it shows the image, whose pixels hold their own positions."""
    image = torch.arange(1, width * height + 1).reshape(1, height, width)
    step, parts = T.RandomCrop(size, **options), []
    for _ in range(50000):
        crop = step(image)[0]
        h, w = crop.shape
        at, source = divmod(int(crop.argmax()), w), divmod(int(crop.max()) - 1, width)
        parts.append((source[1] - at[1], source[0] - at[0], w, h, w * h, 1000 * w // h))
    return parts


def print_marks(draws, out):
    for column in np.array(draws).T:
        marks = np.quantile(column, [0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98], method="lower")
        print(*(f"{mark} {np.mean(column <= mark):.4f}" for mark in marks), file=out)


def record_parts():
    """Each case is a line, and then one for each of x, y, width, height, area and 1000 * shape.

    Those hold seven pairs: a value, and the share of draws at or below it.
    """
    torch.manual_seed(0)
    cases = [
        (470, 400, "random_resized_crop(224)", resized_crop_parts(470, 400)),
        (100, 700, "random_resized_crop(224)", resized_crop_parts(100, 700)),
        (5, 4, "random_resized_crop(224)", resized_crop_parts(5, 4)),
        (
            90,
            80,
            "random_resized_crop(8, [0.2, 0.5], [1/2, 3])",
            resized_crop_parts(90, 80, (0.2, 0.5), (1 / 2, 3)),
        ),
        (32, 32, "random_crop(32, padding=4)", crop_parts(32, 32, 32, padding=4)),
        (
            12,
            9,
            "random_crop([8, 6], [1, 2, 3, 0])",
            crop_parts(12, 9, [8, 6], padding=[1, 2, 3, 0]),
        ),
        (5, 12, "random_crop(10, 1, true)", crop_parts(5, 12, 10, padding=1, pad_if_needed=True)),
    ]
    with open(HERE / "parts.txt", "w") as out:
        for width, height, text, parts in cases:
            print(width, height, text, file=out)
            print_marks(parts, out)


def record_variants():
    """Each line: the top left level of every variant of a 9 x 7 noise image, and our text."""
    steps = {
        "five_crop([2, 4])": T.FiveCrop([2, 4]),
        "ten_crop([4, 2])": T.TenCrop([4, 2]),
        "ten_crop(4, true)": T.TenCrop(4, vertical_flip=True),
    }
    with open(HERE / "variants.txt", "w") as out:
        for text, step in steps.items():
            levels = [crop.getpixel((0, 0)) for crop in step(noise(9, 7, 1))]
            print(*(levels + [-1] * 5)[:10], text, file=out)


def affine_map(degrees, translate, scale, shear):
    draw = T.RandomAffine.get_params(degrees, translate, scale, shear, [60, 40])
    return F._get_inverse_affine_matrix([30, 20], *draw)


def rotation_map(degrees):
    angle = T.RandomRotation.get_params(degrees)
    return F._get_inverse_affine_matrix([30, 20], -angle, [0, 0], 1, [0, 0])


def perspective_map(distortion):
    return F._get_perspective_coeffs(*T.RandomPerspective.get_params(60, 40, distortion))[:6]


def record_maps():
    """Like parts.txt, for 10000 times each of the first six numbers of a warp's matrix."""
    torch.manual_seed(0)
    cases = {
        "random_rotation(40)": partial(rotation_map, [-40, 40]),
        "random_affine([-5, 30], [0.1, 0.3], [0.5, 2], [-9, 20, 0, 30])": partial(
            affine_map, [-5, 30], [0.1, 0.3], [0.5, 2], [-9, 20, 0, 30]
        ),
        "random_affine(3, shear=25)": partial(affine_map, [-3, 3], None, None, [-25, 25]),
        "random_perspective(0.6, 1)": partial(perspective_map, 0.6),
    }
    with open(HERE / "maps.txt", "w") as out:
        for text, draw in cases.items():
            print(60, 40, text, file=out)
            print_marks(np.rint(10000 * np.array([draw() for _ in range(50000)])).astype(int), out)


if __name__ == "__main__":
    record_pixels()
    record_sizes()
    record_parts()
    record_variants()
    record_maps()
