"""The stages that time training, beside PyTorch's eager mode with channels last and autocast."""

import csv
import os
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path

from rig import BUNDLE, Result, Rig

# The batch, the side of an image, the classes, and how many times as fast as PyTorch on an H100.
STEPS = {"resnet50": (256, 224, 1000, 1.0), "resnet9": (512, 32, 10, 1.3)}
PHOTOS_TARGET = 3.0


def step_options(rig: Rig, model: str, seconds: float) -> list[object]:
    batch, size, classes, _ = STEPS[model]
    if rig.tiny:
        batch, size, seconds = 8, 8, 0
    shape = ["--batch", batch, "--size", size, "--channels", 3, "--classes", classes]
    return [model, *shape, "--threads", rig.cores, "--precision", "bf16", "--seconds", seconds]


def time_ours(rig: Rig, model: str, seconds: float, *more: str, switches: str = "") -> Result:
    options = [*step_options(rig, model, seconds), "--device", rig.device, *more]
    if not rig.tiny:
        options.append("--resident")
    return rig.ours("time_steps", *options, PIXMILL_CUDA=switches, PIXMILL_LOG="cuda=debug")


def time_theirs(rig: Rig, *options: object) -> Result | None:
    if not find_spec("torch") or not find_spec("torchvision"):
        return None
    device = "cpu" if rig.tiny or not rig.is_cuda else rig.device
    place = ("--layout", "channels last", "--device", device)
    return rig.run(sys.executable, BUNDLE / "train_with_pytorch.py", *options, *place)


def compare(rig: Rig, title: str, rate: float, theirs: Result | None, target: float) -> None:
    text = f"{title}: {rate:,.0f} images/s"
    if not theirs:
        rig.say("skip", f"{text}, but this Python lacks PyTorch or torchvision")
    elif not theirs.ok:
        rig.say("FAIL", f"{text}, but PyTorch: {theirs.complaint}")
    else:
        other = theirs.figures()["images_per_second"]
        verdict = "" if rig.tiny or not rig.is_cuda else "ok" if rate >= target * other else "SLOW"
        rig.say(verdict, f"{text}, PyTorch {other:,.0f}: {rate / other:.2f}x, of {target}x wanted")


def bench(rig: Rig) -> None:
    for model, (*_, target) in STEPS.items():
        ours = time_ours(rig, model, 3)
        if not ours.ok:
            rig.say("FAIL", f"{model}: {ours.complaint}")
            continue
        resident = [] if rig.tiny else ["--resident"]
        theirs = time_theirs(rig, *step_options(rig, model, 3), *resident)
        compare(rig, f"{model} step", ours.figures()["images_per_second"], theirs, target)
        rig.quote([line for line in ours.errors.splitlines() if "without cuDNN" in line])


def write_photos(root: Path, count: int, threads: int) -> None:
    """JPEGs of ImageNet's usual size, about 110 kB. Most are links to the first 256."""
    from PIL import Image

    def path_of(i: int) -> Path:
        return root / f"class{i % 8}" / f"{i}.jpg"

    def noise(width: int, height: int) -> Image.Image:
        grains = Image.frombytes("RGB", (width, height), os.urandom(3 * width * height))
        return grains.resize((500, 375), Image.Resampling.BICUBIC)

    def draw(i: int) -> None:
        path_of(i).parent.mkdir(parents=True, exist_ok=True)
        Image.blend(noise(8, 6), noise(400, 300), 0.4).save(path_of(i), quality=90)

    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(draw, range(min(count, 256))))
    for i in range(256, count):
        os.link(path_of(i % 256), path_of(i))


def photos(rig: Rig) -> None:
    """The timed epoch is long, because its first batches are made while the clock stands still."""
    batch, size, count, seconds = (4, 8, 8, 0) if rig.tiny else (256, 224, 25600, 6)
    folder = rig.photos or rig.work / "photos"
    if not rig.photos and not find_spec("PIL"):
        rig.say("skip", "no --photos were given, and this Python lacks Pillow to make some")
        return
    if not rig.photos:
        write_photos(folder, count, rig.cores)
    ours = rig.ours("pixmill", "pack", folder, "photos.lmdb", "--force", "--quiet")
    if ours.ok:
        ours = rig.ours(
            *("pixmill", "train", "photos.lmdb", "--model", "resnet18", "--epochs", 2),
            *("-t", f"random_resized_crop({size}), hflip(0.5)", "--batch", batch, "--lr", 0.001),
            *("--device", rig.device, "--precision", "bf16", "--out", "photos-run", "--force"),
        )
    if not ours.ok:
        rig.say("FAIL", ours.complaint)
        return
    with (rig.work / "photos-run" / "metrics.csv").open() as file:
        last = list(csv.DictReader(file))[-1]
    shape = ("--batch", batch, "--size", size, "--channels", 3, "--threads", rig.cores)
    theirs = time_theirs(
        rig,
        *("resnet18", *shape, "--classes", sum(path.is_dir() for path in folder.iterdir())),
        *("--precision", "bf16", "--seconds", seconds, "--photos", folder),
    )
    title = f"resnet18 from {'' if rig.photos else 'synthetic '}JPEGs on {rig.cores} cores"
    compare(rig, title, float(last["images_per_second"]), theirs, PHOTOS_TARGET)
    rig.say("", f"  it waited for batches {float(last['data_wait']):.0%} of the time")


def profile(rig: Rig) -> None:
    for model in STEPS:
        result = time_ours(rig, model, 0, "--profile")
        if not result.ok:
            rig.say("FAIL", f"{model}: {result.complaint}")
            continue
        rig.write("profile.txt", f"{model}\n{result.output}{result.errors}")
        times: Counter[str] = Counter()
        for words in map(str.split, result.output.splitlines()[:-1]):
            times[words[2]] += round(float(words[0]) * 1000)
        largest = ", ".join(f"{op} {spent / 1000:.2f}" for op, spent in times.most_common(8))
        rig.say("", f"{model}, ms a step if each op is waited for: {largest}")


def switches(rig: Rig) -> None:
    """What each of the other ways to run would gain."""
    if not rig.is_cuda:
        rig.say("skip", "only CUDA has switches")
        return
    for switch in ("+timing", "+timing,-repeatable", "+norm", "-replay"):
        for model in STEPS:
            result = time_ours(rig, model, 1, switches=switch)
            if result.ok:
                rate = result.figures()["images_per_second"]
                rig.say("", f"{model} with {switch}: {rate:,.0f} images/s")
            else:
                late = result.status is None
                rig.say("skip" if late else "FAIL", f"{model} with {switch}: {result.complaint}")
