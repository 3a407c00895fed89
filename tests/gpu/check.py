"""Checks Pixmill on a GPU in under 8 minutes. It runs from the bundle that `make gpu-bundle` makes.

It writes summary.txt, log.txt and profile.txt, and exits with 1 if anything failed or was too slow.
"""

import argparse
import os
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from pathlib import Path

import correctness
import speed
from rig import Rig

# Each stage with the most seconds that it may take. Together they get less than the sum.
STAGES: list[tuple[Callable[[Rig], None], int]] = [
    (correctness.devices, 60),
    (correctness.ops, 150),
    (correctness.steps, 45),
    (correctness.train, 45),
    (correctness.ranks, 45),
    (speed.bench, 120),
    (speed.photos, 90),
    (correctness.sanitizer, 60),
    (correctness.onnx, 40),
    (speed.profile, 30),
    (speed.switches, 90),
]
WHOLE = 460


def run_stage(rig: Rig, stage: Callable[[Rig], None], seconds: float) -> None:
    started = time.monotonic()
    rig.stage, rig.deadline = stage.__name__, started + seconds
    if seconds < 5:
        rig.say("FAIL", f"no time was left: run `check.py {rig.stage}`")
        return
    try:
        stage(rig)
    except Exception as error:  # the other stages may still work
        rig.write("log.txt", traceback.format_exc())
        rig.say("FAIL", f"the check itself: {error!r}")
    rig.say("", f"({time.monotonic() - started:.0f} s)")


def main() -> int:
    names = [stage.__name__ for stage, _ in STAGES]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stages", nargs="*", metavar="STAGE", help=f"of: {', '.join(names)}")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--out", type=Path, default=os.environ.get("OUT", "gpu-check"))
    parser.add_argument("--photos", type=Path, help="a folder of classes of JPEGs")
    parser.add_argument("--tiny", action="store_true", help="for a device that is a CPU")
    parser.add_argument("--patience", type=float, default=1, help="multiplies the time limits")
    want = parser.parse_args()
    if unknown := set(want.stages) - set(names):
        parser.error(f"there is no stage {unknown.pop()}")

    end = time.monotonic() + WHOLE * want.patience
    with tempfile.TemporaryDirectory(prefix="gpu-check-") as work:
        photos = want.photos and want.photos.resolve()
        rig = Rig(want.device, want.tiny, photos, Path(work), want.out)
        for stage, seconds in STAGES:
            if not want.stages or stage.__name__ in want.stages:
                run_stage(rig, stage, min(seconds * want.patience, end - time.monotonic()))
            if rig.failures and stage is correctness.devices:
                break
        rig.stage = "all"
        totals = f"{rig.failures} failed or too slow, {rig.skips} skipped"
        rig.judge(not rig.failures, f"{totals}; details in {want.out}")
    return int(rig.failures > 0)


if __name__ == "__main__":
    sys.exit(main())
