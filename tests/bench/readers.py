"""Checks that DALI's readers get every image and label back from what `pack` writes."""

import hashlib
import sys

from harness import Bench

READERS = {"caffe": "lmdb", "mxnet": "rec", "tfrecord": "tfrecord", "webdataset": "tar"}


def read_our_output(bench: Bench) -> None:
    folder = bench.scratch / "readers"
    expected = []
    jpegs = sorted(bench.folder.glob("all/*"))[:99]
    for label in range(3):
        (folder / f"in/{label}").mkdir(parents=True)
        for jpeg in jpegs[label::3]:
            (folder / f"in/{label}/{jpeg.name}").symlink_to(jpeg)
            expected.append([hashlib.sha256(jpeg.read_bytes()).hexdigest(), label])
    print("\n| DALI's reader | Images and labels read back exactly |\n|---|--:|")
    for reader, extension in READERS.items():
        bench.pixmill("pack", folder / "in", folder / f"d.{extension}")
        found = bench.peer("dali_readers.py", reader, folder / f"d.{extension}")
        if found != expected:
            sys.exit(f"DALI's {reader} reader gives other images or labels than were packed")
        print(f"| `{reader}` | {len(found)} |", flush=True)
