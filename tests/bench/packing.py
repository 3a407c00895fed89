"""Packing photos beside Caffe and a Pillow script, and how the tools scale to a million records."""

import os
import random
import shutil
import statistics
import struct
import subprocess
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from harness import PHOTO_COUNT, THREADS, Bench, compare, private_memory


def seconds_of(*command: object) -> float:
    start = time.perf_counter()
    subprocess.run([str(word) for word in command], check=True, capture_output=True)
    return time.perf_counter() - start


def pack_photos(bench: Bench) -> None:
    out, listing = bench.scratch / "packed.lmdb", bench.scratch / "list.txt"
    listing.write_text("".join(f"all/{p.name} 0\n" for p in sorted(bench.folder.rglob("*.jpg"))))
    caffe = os.environ.get("CONVERT_IMAGESET") or shutil.which("convert_imageset")
    if not caffe:
        print("\nCaffe is left out: put convert_imageset on the PATH, or in CONVERT_IMAGESET.")

    def ours(side: int) -> float:
        options = ["--resize", f"{side}x{side}", "--encode", "jpeg"] if side else []
        command = [bench.command, "pack", bench.folder, out, "--threads", THREADS, *options]
        return PHOTO_COUNT / seconds_of(*command)

    def with_caffe(side: int) -> float:
        options = [f"--resize_width={side}", f"--resize_height={side}", "--encode_type=jpg"]
        return PHOTO_COUNT / seconds_of(
            caffe, "--encoded", *options, f"{bench.folder}/", listing, out
        )

    def with_pillow(side: int) -> float:
        return float(bench.peer("pack_with_pillow.py", bench.folder, out, THREADS, side))

    def afresh(pack: Callable[[int], float], side: int) -> float:
        shutil.rmtree(out, ignore_errors=True)
        return pack(side)

    sides = (
        {"Pixmill": ours, "Caffe's `convert_imageset`": with_caffe} if caffe else {"Pixmill": ours}
    )
    sides[f"Pillow and py-lmdb, {THREADS} processes"] = with_pillow
    for title, side in (("Pack unchanged", 0), ("Pack as 256×256 JPEG", 256)):  # noqa: RUF001
        compare(f"{title}, images/s", {n: partial(afresh, f, side) for n, f in sides.items()})


def pack_on_ranks(bench: Bench) -> None:
    """Times all of `mpirun`, so the job is long enough to outweigh its start."""
    if not shutil.which("mpirun") or not (bench.command.parent / "pixmill-mpi.so").exists():
        print("\nPacking on ranks is left out: Open MPI is absent.")
        return
    out, repeats = bench.scratch / "ranks.lmdb", 12
    launch = ["mpirun", "--oversubscribe", *(["--allow-run-as-root"] if os.geteuid() == 0 else [])]

    def on(ranks: int) -> float:
        command = [bench.command, "pack", *[bench.folder] * repeats, out, "--threads", 1]
        # Unbound, one rank would have the second core for the thread that writes.
        seconds = seconds_of(*launch, "--bind-to", "core:overload-allowed", "-n", ranks, *command)
        shutil.rmtree(out)
        return repeats * PHOTO_COUNT / seconds

    sides = {"2 ranks of 1 thread": partial(on, 2), "1 rank of 1 thread": partial(on, 1)}
    compare("Pack under mpirun, images/s", sides)


def write_small_images(folder: Path, count: int) -> Path:
    """Noise of 16 x 16, in ten classes; every hundredth repeats the one before."""
    draw = random.Random(0)
    with (folder / "small-images").open("wb") as file:
        file.write(struct.pack(">4I", 0x803, count, 16, 16))
        image = b""
        for i in range(count):
            image = image if i % 100 == 99 else draw.randbytes(256)
            file.write(image)
    labels = bytes(i // 100 % 10 for i in range(count))
    (folder / "small-labels").write_bytes(struct.pack(">2I", 0x801, count) + labels)
    return folder / "small-images"


def measure_at_scale(bench: Bench, count: int) -> dict[str, tuple[float, float]]:
    """Each command's best time of three, and its peak private memory."""
    folder = bench.scratch / "scale"
    folder.mkdir()
    source, store = write_small_images(folder, count), folder / "d.lmdb"
    commands: dict[str, list[object]] = {
        "pack": [source, store, "--force"],
        "verify": [store],
        "dedupe": [store],
        "dedupe --near": [store],
        "split": [store, f"{folder}/a.lmdb:0.8", f"{folder}/b.lmdb:0.2", "--force"],
    }
    results = {}
    for name, arguments in commands.items():
        runs = []
        for _ in range(3):
            start = time.perf_counter()
            samples = private_memory(bench.command, *name.split(), *arguments, "--threads", THREADS)
            runs.append((time.perf_counter() - start, max(samples)))
        results[name] = (min(seconds for seconds, _ in runs), max(peak for _, peak in runs))
    bench.pixmill("pack", store, folder / "d.bin")
    for name in ("d.lmdb", "d.bin"):
        opens = [seconds_of(bench.command, "info", folder / name) for _ in range(9)]
        results[f"info {name}"] = (statistics.median(opens), 0)
    shutil.rmtree(folder)
    return results


def scale(bench: Bench) -> None:
    small, large = measure_at_scale(bench, 100_000), measure_at_scale(bench, 1_000_000)
    print("\n| Command | 100,000 records, s | 1,000,000, s | Ratio | Private memory, MB |")
    print("|---|--:|--:|--:|--:|")
    for name, (seconds, peak) in large.items():
        times = f"{small[name][0]:.3f} | {seconds:.3f} | {seconds / small[name][0]:.1f}"
        print(f"| `{name}` | {times} | {f'{peak:.0f}' if peak else ''} |")
