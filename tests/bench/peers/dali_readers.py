"""Prints the SHA-256 and the label of each image that one of DALI's readers finds in a dataset.

Usage: dali_readers.py caffe|mxnet|tfrecord|webdataset PATH
"""

import hashlib
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

from nvidia.dali import Pipeline, fn, tfrecord


def read(reader: str, path: Path) -> Any:
    if reader == "caffe":
        return fn.readers.caffe(path=str(path), name="reader")
    if reader == "mxnet":
        index = path.with_suffix(".idx")
        return fn.readers.mxnet(path=str(path), index_path=str(index), name="reader")
    if reader == "webdataset":
        return fn.readers.webdataset(paths=str(path), ext=["jpg;png", "cls"], name="reader")
    index = path.with_suffix(".offsets")
    subprocess.run([sys.executable, Path(sys.prefix) / "bin/tfrecord2idx", path, index], check=True)
    features = {
        "image/encoded": tfrecord.FixedLenFeature((), tfrecord.string, ""),
        "image/class/label": tfrecord.FixedLenFeature([1], tfrecord.int64, -1),
    }
    found = fn.readers.tfrecord(
        path=str(path), index_path=str(index), features=features, name="reader"
    )
    return [found[name] for name in features]


def main(reader: str, path: str) -> None:
    pipeline = Pipeline(batch_size=1, num_threads=1, device_id=None)
    with pipeline:
        pipeline.set_outputs(*read(reader, Path(path)))
    pipeline.build()
    samples = []
    for _ in range(pipeline.epoch_size("reader")):
        image, label = (batch.as_array()[0] for batch in pipeline.run())
        number = int(label.tobytes() if reader == "webdataset" else label.item())
        samples.append([hashlib.sha256(image.tobytes()).hexdigest(), number])
    print(json.dumps(samples))


if __name__ == "__main__":
    main(*sys.argv[1:])
