"""What the command says of a pipeline before any work."""

from PIL import Image


def test_transforms_explains_a_pipeline(pixmill):
    text = "resize_by_list([40, 50], 2), ten_crop([20, 30]), normalize(imagenet)"
    facts = pixmill.json("transforms", text)
    assert (facts["outputs_per_input"], facts["dtype"]) == (20, "f32")
    assert (facts["height"], facts["width"]) == (20, 30)
    assert "center_crop([20, 30])" in facts["val_transform"]
    assert "no fixed size" in pixmill("transforms", "center_crop(8), pad(1, p=0.5)").stdout
    assert "column 15" in pixmill("transforms", "one_of(hflip, vlip)", status=2).stderr


def test_a_batch_cannot_have_a_random_size(pixmill, tmp_path):
    (tmp_path / "set/a").mkdir(parents=True)
    Image.new("L", (9, 9)).save(tmp_path / "set/a/1.png")
    result = pixmill("bench", "set", "-t", "random_rotation(30, expand=true)", status=2)
    assert "the pipeline gives images of many sizes" in result.stderr


def test_preview_leaves_out_a_choice_between_batch_steps(pixmill, photos):
    text = "center_crop(8), normalize(imagenet), one_of(mixup, cutmix)"
    assert "mixup is not shown" in pixmill("preview", photos, "sheet.png", "-t", text).stderr
