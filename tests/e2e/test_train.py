"""train, eval, predict, models and devices."""

import gzip
import json
import os
import resource
import shutil
import signal
import struct

import numpy as np
import pytest
from PIL import Image
from samples import encode, files_under, idx, pixels, write

COLOURS = {"blue": (40, 60, 200), "green": (50, 190, 70), "red": (210, 50, 40)}
QUICK = ("--model", "mlp", "--epochs", 4, "--batch", 8, "--lr", 0.05, "--threads", 2)


def make_swatches(root, classes=COLOURS, per_class=9, size=lambda i: (6, 4), seed=0):
    rng = np.random.default_rng(seed)
    for name, colour in classes.items():
        for i in range(per_class):
            noisy = colour + rng.integers(-40, 40, (*size(i)[::-1], 3))
            write(root / name / f"{i}.png", encode(Image.fromarray(noisy.astype(np.uint8)), "PNG"))
    return root


def make_idx(folder, labels):
    write(folder / "t-labels-idx1-ubyte", idx(np.array(labels)))
    images = np.array(labels)[:, None, None] * 40 + np.arange(16).reshape(4, 4)
    return write(folder / "t-images-idx3-ubyte", idx(images))


def description(run):
    return json.loads((run / "run.json").read_text())


def read_safetensors(run):
    file = (run / "weights.safetensors").read_bytes()
    start = 8 + struct.unpack_from("<Q", file)[0]
    header = json.loads(file[8:start])
    assert header.pop("__metadata__") == {"format": "pt"}
    return {
        name: np.frombuffer(file[start:][slice(*item["data_offsets"])], "<f4").reshape(
            item["shape"]
        )
        for name, item in header.items()
    }


@pytest.fixture
def swatches(tmp_path):
    return make_swatches(tmp_path / "swatches")


@pytest.fixture
def golden(data, tmp_path):
    """Made by: pixmill train swatches --val swatches QUICK -t 'normalize(0.5, 0.25)'"""
    return shutil.copytree(data / "train" / "run-v1", tmp_path / "golden")


@pytest.mark.threads
@pytest.mark.parametrize("model", ["mlp", "cnn"])
def test_train_eval_and_predict_agree(pixmill, swatches, tmp_path, model):
    val = make_swatches(tmp_path / "val", per_class=5, seed=1)
    options = ("--val", val, "--model", model, "--epochs", 8, "--batch", 8, "--threads", 3)
    trained = pixmill.json("train", swatches, *options, "--lr", 0.02, "--out", "run")
    assert trained["val_accuracy"] == 1
    assert trained["train_loss"] < 0.5 and trained["images_per_second"] > 0
    assert sorted(files_under(tmp_path / "run")) == ["run.json", "weights.safetensors"]

    for batch in (4, 64):  # a short last batch counts like the others
        result = pixmill.json("eval", "run", val, "--batch", batch)
        assert (result["accuracy"], result["images"]) == (1, 15)
        assert result["loss"] == pytest.approx(trained["val_loss"], rel=1e-3, abs=1e-6)
    predictions = pixmill.json("predict", "run", val)["predictions"]
    assert [p["class"] for p in predictions] == [p["name"].split("/")[0] for p in predictions]
    assert len(predictions) == 15


def test_the_golden_run_still_predicts_what_its_weights_say(pixmill, golden, swatches):
    w = read_safetensors(golden)
    predictions = pixmill.json("predict", golden, swatches)["predictions"]
    assert len(predictions) == 27
    for prediction in predictions:
        x = (pixels(swatches / prediction["name"]).transpose(2, 0, 1).ravel() / 255 - 0.5) / 0.25
        for layer in ("fc1", "fc2"):
            x = np.maximum(0, w[f"{layer}.weight"] @ x + w[f"{layer}.bias"])
        odds = np.exp(w["fc3.weight"] @ x + w["fc3.bias"])
        assert prediction["class"] == list(COLOURS)[odds.argmax()]
        assert prediction["probability"] == pytest.approx(odds.max() / odds.sum(), abs=1e-5)


def test_a_new_run_is_like_the_golden_one(pixmill, golden, swatches, tmp_path):
    options = ("--val", "swatches", *QUICK, "-t", "normalize(0.5, 0.25)")
    pixmill("train", "swatches", *options, "--out", "run")
    new, old = description(tmp_path / "run"), description(golden)
    assert new.keys() == old.keys() and new["results"].keys() == old["results"].keys()
    for key in ("format", "version", "model", "input", "transform", "classes", "options"):
        assert new[key] == old[key]
    weights = read_safetensors(tmp_path / "run")
    for name, expected in read_safetensors(golden).items():
        np.testing.assert_allclose(weights.pop(name), expected, atol=1e-3)
    assert not weights


def test_a_run_depends_on_the_seed_but_not_on_the_container(pixmill, swatches, tmp_path):
    pixmill("pack", swatches, "s.lmdb")
    for out, source, seed in (("a", swatches, 0), ("b", "s.lmdb", 0), ("c", swatches, 1)):
        assert (
            pixmill("train", source, *QUICK, "--seed", seed, "--out", out, "--quiet").stderr == ""
        )
    a, b, c = (description(tmp_path / out)["weights_xxh3"] for out in "abc")
    assert a == b != c


def test_the_default_pipeline_follows_from_the_data(pixmill, swatches, tmp_path):
    pixmill("train", swatches, *QUICK, "--out", "small")
    run = description(tmp_path / "small")
    assert run["input"] == {"channels": 3, "height": 4, "width": 6}
    values = np.array([pixels(path) for path in swatches.rglob("*.png")]).reshape(-1, 3) / 255
    mean, std = (f(values, 0).round(4).tolist() for f in (np.mean, np.std))
    assert run["options"]["transform"] == f"normalize({mean}, std={std})"

    mixed = make_swatches(tmp_path / "mixed", size=lambda i: (30 + i, 40))
    assert pixmill.json("eval", "small", mixed)["accuracy"] == 1
    pixmill("train", mixed, *QUICK, "--channels", 1, "--out", "photos")
    run = description(tmp_path / "photos")
    assert run["input"] == {"channels": 1, "height": 32, "width": 32}
    assert run["options"]["transform"].startswith("random_resized_crop(32")
    assert "center_crop(32), normalize" in run["transform"]


def test_classes_are_matched_by_name(pixmill, golden, swatches, tmp_path):
    some = make_swatches(tmp_path / "some", {name: COLOURS[name] for name in ("green", "red")})
    assert pixmill.json("eval", golden, some)["accuracy"] == 1
    other = make_swatches(tmp_path / "other", {"red": COLOURS["red"], "teal": (50, 150, 150)})
    assert "class 'teal'" in pixmill("eval", golden, other, status=1).stderr
    refused = pixmill("train", swatches, "--val", other, *QUICK, "--out", "run", status=1)
    assert "class 'teal'" in refused.stderr and "epoch" not in refused.stderr
    numbered = make_idx(tmp_path / "numbered", [0, 1, 2])
    assert "plain label '0'" in pixmill("eval", golden, numbered, status=1).stderr


def test_labels_beyond_the_model_are_refused(pixmill, tmp_path):
    pixmill("train", make_idx(tmp_path / "a", [0, 1, 2] * 4), *QUICK, "--out", "run")
    assert description(tmp_path / "run")["classes"] == ["0", "1", "2"]
    assert "'5'" in pixmill("eval", "run", make_idx(tmp_path / "b", [0, 5]), status=1).stderr


def test_odd_class_names_survive_and_stay_text(pixmill, tmp_path):
    names = {"=cmd\x1b[2J": COLOURS["blue"], os.fsdecode(b"caf\xe9"): COLOURS["red"]}
    odd = make_swatches(tmp_path / "odd", names)
    pixmill("train", odd, *QUICK, "--out", "run")
    assert pixmill.json("eval", "run", odd)["accuracy"] == 1
    rows = [line.split("\t") for line in pixmill("predict", "run", odd).stdout.splitlines()]
    assert rows[0] == ["name", "label", "class", "probability"]
    assert {row[2] for row in rows[1:]} == {r"\x3dcmd\x1b[2J", r"caf\xe9"}


def test_data_that_cannot_be_learnt(pixmill, swatches, tmp_path):
    assert (
        "no labels" in pixmill("train", swatches / "red", *QUICK, "--out", "run", status=1).stderr
    )
    one = make_swatches(tmp_path / "one", {"red": COLOURS["red"]})
    assert "needs two" in pixmill("train", one, *QUICK, "--out", "run", status=1).stderr
    diverged = pixmill("train", swatches, "--model", "mlp", "--lr", 1e9, "--out", "run", status=1)
    assert "diverged" in diverged.stderr
    assert not list(tmp_path.glob("run*"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--model", "resnet"), "the models are mlp, cnn"),
        (("--device", "cuda:0"), "no device 'cuda:0'"),
        (("--precision", "bf16"), "not in bf16"),
        (("--schedule", "linear"), "no schedule 'linear'"),
        (("--weight-decay", "much"), "--weight-decay"),
        (("-t", "resise(4)"), "did you mean resize"),
        (("-t", "resize([4, 4])", "--val-transform", "resize([5, 5])"), "4x4"),
        (("-t", "normalize(0, 1)", "--val-transform", "resize([4, 6])"), "normalize"),
    ],
)
def test_wrong_usage(pixmill, swatches, tmp_path, options, message):
    model = () if "--model" in options else ("--model", "mlp")
    assert message in pixmill("train", swatches, *model, *options, "--out", "run", status=2).stderr
    assert not list(tmp_path.glob("run*"))


def test_bad_records_follow_on_error(pixmill, swatches, tmp_path):
    bad = swatches / "red" / "3.png"
    bad.write_bytes(bad.read_bytes()[:60])
    pixmill("train", swatches, *QUICK, "--on-error", "fail", "--out", "run", status=1)
    assert not list(tmp_path.glob("run*"))
    pixmill("train", swatches, *QUICK, "--on-error", "skip", "--out", "skipped")
    trained = pixmill.json("train", swatches, *QUICK, "--out", "run", status=3)
    assert [record["name"] for record in trained["bad"]] == ["red/3.png"]
    assert pixmill.json("eval", "run", swatches, status=3)["images"] == 26

    good = swatches / "red" / "4.png"
    result = pixmill.json("predict", "run", bad, good, status=3)
    assert [(p["name"], p["class"]) for p in result["predictions"]] == [(str(good), "red")]
    assert len(result["bad"]) == 1
    assert "3.png" in pixmill("predict", "run", bad, status=1).stderr


def test_force_replaces_only_a_run(pixmill, golden, swatches, tmp_path):
    before = files_under(golden)
    assert "--force" in pixmill("train", swatches, *QUICK, "--out", golden, status=1).stderr
    pixmill("train", swatches, "--model", "mlp", "--lr", 1e9, "--out", golden, "--force", status=1)
    assert files_under(golden) == before
    pixmill("train", swatches, *QUICK, "--out", golden, "--force")
    assert files_under(golden) != before

    notes = write(tmp_path / "thesis" / "run.json", b"{}")
    for out in (notes, notes.parent):
        assert (
            "not a run"
            in pixmill("train", swatches, *QUICK, "--out", out, "--force", status=1).stderr
        )
    inside = shutil.copytree(swatches, golden / "data")
    assert (
        "destroy" in pixmill("train", inside, *QUICK, "--out", golden, "--force", status=2).stderr
    )
    assert notes.exists() and inside.exists()


def test_an_interrupted_or_failed_run_leaves_nothing(pixmill, swatches, tmp_path):
    with pixmill.start(
        "train", swatches, "--model", "mlp", "--epochs", 10**6, "--out", "run"
    ) as process:
        assert "epoch" in process.stderr.readline()
        process.send_signal(signal.SIGTERM)
        process.communicate()
    assert process.returncode == -signal.SIGTERM

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    full = pixmill("train", swatches, *QUICK, "--out", "run", preexec_fn=limit, status=1)
    assert "too large" in full.stderr
    assert not list(tmp_path.glob("run*"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "later Pixmill"),
        ({"model": "vit"}, "no model 'vit'"),
        ({"classes": ["a", "b"]}, "fc3.weight"),
        ({"classes": [1, 2, 3]}, "not a name"),
        ({"input": {"channels": 3, "height": -1, "width": 6}}, "impossible"),
        ({"transform": "resize([5, 5]), normalize(0, 1)"}, "6x4"),
        ({"transform": "@run.json"}, "written out"),
        ({"weights_xxh3": None}, "run.json"),
    ],
)
def test_a_wrong_description_is_refused(pixmill, golden, swatches, change, message):
    (golden / "run.json").write_text(json.dumps(description(golden) | change))
    assert message in pixmill("eval", golden, swatches, status=1).stderr


def test_a_damaged_run_is_refused(pixmill, golden, swatches):
    assert "not a run folder" in pixmill("eval", swatches, swatches, status=1).stderr
    weights = golden / "weights.safetensors"
    contents = weights.read_bytes()
    for damaged in (contents[:-9] + bytes([contents[-9] ^ 1]) + contents[-8:], contents[:999], b""):
        weights.write_bytes(damaged)
        assert "checksum" in pixmill("predict", golden, swatches, status=1).stderr


def test_a_missing_module_is_an_error_only_for_models(pixmill, swatches, tmp_path):
    assert [m["name"] for m in pixmill.json("models")["models"]] == ["mlp", "cnn"]
    assert " thread" in pixmill.json("devices")["devices"][0]["description"]
    env = {"PIXMILL_MODULES": str(tmp_path)}
    assert pixmill.json("devices", env=env)["devices"][0]["available"] is False
    refused = pixmill("train", swatches, *QUICK, "--out", "run", env=env, status=1)
    assert "pixmill-openblas.so" in refused.stderr
    loaded = pixmill("pack", swatches, "s.lmdb", env={"LD_DEBUG": "files"}).stderr
    assert "liblmdb" in loaded and "blas" not in loaded


@pytest.mark.slow
def test_the_cnn_learns_a_slice_of_fashion_mnist(pixmill, fashion_mnist, tmp_path):
    for part, count in (("train", 4096), ("t10k", 1000)):
        for kind, start, shape in (("images-idx3", 16, (28, 28)), ("labels-idx1", 8, ())):
            file = gzip.decompress((fashion_mnist / f"{part}-{kind}-ubyte.gz").read_bytes())
            values = np.frombuffer(file, np.uint8, offset=start).reshape(-1, *shape)
            write(tmp_path / f"{part}-{kind}-ubyte", idx(values[:count]))
    options = ("--val", "t10k-images-idx3-ubyte", "--model", "cnn", "--epochs", 2, "--out", "run")
    assert pixmill.json("train", "train-images-idx3-ubyte", *options)["val_accuracy"] > 0.78
