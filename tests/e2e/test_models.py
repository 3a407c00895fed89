"""`pixmill models`, model files, the recurrent example and the log."""

import subprocess

from conftest import BUILD, ROOT

EXAMPLE = ROOT / "docs/examples/residual.model"
MANUAL = (ROOT / "docs/models.md").read_text()


def test_the_manual_names_every_model_and_layer(pixmill):
    models = pixmill.json("models")["models"]
    layers = pixmill.json("models", "--layers")["layers"]
    assert len(models) == 9 and len(layers) > 30
    assert [each["name"] for each in models + layers if f"`{each['name']}`" not in MANUAL] == []
    assert EXAMPLE.read_text() in MANUAL


def test_a_model_is_shown_layer_by_layer(pixmill):
    lines = pixmill("models", "resnet18", "--classes", 1000).stdout.splitlines()
    assert lines[0].split(maxsplit=2) == ["conv1", "Conv", "[1, 64, 112, 112]"]
    assert lines[-1] == "11689512 parameters"
    tensors = pixmill.json("models", EXAMPLE, "--classes", 4)["tensors"]
    assert tensors[-2] == {"name": "fc.weight", "shape": [4, 32], "learned": True}


def test_a_model_that_cannot_be_built_says_why(pixmill):
    assert "the models are mlp, cnn" in pixmill("models", "resnet", status=2).stderr
    assert "missing.model" in pixmill("models", "missing.model", status=1).stderr
    assert "layer 'features.12'" in pixmill("models", "alexnet", "--side", 62, status=1).stderr


def test_a_model_file_trains_and_the_log_shows_its_steps(pixmill, photos, tmp_path):
    env = {"PIXMILL_LOG": "device=info,compile=debug:steps.log"}
    done = pixmill("train", photos, "--model", EXAMPLE, "--epochs", 1, "--out", "run", env=env)
    assert " info device: cpu:" in done.stderr
    assert "= BatchNormReluGrad(" in (tmp_path / "steps.log").read_text()
    assert "not 'loud'" in pixmill("models", env={"PIXMILL_LOG": "loud"}, status=2).stderr


def test_the_recurrent_example_learns():
    output = subprocess.check_output([BUILD / "examples/recurrent"], text=True, timeout=300)
    losses = [float(line.split()[-1]) for line in output.splitlines()]
    assert losses[0] > 0.3 and losses[-1] < 0.2
