"""Each transform on one thread, beside OpenCV and torchvision. The cases are in peers/steps.py.

CASES, a regular expression in the environment, keeps only the cases whose pipelines it matches.
"""

import json
import os
import subprocess

from harness import Bench

SIZES = [(224, 224), (500, 375)]
SECONDS = 0.15  # for each case, size and side


def cell(microseconds: float | None) -> str:
    if microseconds is None:
        return ""
    return f"{microseconds:,.{1 if microseconds < 100 else 0}f}"


def each_transform(bench: Bench) -> None:
    photo = min(p for p in bench.photos.rglob("*") if p.suffix.lower() in (".jpg", ".jpeg"))
    images = [bench.scratch / f"{width}x{height}.png" for width, height in SIZES]
    peers = bench.peer("steps.py", photo, SECONDS, os.environ.get("CASES", ""), *images)
    for image, cases in zip(images, peers, strict=True):
        timer = bench.command.with_name("time_pipelines")
        ours = json.loads(subprocess.check_output([timer, image, str(SECONDS), *cases]))
        print(f"\n| {image.stem}, µs | Pixmill | OpenCV | torchvision | Pixmill's ratio |")
        print("|---|--:|--:|--:|--:|")
        for (pipeline, theirs), time in zip(cases.items(), ours, strict=True):
            ratio = f"{min(filter(None, theirs)) / time:.2f}" if time else "failed"
            print(f"| `{pipeline}` | {' | '.join(map(cell, [time, *theirs]))} | {ratio} |")
