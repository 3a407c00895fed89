"""Makes docs/transform-reference.md and its pictures from the transforms' descriptors.

Usage: reference.py PIXMILL [--check]    With --check, only fails if the page is stale.
"""

import colorsys
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from PIL import Image, ImageDraw

DOCS = Path(__file__).resolve().parents[2] / "docs"
PAGE, PICTURES = DOCS / "transform-reference.md", DOCS / "transform-pictures"
WIDTH, HEIGHT = 128, 96
HEAD = f"""\
# Transform reference

<!-- `make docs` writes this page from the descriptors in transforms/steps/. -->

[Transforms](transforms.md) explains the syntax and the rules that all steps share. Each picture has
a test image of {WIDTH} by {HEIGHT} pixels on the left, and then what the example makes of it:
four draws if it is random. `pixmill transforms` prints the same facts.
"""


def draw_test_image() -> Image.Image:
    """A scene with no symmetry, with ramps, fine lines and every hue, short of the full range."""
    zoom = 4
    image = Image.new("RGB", (WIDTH * zoom, HEIGHT * zoom))
    draw = ImageDraw.Draw(image)

    def at(*numbers: float) -> list[float]:
        return [zoom * number for number in numbers]

    for y in range(HEIGHT):
        sky, grass = (70 + 2 * y, 130 + y * 3 // 2, 235), (150 - y, 230 - y, 60)
        draw.rectangle(at(0, y, WIDTH, y + 1), sky if y < 62 else grass)
    draw.ellipse(at(98, 6, 120, 28), (255, 215, 60))
    draw.polygon(at(50, 62, 88, 28, 128, 62), (110, 115, 140))
    draw.polygon(at(78, 37, 88, 28, 99, 37, 90, 35, 86, 40), "white")
    draw.rectangle(at(16, 42, 54, 76), (240, 225, 190))
    draw.rectangle(at(20, 22, 26, 38), (80, 55, 45))
    draw.polygon(at(10, 43, 35, 20, 60, 43), (200, 50, 40))
    draw.rectangle(at(40, 54, 49, 76), (80, 55, 45))
    for x, y in ((21, 50), (28, 50), (21, 57), (28, 57)):
        draw.rectangle(at(x, y, x + 5, y + 5), (30, 60, 120))
    for x in range(62, 124, 4):
        draw.rectangle(at(x, 66, x + 1.5, 78), "white")
    for x in range(WIDTH):
        red, green, blue = (int(255 * v) for v in colorsys.hsv_to_rgb(x / WIDTH, 0.9, 1))
        draw.rectangle(at(x, 84, x + 1, 90), (red, green, blue))
        draw.rectangle(at(x, 90, x + 1, 96), (2 * x, 2 * x, 2 * x))
    return image.reduce(zoom).point(lambda level: 30 + level * 3 // 4)


def section(transform: Any) -> str:
    name, parameters = transform["name"], transform["parameters"]
    signature = ", ".join(
        p["name"] if p["default"] is None else f"{p['name']}={p['default']}" for p in parameters
    )
    peer = f" In torchvision: `{transform['torchvision']}`." if transform["torchvision"] else ""
    blocks = [f"## {name}", f"`{name}({signature})`", transform["description"] + peer]
    if parameters:
        rows = [f"| `{p['name']}` | {p['description']} | {p['takes']} |" for p in parameters]
        blocks.append("\n".join(["| Parameter | Meaning | Takes |", "|---|---|---|", *rows]))
    if not transform["example"]:
        sys.exit(f"the descriptor of {name} has no example")
    example = f"Example: `{transform['example']}`"
    if transform["needs"]:
        blocks.append(f"{example}. It needs {transform['needs']}, so only the loader applies it.")
    else:
        blocks += [example, f"![{name} on the test image]({PICTURES.name}/{name}.jpg)"]
    return "\n\n".join(blocks) + "\n"


def page(transforms: list[Any]) -> str:
    links = ", ".join(f"[{t['name']}](#{t['name']})" for t in transforms)
    return "\n".join([HEAD, links + "\n", *map(section, transforms)])


def draw_picture(pixmill: str, source: Path, example: str) -> Image.Image:
    def run(command: str, out: Path, *options: str) -> Any:
        words = [pixmill, command, str(source), str(out), "-t", example, "--force", "--json"]
        return json.loads(subprocess.check_output([*words, *options]))

    def sheet(copies: int, seed: int) -> Image.Image:
        path = source.with_name("sheet.png")
        run("preview", path, f"--copies={copies}", f"--seed={seed}", "--side=200")
        with Image.open(path) as image:
            return image.convert("RGB")

    has_variants = run("augment", source.with_name("copies.bin"))["records"] > 1
    return sheet(1 if has_variants or sheet(4, 0) == sheet(4, 1) else 4, 0)


def main(pixmill: str, mode: str = "") -> None:
    listing = json.loads(subprocess.check_output([pixmill, "transforms", "--json"]))
    text = page(listing["transforms"])
    examples = {f"{t['name']}.jpg": t["example"] for t in listing["transforms"] if not t["needs"]}
    if mode == "--check":
        if PAGE.read_text() != text or {p.name for p in PICTURES.iterdir()} != examples.keys():
            sys.exit(f"{PAGE} is stale; run `make docs`")
        return
    PICTURES.mkdir(exist_ok=True)
    for old in PICTURES.glob("*.jpg"):
        old.unlink()
    with tempfile.TemporaryDirectory() as scratch:
        source = Path(scratch, "scene.png")
        draw_test_image().save(source)
        for name, example in examples.items():
            picture = draw_picture(pixmill, source, example)
            picture.save(PICTURES / name, quality=76, subsampling=0, optimize=True)
    PAGE.write_text(text)


if __name__ == "__main__":
    main(*sys.argv[1:])
