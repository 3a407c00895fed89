"""Input past each stated limit is refused within a second of CPU time and 256 MiB of memory."""

import io
import resource
import struct
import zipfile
import zlib

import pytest
from samples import encode, picture, write

pytestmark = pytest.mark.slow  # a sanitizer cannot work under such a cap
HUGE = 60000


def capped():
    resource.setrlimit(resource.RLIMIT_CPU, (1, 2))
    resource.setrlimit(resource.RLIMIT_DATA, (256 << 20, 256 << 20))


def png(*chunks):
    whole = (struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(whole)


def patched(file, at, form, *values):
    return file[:at] + struct.pack(form, *values) + file[at + struct.calcsize(form) :]


def huge_images():
    jpeg, tiff = encode(picture(0)), encode(picture(0), "TIFF")
    for tag in (256, 257, 278):
        tiff = patched(tiff, tiff.index(struct.pack("<H", tag), 10) + 8, "<I", HUGE)
    return {
        "jpg": patched(jpeg, jpeg.index(b"\xff\xc0") + 5, ">HH", HUGE, HUGE),
        "png": png(b"IHDR" + struct.pack(">IIBB3x", HUGE, HUGE, 8, 2), b"IDAT"),
        "gif": patched(encode(picture(0), "GIF"), 6, "<HH", HUGE, HUGE),
        "bmp": patched(encode(picture(0), "BMP"), 18, "<ii", HUGE, HUGE),
        "ppm": b"P6 %d %d 255 " % (HUGE, HUGE),
        "tif": tiff,
    }


def many_scans():
    jpeg = encode(picture(0, mode="L"), progressive=True)
    first = jpeg.index(b"\xff\xda")
    scan = patched(jpeg[first : jpeg.index(b"\xff\xc4", first)], 9, "B", 0)  # at full precision
    return jpeg[:first] + scan * 501 + b"\xff\xd9"


def zip_bomb():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a/0.jpg", encode(picture(0)))
    return patched(file.getvalue(), file.getvalue().rindex(b"PK\1\2") + 24, "<I", 4 * 10**9)


def steps(text):
    return ["augment", "one", "out.bin", "--on-error=fail", "-t", text]


def train(*options):
    return ["train", *options, "--out=run", "--device=cpu:reference"]


ROW = b"1,2.5,%d\n"
PACK = ["pack", "f", "out.bin", "--on-error=fail"]
MODEL = train("one", "--model=./f")
# The file `f`, or its start and size; the command; and a part of the message.
CASES = {
    **{
        f"pixels of a {kind}": (file, PACK, "cut off" if kind in ("bmp", "ppm") else "--max-pixels")
        for kind, file in huge_images().items()
    },
    "pixels of an array": (b"\0\0\x08\3" + struct.pack(">3I", 1, HUGE, HUGE), PACK, "cut off"),
    "bytes of an image": ((b"\xff\xd8\xff", (256 << 20) + 1), PACK, "--max-bytes"),
    "bytes in a zip": (zip_bomb(), PACK, "--max-bytes"),
    "scans": (many_scans(), PACK, "--max-scans"),
    "label": (b"one/a/0.jpg 2147483648\n", PACK, "2147483648"),
    "label file": ((b"a.jpg 1\n" * 99, (2000 << 20) + 1), PACK, "limit"),
    "pattern": (b"", ["info", "{0..999999}-{0..999999}.tar"], "50000"),
    "shards": (b"", ["pack", "one", "out.bin", "--shards=50001"], "shards"),
    "resizing": (b"", ["pack", "one", "o.bin", "--resize=60000", "--on-error=fail"], "pixels"),
    "copies": (b"", [*steps("hflip"), "--copies=1000001"], "copies"),
    "pipeline file": ((b"hflip", (1 << 20) + 1), steps("@f"), "limit"),
    "steps": (b"hflip," * 1001, steps("@f"), "1000"),
    "levels": (b"one_of(" * 100000, steps("@f"), "8"),
    "list": (b"", steps(f"resize_by_list({[1] * 17})"), "16"),
    "variants": (b"", steps("ten_crop(4)," * 30), "4096"),
    "side": (b"", steps("resize(16385)"), "16384"),
    "output": (b"", steps("pad(16384)"), "pixels"),
    "warp": (b"", steps("pad(16384)," * 4 + "rotate(5), center_crop(4)"), "100000"),
    "blur": (b"", steps("gaussian_blur(129)"), "127"),
    "zca": (b"", ["stats", "one", "--zca=z"], "4096"),
    "model file": ((b"relu", (1 << 20) + 1), MODEL, "limit"),
    "layers": (b"repeat(4096) { repeat(4096) { relu } }", MODEL, "4096"),
    "repeats": (b"repeat(2) {" * 5, MODEL, "4 deep"),
    "classes": (b"a,b,label\n" + ROW % 0 + ROW % 2000000000, train("f", "--model=mlp"), "99999"),
}


@pytest.mark.parametrize("case", CASES)
def test_refused_quickly(pixmill, tmp_path, case):
    file, command, message = CASES[case]
    start, size = file if isinstance(file, tuple) else (file, len(file))
    with write(tmp_path / "f", start).open("ab") as sparse:
        sparse.truncate(size)
    for label in "ab":
        write(tmp_path / f"one/{label}/0.jpg", encode(picture(0)))
    threads = [] if command[0] == "info" else ["--threads=1"]
    with pixmill.start(*command, *threads, preexec_fn=capped) as process:
        said = process.communicate()[1]
    assert process.returncode in (1, 2) and message in said, said
