"""Decoded pixels against Pillow's."""

import io

import numpy as np
import pytest
from PIL import Image, ImageOps
from samples import encode, picture, pixels, write

MODES = {1: "L", 3: "RGB", 4: "RGBA"}


def exif(orientation):
    tags = Image.Exif()
    tags[0x0112] = orientation
    return tags


def variety():
    files = {f"sub{s}": encode(picture(s, 67, 45), subsampling=s) for s in range(3)}
    files |= {f"turn{o}": encode(picture(o, 67, 45), exif=exif(o)) for o in range(1, 9)}
    files |= {f"jpeg{m}": encode(picture(9, mode=m)) for m in ("L", "CMYK")}
    files |= {f"png{m}": encode(picture(9, mode=m), "PNG") for m in ("1", "L", "LA", "P", "RGBA")}
    return files | {
        "progressive": encode(picture(10), progressive=True),
        "one-pixel": encode(picture(11, 1, 1)),
        "palette-key": encode(picture(12, mode="P"), "PNG", transparency=100),
        "png-turned": encode(picture(13), "PNG", exif=exif(8)),
    }


def as_pillow_sees_it(file, channels):
    image = ImageOps.exif_transpose(Image.open(io.BytesIO(file))).convert("RGBA")
    if channels != 4:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image)
    return np.asarray(image.convert(MODES[channels]))


@pytest.mark.parametrize("channels", MODES)
def test_pixels_equal_pillows(pixmill, tmp_path, channels):
    files = variety()
    for name, file in files.items():
        write(tmp_path / "in" / name, file)
    pixmill("unpack", "in", "out", "--as", "png", "--channels", channels)
    for name, file in files.items():
        expected = as_pillow_sees_it(file, channels)
        np.testing.assert_array_equal(pixels(tmp_path / f"out/{name}.png"), expected, name)


def test_channels_default_to_grey_only_if_every_image_is(pixmill, tmp_path):
    write(tmp_path / "in/a.jpg", encode(picture(0, mode="L")))
    pixmill("unpack", "in", "grey", "--as", "png")
    write(tmp_path / "in/b.jpg", encode(picture(0)))
    pixmill("unpack", "in", "mixed", "--as", "png")
    assert pixels(tmp_path / "grey/a.jpg.png").shape == (40, 48)
    assert pixels(tmp_path / "mixed/a.jpg.png").shape == (40, 48, 3)


def test_odd_images_are_right_or_refused(pixmill, shared, tmp_path):
    folder = shared / "odd-images"
    result = pixmill.json("unpack", folder / "files", "out", "--as", "png", "--on-error", "skip")
    refused = {bad["name"] for bad in result["bad"]}
    assert refused <= {"monkey12.jpg"}
    for file in (folder / "files").iterdir():
        if file.name not in refused:
            ours = pixels(tmp_path / f"out/{file.name}.png").astype(int)
            difference = np.abs(ours - pixels(folder / f"expected/{file.name}.png"))
            assert difference.max() <= 1, file.name
