"""same_pixels.py PIXMILL OTHER_PIXMILL...

Checks that two builds decode the tests' images, and apply every transform's example, to the same
bits. The second may be a command of several words, with an emulator first.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PICTURES = ("hflip.jpg", "color_jitter.jpg")


def ask(command: list[str], *arguments: object) -> str:
    words = [*command, *map(str, arguments), "--json"]
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout


def differ(builds: list[list[str]], source: Path, pipeline: str, result: Path) -> bool:
    fingerprints = set()
    for build in builds:
        options = ("--copies", 8, "--encode", "raw", "--force", "--quiet")
        ask(build, "augment", source, result, "-t", pipeline, *options)
        fingerprints.add(json.loads(ask(builds[0], "info", result))["fingerprint"])
    return len(fingerprints) > 1


def main(work: Path) -> int:
    builds = [sys.argv[1:2], sys.argv[2:]]
    shutil.copytree(ROOT / "tests/data/images", work / "formats/class")
    (work / "pictures/class").mkdir(parents=True)
    for picture in PICTURES:
        shutil.copy(ROOT / "docs/transform-pictures" / picture, work / "pictures/class")

    transforms = json.loads(ask(builds[0], "transforms"))["transforms"]
    jobs = [("formats", "hflip")]
    # A dataset cannot hold what needs floats or batches.
    jobs += [("pictures", each["example"]) for each in transforms if not each["needs"]]
    bad = [job for job in jobs if differ(builds, work / job[0], job[1], work / "result.bin")]
    for source, pipeline in bad:
        print(f"The builds differ on the {source}, with {pipeline}")
    print(f"{len(jobs) - len(bad)} of {len(jobs)} results are the same.")
    return 1 if bad else 0


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(main(Path(folder)))
