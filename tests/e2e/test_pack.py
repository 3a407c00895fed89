"""pack, info, ls and unpack on good input."""

import gzip
import os
import shutil

import numpy as np
import pytest
from foreign import Datum, ImageRecord, read_binfile, read_lmdb, write_lmdb
from samples import CLASSES, encode, files_under, idx, make_class_folders, picture, pixels, write

stores = pytest.mark.parametrize("store", ["d.lmdb", "d.bin"])


@stores
def test_files_come_back_byte_for_byte(pixmill, photos, tmp_path, store):
    result = pixmill.json("pack", photos, store)
    assert (result["records"], result["classes"], result["bad"]) == (12, CLASSES, [])
    pixmill("unpack", store, "back")
    assert files_under(tmp_path / "back") == files_under(photos)
    assert sorted(os.listdir(tmp_path)) == ["back", store, "photos"]


@stores
def test_ls_and_info_describe_the_records(pixmill, photos, store):
    pixmill("pack", photos, store)
    rows = pixmill.ls(store)
    assert rows == pixmill.ls(photos)
    assert "\t".join(rows[5].values()) == "5\tant/1.jpg\t1\tant\t51\t45\t3"
    assert list(rows[5]) == ["index", "name", "label", "class", "width", "height", "channels"]
    samples = pixmill.json("ls", store)["samples"]
    assert [{key: str(sample[key]) for key in rows[0]} for sample in samples] == rows
    info = pixmill.json("info", store)
    assert (info["records"], info["classes"], info["channels"]) == (12, CLASSES, 3)
    assert (info["width"], info["encodings"]) == ({"min": 48, "max": 57}, ["jpeg", "png"])
    assert "3: Zebra, ant, bee" in pixmill("info", store).stdout


@pytest.mark.threads
@pytest.mark.parametrize(("store", "file"), [("d.lmdb", "d.lmdb/data.mdb"), ("d.bin", "d.bin")])
def test_the_thread_count_changes_no_byte(pixmill, tmp_path, store, file):
    make_class_folders(tmp_path / "many", per_class=120)
    versions = set()
    for threads in (1, 2, 7):
        pixmill("pack", "many", store, "--threads", threads, "--force")
        versions.add((tmp_path / file).read_bytes())
    assert len(versions) == 1


def test_the_fingerprint_is_of_the_content_alone(pixmill, photos, tmp_path):
    def fingerprint(source):
        return pixmill.json("info", source)["fingerprint"]

    pixmill("pack", photos, "a.lmdb")
    pixmill("pack", "a.lmdb", "b.bin")
    moved = shutil.move(photos, tmp_path / "moved")
    seen = {fingerprint(source) for source in (moved, "a.lmdb", "b.bin")}
    assert len(seen) == 1
    for change in (
        lambda: (moved / "bee/0.jpg").rename(moved / "bee/00.jpg"),
        lambda: write(moved / "bee/1.jpg", encode(picture(99))),
        lambda: (moved / "empty").mkdir(),
    ):
        change()
        assert fingerprint(moved) not in seen
        seen.add(fingerprint(moved))


def test_protobuf_reads_what_we_write(pixmill, photos, tmp_path):
    originals = files_under(photos)
    pixmill("pack", photos, "d.lmdb")
    pixmill("pack", photos, "d.bin")
    entries = zip(read_lmdb(tmp_path / "d.lmdb"), read_binfile(tmp_path / "d.bin"), strict=True)
    for index, ((key, value), (name, other)) in enumerate(entries):
        assert key == b"%010d_%s" % (index, name)
        datum, record = Datum.FromString(value), ImageRecord.FromString(other)
        assert datum.encoded and datum.data == record.pixel == originals.pop(name.decode())
        assert [datum.label] == record.label == [index // 4]
        assert record.shape == [3, *pixels(photos / name.decode()).shape[:2]]
    assert not originals


@pytest.mark.parametrize("shape", [(30, 5, 7), (30, 5, 7, 3)])
@stores
def test_idx_finds_its_labels(pixmill, tmp_path, store, shape):
    images = np.random.default_rng(0).integers(0, 256, shape)
    write(tmp_path / "t-images-idx3-ubyte.gz", gzip.compress(idx(images)))
    write(tmp_path / "t-labels-idx1-ubyte", idx(np.arange(30) % 4))
    assert pixmill.json("pack", "t-images-idx3-ubyte.gz", store)["classes"] == list("0123")
    pixmill("unpack", store, "back")
    for i, image in enumerate(images):
        assert np.array_equal(pixels(tmp_path / f"back/{i % 4}/{i:08}.png"), image)
    if store == "d.lmdb":
        datum = Datum.FromString(read_lmdb(tmp_path / store)[9][1])
        caffe_order = images[9].reshape(5, 7, -1).transpose(2, 0, 1)[::-1]
        assert datum.data == caffe_order.astype(np.uint8).tobytes()
        assert (datum.channels, datum.height, datum.width) == caffe_order.shape


@pytest.mark.slow
def test_fashion_mnist(pixmill, fashion_mnist, tmp_path):
    pixmill("pack", fashion_mnist / "t10k-images-idx3-ubyte.gz", "d.lmdb")
    datums = [Datum.FromString(value) for _, value in read_lmdb(tmp_path / "d.lmdb")]
    images, labels = (
        gzip.decompress((fashion_mnist / f"t10k-{name}-ubyte.gz").read_bytes())
        for name in ("images-idx3", "labels-idx1")
    )
    assert b"".join(datum.data for datum in datums) == images[16:]
    assert bytes(datum.label for datum in datums) == labels[8:]


def test_clutter_is_counted_and_shifts_no_class(pixmill, photos):
    clean = pixmill.json("info", photos)
    jpeg = encode(picture(1))
    for name in (".DS_Store", "ant/._0.jpg", "ant/Thumbs.db", "__MACOSX/ant/0.jpg", ".git/x.jpg"):
        write(photos / name, jpeg)
    write(photos / "ant/notes.txt", b"six legs")
    (photos / "ant/loop").symlink_to(photos)
    (photos / "bee/up").symlink_to(photos.parent)
    pixmill("pack", photos, photos / "inside.lmdb")
    assert pixmill.json("pack", photos, photos / "inside.lmdb", "--force")["ignored"] == 9
    assert pixmill.json("info", photos / "inside.lmdb")["fingerprint"] == clean["fingerprint"]


@stores
def test_any_name_is_kept(pixmill, tmp_path, store):
    names = ["a/UPPER.JPEG", "a/deep/er/x.png", "a/no extension", "a/wrong.txt", "ü 猫/\t\x1b.jpg"]
    names += ["a/" + "long" * 60 + "/" + "é" * 120 + ".jpg", os.fsdecode(b"a/\xff.jpg"), "=1/x.jpg"]
    for i, name in enumerate(names):
        write(tmp_path / "in" / name, encode(picture(i)))
    pixmill("pack", "in", store)
    pixmill("unpack", store, "out")
    assert files_under(tmp_path / "out") == files_under(tmp_path / "in")
    listed = {row["name"] for row in pixmill.ls(store)}
    assert {"ü 猫/\\t\\x1b.jpg", "a/\\xff.jpg", "\\x3d1/x.jpg"} <= listed
    assert "ü 猫/\t\x1b.jpg" in {sample["name"] for sample in pixmill.json("ls", store)["samples"]}


def test_a_flat_folder_has_no_labels(pixmill, photos):
    assert pixmill.json("pack", photos / "ant", "d.lmdb")["classes"] == []
    assert {(row["label"], row["class"]) for row in pixmill.ls("d.lmdb")} == {("", "")}


def test_an_empty_class_keeps_its_id(pixmill, photos):
    (photos / "ape").mkdir()
    assert "ape: this class has no images" in pixmill("pack", photos, "d.lmdb").stderr
    assert pixmill.ls("d.lmdb")[-1]["label"] == "3"


def test_unpack_stays_in_its_folder_and_overwrites_nothing(pixmill, tmp_path):
    names = ["../up.jpg", f"{tmp_path}/root.jpg", "x.jpg", "x.jpg", "x.jpg/y.jpg", "..", "n" * 400]
    files = [encode(picture(i)) for i in range(len(names))]
    values = [Datum(data=file, encoded=True).SerializeToString() for file in files]
    keys = [f"{i:08}_{name}".encode() for i, name in enumerate(names)]
    write_lmdb(tmp_path / "d.lmdb", zip(keys, values, strict=True))
    assert "record 3 (x.jpg) was written as x~3.jpg" in pixmill("unpack", "d.lmdb", "out").stderr
    assert sorted(files_under(tmp_path / "out").values()) == sorted(files)
    assert sorted(os.listdir(tmp_path)) == ["d.lmdb", "out"]


def test_unpack_by_force_keeps_other_files(pixmill, photos, tmp_path):
    pixmill("pack", photos, "d.bin")
    write(tmp_path / "out/ant/0.jpg", b"old")
    write(tmp_path / "out/ant/mine.txt", b"mine")
    assert "--force" in pixmill("unpack", "d.bin", "out", status=1).stderr
    pixmill("unpack", "d.bin", "out", "--force")
    assert files_under(tmp_path / "out") == {**files_under(photos), "ant/mine.txt": b"mine"}


def test_the_index_is_small_and_changes_no_pixel(pixmill, shared, tmp_path):
    photos = shared / "photos/flowers/val"
    indexed = pixmill.json("pack", photos, "indexed.bin")
    plain = pixmill.json("pack", photos, "plain.bin", "--no-index")
    assert indexed["fingerprint"] == plain["fingerprint"]
    sizes = [(tmp_path / name).stat().st_size for name in ("indexed.bin", "plain.bin")]
    assert 1.02 < sizes[0] / sizes[1] <= 1.05
    pixmill("unpack", "indexed.bin", "out", "--as", "png")
    for name in files_under(photos):
        assert np.array_equal(pixels(tmp_path / f"out/{name}.png"), pixels(photos / name))
