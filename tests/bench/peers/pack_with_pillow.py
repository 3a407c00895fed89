"""Packs JPEGs into an LMDB with Pillow and py-lmdb, decoding each. Prints images a second.

Usage: pack_with_pillow.py FOLDER LMDB PROCESSES [SIDE]
"""

import io
import sys
import time
from functools import partial
from multiprocessing import Pool
from pathlib import Path

import lmdb
from PIL import Image


def checked(path: Path, side: int) -> bytes:
    file = path.read_bytes()
    image = Image.open(io.BytesIO(file))
    image.load()
    if not side:
        return file
    smaller = io.BytesIO()
    resized = image.convert("RGB").resize((side, side), Image.Resampling.BILINEAR)
    resized.save(smaller, "JPEG", quality=95)
    return smaller.getvalue()


def main(folder: str, destination: str, processes: str, side: str = "0") -> None:
    start = time.perf_counter()
    paths = sorted(Path(folder).rglob("*.jpg"))
    with (
        Pool(int(processes)) as pool,
        lmdb.open(destination, map_size=1 << 40) as env,
        env.begin(write=True) as transaction,
    ):
        for i, file in enumerate(pool.imap(partial(checked, side=int(side)), paths, 16)):
            transaction.put(b"%08d" % i, file, append=True)
    print(len(paths) / (time.perf_counter() - start))


if __name__ == "__main__":
    main(*sys.argv[1:])
