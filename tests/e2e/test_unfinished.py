"""Work that release 1 left unfinished, in tests/data/golden/v1-unfinished, can be finished.

Each folder is what `pack in NAME` left: killed after a checkpoint, or run with --shard=0/2 and 1/2.
"""

import ctypes
import shutil
import struct

import pytest


def xxh3(data):
    function = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
    function.restype = ctypes.c_uint64
    return function(data, ctypes.c_size_t(len(data)))


@pytest.fixture
def unfinished(data, tmp_path):
    return shutil.copytree(data / "golden/v1-unfinished", tmp_path, dirs_exist_ok=True)


@pytest.mark.parametrize("name", ["resumed.lmdb", "resumed.bin", "joined.lmdb", "joined.tar"])
def test_it_goes_on_from_where_it_was(pixmill, unfinished, name):
    resumes = name.startswith("resumed")
    command = ("pack", "in", name, "--resume") if resumes else ("join", name)
    said = pixmill(*command, status=3).stderr
    assert said.count("in/a/1.pgm") == 1
    assert not resumes or "resuming after 3 of 6 samples" in said
    pixmill("verify", name)
    whole = pixmill.json("info", "in", "--on-error=skip")
    assert pixmill.json("info", name)["fingerprint"] == whole["fingerprint"]


@pytest.mark.parametrize(
    ("note", "command"),
    [
        ("resumed.bin.partial/notes", "pack in resumed.bin --resume"),
        ("joined.lmdb.partial/2-lmdb.receipts/1", "pack in joined.lmdb --shard=1/2 --resume"),
        ("joined.lmdb.partial/2-lmdb.receipts/1", "join joined.lmdb"),
    ],
)
def test_a_later_version_is_refused_and_kept(pixmill, unfinished, note, command):
    later = (unfinished / note).read_bytes()[:-16] + struct.pack("<Q", 2)
    (unfinished / note).write_bytes(later + struct.pack("<Q", xxh3(later)))
    files = sorted(unfinished.rglob("*"))
    assert "version 2 needs a later Pixmill" in pixmill(*command.split(), status=1).stderr
    assert sorted(unfinished.rglob("*")) == files
