"""The Python package beside PyTorch, JAX, Pillow and OpenCV, and the manual's PyTorch examples."""

import difflib
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import BUILD, ROOT
from samples import make_class_folders

pytestmark = pytest.mark.slow
FRAMEWORKS = Path(os.environ.get("FRAMEWORKS", Path(sys.prefix, "frameworks")))
BEFORE = ROOT / "docs/examples/finetune_torchvision.py"
AFTER = ROOT / "docs/examples/finetune_pixmill.py"
TORCHRUN = ["-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]


def run(*arguments):
    environment = {**os.environ, "PYTHONPATH": str(BUILD / "python"), "GLOO_SOCKET_IFNAME": "lo"}
    # Without cached bytecode, each import of PyTorch takes three times as long.
    environment |= {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(BUILD / "bytecode")}
    command = [FRAMEWORKS / "bin/python", *arguments]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def commands(tmp_path_factory):
    if not (FRAMEWORKS / "bin/python").exists():
        pytest.skip("PyTorch is absent; `make frameworks` installs it")
    data = tmp_path_factory.mktemp("frameworks")
    make_class_folders(data / "train", per_class=2)
    make_class_folders(data / "val", per_class=1)
    photos = make_class_folders(data / "photos")
    checks = Path(__file__).with_name("beside_frameworks.py")
    tiny = [data, "--weights=none", "--size=40", "--epochs=2", "--batch=3"]
    return {
        "last": [checks, "all", photos, "torchvision", "cv2", "PIL.Image", "pixmill"],
        "torchrun": [*TORCHRUN, "--nproc-per-node=2", AFTER, *tiny],
        "before": [BEFORE, *tiny],
        "after": [AFTER, *tiny],
        "first": [checks, "coexist", photos, "pixmill", "PIL.Image", "cv2", "torchvision"],
    }


@pytest.mark.parametrize("imported", ["first", "last"])
def test_it_works_beside_them_in_either_import_order(commands, imported):
    assert run(*commands[imported]) == "passed\n"


@pytest.mark.parametrize(
    ("name", "shares"), [("before", [6]), ("after", [6]), ("torchrun", [3, 3])]
)
def test_the_example_trains(commands, name, shares):
    output = run(*commands[name])
    for epoch in range(2):
        counts = re.findall(rf"epoch {epoch}: loss \d+\.\d+ on (\d+) images", output)
        assert list(map(int, counts)) == shares
    assert re.findall(r"accuracy [01]\.\d+ on (\d+) images", output) == ["3"]


def test_the_manual_shows_all_that_differs_between_the_examples():
    lines = difflib.unified_diff(*(path.read_text().splitlines() for path in (BEFORE, AFTER)), n=0)
    changes = [line for line in lines if re.match(r"[-+](?![-+]|$)", line)]
    assert "\n".join(["```diff", *changes, "```"]) in (ROOT / "docs/python.md").read_text()
