"""pixmill.train()."""

import re
import signal

import pytest
from runs import description, progress, same_weights

px = pytest.importorskip("pixmill", reason="a sanitized build has no Python package")


def test_it_does_what_the_command_does(pixmill, swatches, tmp_path):
    flags = "--model=small.model --epochs=2 --batch=8 --weight-decay=0 --lr-scale=fc.*=2.0 --seed=3"
    printed = pixmill.json(
        "train", swatches, "--val", swatches, *flags.split(), "-t", "hflip", "--out=a"
    )
    epochs = []
    result = px.train(
        swatches,
        val=px.Dataset(swatches),
        model=tmp_path / "small.model",
        out=tmp_path / "b",
        epochs=2,
        batch=8,
        weight_decay=0,
        lr_scale={"fc.*": 2},
        seed=3,
        transform=px.Pipeline("hflip"),
        lr=None,
        on_epoch=epochs.append,
    )
    assert same_weights(tmp_path / "a", tmp_path / "b")
    assert description(tmp_path / "a") == description(tmp_path / "b")
    assert result.val_accuracy == pytest.approx(printed["val_accuracy"]) and result.val_f1 is None
    assert [so_far.epoch for so_far in epochs] == [1, 2] and epochs[-1] == result


def test_it_knows_each_of_the_commands_options(pixmill, swatches, tmp_path):
    own = pixmill("train", "--help").stdout.split("Reading a source")[0]
    names = {name.replace("-", "_") for name in re.findall(r"^  (?:-., )?--(\S+)", own, re.M)}
    names -= {"model", "out", "on_error", "val_labels", "profile_layers", "json", "quiet", "help"}
    assert len(names) > 25
    options = dict.fromkeys(names) | {"epochs": 1}
    assert px.train(swatches, model="mlp", out=tmp_path / "run", **options).epoch == 1


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"learning_rate": 1}, TypeError, "use lr"),
        ({"speed": 1}, TypeError, "speed"),
        ({"class_weights": [1, 2]}, TypeError, "a dict"),
        ({"epochs": 0}, ValueError, "epochs cannot be 0"),
        ({"epochs": 1.5}, TypeError, "an integer"),
        ({"lr": "fast"}, TypeError, "a number"),
        ({"lr": float("nan")}, ValueError, "lr cannot be"),
        ({"optimizer": "lion"}, ValueError, "lion"),
        ({"lr": 1e9, "batch": 2, "schedule": "constant"}, RuntimeError, "diverged"),
    ],
)
def test_mistakes_raise(swatches, tmp_path, options, error, message):
    with pytest.raises(error, match=message):
        px.train(swatches, model="mlp", out=tmp_path / "run", **options)
    assert not (tmp_path / "run").exists()


def test_ctrl_c_leaves_a_checkpoint_to_resume(swatches, tmp_path):
    options = {"model": tmp_path / "small.model", "epochs": 3, "batch": 4, "resume": True}
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        px.train(
            swatches,
            out=tmp_path / "a",
            on_epoch=lambda _: signal.raise_signal(signal.SIGINT),
            **options,
        )
    signal.signal(signal.SIGINT, before)
    assert len(progress(tmp_path / "a")["history"]) == 1
    assert px.train(swatches, out=tmp_path / "a", **options).epoch == 3
    px.train(swatches, out=tmp_path / "b", **options)
    assert same_weights(tmp_path / "a", tmp_path / "b")
