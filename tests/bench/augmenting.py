"""The offline job: five copies of each photo, cropped to 224, flipped and jittered, as JPEG 90."""

import shutil
from importlib.metadata import version

from harness import PHOTO_COUNT, THREADS, Bench, compare
from packing import seconds_of

PIPELINE = "random_resized_crop(224), hflip(0.5), color_jitter(0.4, 0.4, 0.4)"
COPIES, QUALITY = 5, 90


def offline_job(bench: Bench) -> None:
    """Both sides read the files, decode each once, and write a folder of files."""
    out = bench.scratch / "copies"

    def ours() -> float:
        shutil.rmtree(out, ignore_errors=True)
        options = [f"--copies={COPIES}", f"--encode=jpeg:{QUALITY}", f"--threads={THREADS}"]
        command = [bench.command, "augment", bench.folder, out, "-t", PIPELINE, "--quiet", *options]
        return PHOTO_COUNT * COPIES / seconds_of(*command)

    def peer() -> float:
        shutil.rmtree(out, ignore_errors=True)
        arguments = [bench.folder, out, THREADS, COPIES, QUALITY]
        return float(bench.peer("augment_with_pillow.py", *arguments))

    name = f"torchvision {version('torchvision')}, Pillow {version('pillow')}, {THREADS} processes"
    compare("Offline job, outputs/s", {"Pixmill": ours, name: peer})
