"""Each fuzz target, without a fuzzer, on its seeds and on the inputs that once broke it."""

import os
import subprocess

import pytest
from fuzz_seeds import ROOT, write_seeds


@pytest.mark.parametrize("name", sorted(path.stem for path in ROOT.glob("tests/fuzz/*.c")))
def test_replay(pixmill, tmp_path, name):
    inputs = sorted(write_seeds(name, pixmill.path, tmp_path).iterdir())
    replay = subprocess.run(
        [pixmill.path.parent / "replay" / name, *inputs],
        env={**os.environ, "TMPDIR": str(tmp_path)},
        capture_output=True,
        timeout=300,
    )
    assert inputs and replay.returncode == 0, replay.stderr[-4000:].decode(errors="replace")
