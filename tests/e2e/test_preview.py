"""`pixmill preview`."""

import numpy as np
import pytest
from samples import encode, picture, pixels, write

CROP = "random_resized_crop(32), one_of(vflip(1), [hflip(1), rotate(20)])"


def test_a_row_is_an_original_and_the_copies_that_augment_makes(pixmill, tmp_path):
    source = write(tmp_path / "a.png", encode(picture(0, 32, 32), "PNG"))
    pixmill("preview", source, "sheet.png", "-t", CROP, "--copies", 3, "--side", 32, "--seed", 5)
    pixmill("augment", source, "out", "-t", CROP, "--copies", 3, "--encode", "png", "--seed", 5)
    sheet = pixels(tmp_path / "sheet.png")
    assert np.array_equal(sheet[4:36, 4:36], pixels(source))
    for k in range(3):
        copy = pixels(tmp_path / f"out/a_aug{k}.png")
        assert np.array_equal(sheet[4:36, 48 + 36 * k : 80 + 36 * k], copy)


@pytest.mark.threads
def test_steps_without_an_image_are_passed_over(pixmill, photos, tmp_path):
    shown = pixmill.json("preview", photos, "a.png", "-t", CROP, "--rows", 3)["names"]
    assert [name.split("/")[0] for name in shown] == ["Zebra", "ant", "bee"]
    full = f"{CROP}, normalize(imagenet), mixup"
    warnings = pixmill("preview", photos, "b.png", "-t", full, "--rows", 3, "--threads", 3).stderr
    assert "normalize is not shown" in warnings and "mixup is not shown" in warnings
    assert (tmp_path / "a.png").read_bytes() == (tmp_path / "b.png").read_bytes()


@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA"])
@pytest.mark.parametrize("options", [[], ["-t", "hflip"]])
def test_any_sizes_fit_the_sheet(pixmill, tmp_path, mode, options):
    for i, size in enumerate([(1, 1), (3000, 2), (1, 900), (200, 200)]):
        write(tmp_path / f"in/c/{i}.png", encode(picture(i, *size, mode), "PNG"))
    result = pixmill.json("preview", "in", "sheet.png", "--channels", len(mode), *options)
    assert pixels(tmp_path / "sheet.png").shape == (result["height"], result["width"], 3)
    rows, columns = (4, 7) if options else (1, 4)
    assert (result["height"] // 164, result["width"] // 164) == (rows, columns)


def test_bad_images_are_named_and_left_out(pixmill, tmp_path):
    write(tmp_path / "in/c/bad.jpg", encode(picture(0))[:-200])
    assert "none of the chosen" in pixmill("preview", "in", "sheet.png", status=1).stderr
    write(tmp_path / "in/c/good.jpg", encode(picture(0)))
    result = pixmill.json("preview", "in", "sheet.png", status=3)
    assert (result["names"], result["bad"][0]["name"]) == (["c/good.jpg"], "c/bad.jpg")


def test_refusals(pixmill, photos):
    assert ".png" in pixmill("preview", photos, "sheet.jpg", status=2).stderr
    assert "fewer" in pixmill("preview", photos, "sheet.png", "--rows", 999, status=2).stderr
    pixmill("preview", photos, photos / "ant/3.png", "--force", status=2)
    pixmill("preview", photos, "sheet.png")
    assert "--force" in pixmill("preview", photos, "sheet.png", status=1).stderr
    pixmill("preview", photos, "sheet.png", "--force")


def test_a_sheet_beside_its_one_image_can_be_redrawn(pixmill, tmp_path):
    source = write(tmp_path / "a.png", encode(picture(0), "PNG"))
    for _ in range(2):
        pixmill("preview", source, "sheet.png", "--force")
    pixmill("preview", source, source, "--force", status=2)


def test_values_after_normalize_are_shown_as_training_sees_them(pixmill, photos, tmp_path):
    steps = "normalize(0.5, 0.25), random_erasing(1, scale=[0.3, 0.3], value=1)"
    pixmill("preview", photos, "sheet.png", "-t", steps)
    assert (pixels(tmp_path / "sheet.png") == 191).all(axis=2).sum() > 1000
