"""The generated reference pages of transforms and ops."""

import subprocess
import sys

from conftest import BUILD, ROOT


def test_the_page_is_what_the_descriptors_give(pixmill):
    command = [sys.executable, ROOT / "tests/docs/reference.py", pixmill.path, "--check"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (result.returncode, result.stderr) == (0, "")


def test_the_page_of_ops_is_what_the_descriptors_give():
    result = subprocess.run([BUILD / "op_reference"], capture_output=True, text=True, timeout=60)
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout == (ROOT / "docs/ops.md").read_text(), "run `make docs`"


def test_every_example_with_a_picture_runs(pixmill, photos):
    examples = [t["example"] for t in pixmill.json("transforms")["transforms"] if not t["needs"]]
    assert len(examples) > 40
    for example in examples:
        steps = f"resize([96, 128]), {example}"
        pixmill("preview", photos / "ant/0.jpg", "sheet.png", "-t", steps, "--copies=1", "--force")
