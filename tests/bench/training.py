"""Training steps on random images, beside PyTorch's eager mode: their rate, and their memory."""

import os
import shutil
import subprocess
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from typing import Any

from harness import THREADS, Bench, compare, json_of

SECONDS = 3
LAYOUTS = ("contiguous", "channels last")
UNSUPPORTED = 3  # time_steps exits with this


@dataclass(frozen=True)
class Task:
    model: str
    batch: int
    size: int
    channels: int
    classes: int

    def arguments(self, precision: str, seconds: float) -> list[str]:
        """Both sides take the same."""
        values = vars(self) | {"precision": precision, "seconds": seconds, "threads": THREADS}
        return [str(values.pop("model")), *(f"--{name}={value}" for name, value in values.items())]

    def __str__(self) -> str:
        return f"`{self.model}`, {self.size}x{self.size}, batch {self.batch}"


CNN = Task("cnn", batch=128, size=28, channels=1, classes=10)
RESNET = Task("resnet18", batch=32, size=224, channels=3, classes=1000)


def measure(bench: Bench, layout: str | None, arguments: list[str]) -> Any:
    """Without a layout, Pixmill."""
    if layout:
        return bench.peer("train_with_pytorch.py", *arguments, f"--layout={layout}")
    return json_of(bench.command.with_name("time_steps"), *arguments)


def rate(bench: Bench, layout: str | None, arguments: list[str]) -> float:
    return float(measure(bench, layout, arguments)["images_per_second"])


def sides() -> dict[str, str | None]:
    return {"Pixmill": None} | {f"PyTorch {version('torch')}, {name}": name for name in LAYOUTS}


def precisions(bench: Bench) -> list[str]:
    command = [str(bench.command.with_name("time_steps")), *CNN.arguments("bf16", 0)]
    trial = subprocess.run(command, capture_output=True, text=True)
    if trial.returncode != UNSUPPORTED:
        return ["f32", "bf16"]
    print(f"\nNo bf16: {trial.stderr.strip()}")
    return ["f32"]


def step_rates(bench: Bench) -> None:
    for precision in precisions(bench):
        for task in (CNN, RESNET):
            arguments = task.arguments(precision, SECONDS)
            rates = {name: partial(rate, bench, side, arguments) for name, side in sides().items()}
            compare(f"Training {task}, {precision}, images/s", rates)


def peak_memory(bench: Bench) -> None:
    """Idle, PyTorch has been imported; Pixmill has not even loaded its back end."""
    for precision in precisions(bench):
        title = f"Training {RESNET}, {precision}"
        print(f"\n| {title} | Peak RSS, MB | Pixmill's share | Above idle, MB | Pixmill's share |")
        print("|---|--:|--:|--:|--:|")
        rows = []
        for name, side in sides().items():
            figures = measure(bench, side, RESNET.arguments(precision, 0))
            rows.append((figures["peak_mb"], figures["peak_mb"] - figures["idle_mb"]))
            pairs = zip(rows[0], rows[-1], strict=True)
            cells = (f"{mb:,.0f} | {ours / mb:.2f}" for ours, mb in pairs)
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


def on_ranks(bench: Bench) -> None:
    """The command itself, on photos. Each rank makes three steps, and is bound to a core."""
    if not shutil.which("mpirun") or not (bench.command.parent / "pixmill-mpi.so").exists():
        print("\nTraining on ranks is left out: Open MPI is absent.")
        return
    launch = ["mpirun", "--oversubscribe", *(["--allow-run-as-root"] if os.geteuid() == 0 else [])]
    photos, each = sorted(bench.folder.rglob("*.jpg")), 3 * RESNET.batch
    for ranks in (1, 2):
        for i, photo in enumerate(photos[: ranks * each]):
            link = bench.scratch / f"for-{ranks}/{i % 2}/{photo.name}"
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(photo)

    def on(ranks: int) -> float:
        result = json_of(
            *(*launch, "--bind-to", "core:overload-allowed", "-n", ranks, bench.command, "train"),
            *(bench.scratch / f"for-{ranks}", "--out", bench.scratch / "run", "--force", "--json"),
            *("--model", RESNET.model, "--batch", RESNET.batch, "--epochs=1", "--threads=1"),
            *("-t", "random_resized_crop(224), hflip(0.5), normalize(imagenet)"),
        )
        return float(result["images_per_second"])

    rates = {"2 ranks of 1 thread": partial(on, 2), "1 rank of 1 thread": partial(on, 1)}
    compare(f"Training {RESNET} a rank, images/s", rates)
