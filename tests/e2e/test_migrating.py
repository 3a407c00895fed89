"""The commands and pipelines of docs/migrating.md."""

import re
import shlex
import shutil

import pytest
from conftest import ROOT
from samples import CLASSES, make_class_folders

PAGE = (ROOT / "docs/migrating.md").read_text()


@pytest.mark.slow
def test_every_command_and_pipeline_runs(pixmill, tmp_path):
    train = make_class_folders(tmp_path / "photos/train")
    make_class_folders(tmp_path / "photos/val")
    shutil.copytree(train, tmp_path / "images")
    lines = [f"{name}/{i}.jpg {label}\n" for label, name in enumerate(CLASSES) for i in range(3)]
    (tmp_path / "train.txt").write_text("".join(lines))

    commands = re.findall(r"^pixmill (.*)", PAGE, re.MULTILINE)
    for command in commands:
        pixmill(*shlex.split(command))
    counts = {"train_lmdb": 9, "listed.rec": 12, "data.lmdb": 12, "augmented": 90}
    assert {name: pixmill.json("info", name)["records"] for name in counts} == counts

    ours = [line.split("|")[2] for line in PAGE.splitlines() if line.startswith("| ")]
    pipelines = re.findall(r"`(\w+\([^`]*)`", "\n".join(ours))
    assert len(pipelines) > 20
    for pipeline in pipelines:
        pixmill("transforms", pipeline)
