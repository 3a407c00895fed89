"""Each allocation and each write fails in turn, and kills come at any moment.

The tests take a sample of the calls; `make faults` takes all, and prints the counts.
"""

import os
import random
import shutil
import tempfile
from collections import Counter
from pathlib import Path

import pytest
from faults import FROM_THEN_ON, KILL, MEMORY, ONCE, READ, WRITE, Fault, Job, Server, Trial
from samples import encode, picture, write

EVERY_CALL = os.environ.get("PIXMILL_FAULTS") == "all"
SAMPLE = 3
GOOD = {"unharmed", "resumed", "named as bad", "resumed after a codec's crash"}
FAULTS = {
    "allocation": (MEMORY, ONCE),
    "no more memory": (MEMORY, FROM_THEN_ON),
    "write": (WRITE, ONCE),
    "full disk": (WRITE, FROM_THEN_ON),
    "read": (READ, ONCE),
    "kill at a write": (WRITE, KILL),
    "kill at random": (MEMORY | WRITE | READ, KILL),
}


def pack(target, options="", source="in", before=()):
    return Job(target, f"pack {source} w/{target} --threads=1 {options}", before)


def append(target, options=""):
    return pack(target, "--append", before=[f"pack old w/{target} {options}"])


def augment(target):
    steps = "random_resized_crop(8),color_jitter(0.2),hflip"
    return Job(target, f"augment in w/{target} -t {steps} --copies=2 --threads=1")


SHARDS = [f"pack in w/d.lmdb --shard={i}/2 --resume" for i in (0, 1)]
TRAIN = (
    "train in --val=in --out=w/run --model=./model -t resize([2,2]) --epochs=2 --batch=3 "
    "--checkpoint-steps=1 --device=cpu:reference --threads=1"
)
JOBS = {
    "pack lmdb": pack("d.lmdb"),
    "pack binfile": pack("d.bin"),
    "pack formats": pack("d.bin", "--encode=png", source="formats"),
    "pack zip": pack("d.bin", "--labels=labels.csv", source="in.zip"),
    "pack tar": pack("d.tar", source="in.bin"),
    "replace": pack("d.lmdb", "--force", before=["pack old w/d.lmdb"]),
    "append lmdb": append("d.lmdb"),
    "append binfile": append("d.bin", "--shards=2"),
    "shards lmdb": pack("d.lmdb", "--shards=2"),
    "shards binfile": pack("d.bin", "--shards=2"),
    "join": Job("d.lmdb", "join w/d.lmdb", SHARDS, again=";".join([*SHARDS, "join w/d.lmdb"])),
    "augment lmdb": augment("d.lmdb"),
    "augment folder": augment("d"),
    "train": Job("run", TRAIN),
}


@pytest.fixture
def run(data):
    """In memory if that can be, since the jobs wait for the disk many times."""
    with tempfile.TemporaryDirectory(
        dir="/dev/shm" if os.access("/dev/shm", os.W_OK) else None
    ) as name:
        folder = Path(name)
        names = ["a/0.jpg", "a/1.png", "b/2.jpg", "b/3.png", "b/4.jpg"]
        for i, name in enumerate(names):
            image = encode(picture(i, 16, 16), "PNG" if i % 2 else "JPEG")
            write(folder / "in" / name, image)
            if i < 2:
                write(folder / "old" / name.replace("a/", "c/"), image)
        for name in ("P.tif", "group4.tif", "lossy.webp", "inset.webp", "interlaced.gif", "1.bmp"):
            write(folder / "formats/a" / name, (data / "images" / name).read_bytes())
        write(folder / "labels.csv", "".join(f"{n},{n[0]}\n" for n in names).encode())
        write(folder / "model", b"flatten, dense(classes)")
        shutil.make_archive(folder / "in", "zip", folder / "in")
        server = Server(folder)
        with server.process:
            assert server("pack in in.bin").status == 0
            yield server


@pytest.mark.parametrize("job", JOBS)
def test_faults_lose_nothing(run, job):
    trial, rng, broken = Trial(run, JOBS[job]), random.Random(job), []
    for name, (kinds, effect) in FAULTS.items():
        if trial.trains and kinds == READ:
            continue  # an image that is missed while taking the mean changes the weights a little
        trial.reset()
        calls = range(1, run(trial.job.command, Fault(kinds)).calls + 1)
        if not EVERY_CALL or name == "kill at random":
            calls = rng.sample(calls, min(len(calls), 100 if EVERY_CALL else SAMPLE))
        counts = Counter()
        for at in calls:
            outcome, ending = trial.attempt(Fault(kinds, effect, at))
            counts[outcome] += 1
            if outcome not in GOOD:
                broken.append(f"{outcome}: {name} {at}: {ending}")
        assert counts["resumed"] or not EVERY_CALL
        print(f"\n{job}, {name}: {dict(counts)}", end="")
    assert not broken, "\n".join(broken[:300])


def test_an_append_never_spreads_damage(run):
    """Bits are flipped in the headers of an LMDB's pages, much of which only liblmdb reads."""
    for command in ("pack in d.lmdb", "pack old d.lmdb --append"):
        assert run(command).status == 0
    file, rng, counts = run.folder / "d.lmdb/data.mdb", random.Random(0), Counter()
    sound = file.read_bytes()
    places = [page + i for page in range(0, len(sound), 4096) for i in range(8, 48)]
    for at in places if EVERY_CALL else rng.sample(places, 10 * SAMPLE):
        damaged = sound[:at] + bytes([sound[at] ^ 1 << rng.randrange(8)]) + sound[at + 1 :]
        file.write_bytes(damaged)
        status = run("pack in d.lmdb --append --threads=1").status
        counts[status] += 1
        if status:
            assert status == 1 and file.read_bytes() == damaged, at
        else:
            assert "12 records, all good" in run("verify d.lmdb --threads=1").output, at
    print(f"\nappending after a flip, by exit status: {dict(counts)}", end="")
