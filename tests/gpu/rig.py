"""What the stages of the check share: running programs in time, a log, and a summary."""

import contextlib
import json
import os
import shlex
import signal
import subprocess
import time
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

BUNDLE = Path(__file__).resolve().parent
GRACE = 3  # seconds between asking a program to stop and killing it


@dataclass
class Result:
    status: int | None  # None if the time ran out
    output: str
    errors: str

    @property
    def ok(self) -> bool:
        return self.status == 0

    @property
    def last_line(self) -> str:
        return (self.output.strip() or "no output").splitlines()[-1]

    @property
    def complaint(self) -> str:
        ending = "out of time" if self.status is None else f"exit status {self.status}"
        lines = (self.errors.strip() or self.output.strip()).splitlines()
        return " | ".join([ending, *lines[-1:]])

    def figures(self) -> Any:
        return json.loads(self.last_line)


def folders_of_pip() -> str:
    """Those of this Python, so that Pixmill and PyTorch have the same cuDNN."""
    spec = find_spec("nvidia")
    roots = (spec.submodule_search_locations or []) if spec else []
    return ":".join(str(folder) for root in roots for folder in sorted(Path(root).glob("*/lib")))


class Rig:
    def __init__(self, device: str, tiny: bool, photos: Path | None, work: Path, out: Path):
        self.device, self.tiny, self.photos, self.work, self.out = device, tiny, photos, work, out
        self.is_cuda = device.startswith("cuda")
        self.cores = len(os.sched_getaffinity(0))
        self.stage, self.deadline, self.failures, self.skips = "", 0.0, 0, 0
        out.mkdir(parents=True, exist_ok=True)
        for name in ("summary.txt", "log.txt", "profile.txt"):
            (out / name).unlink(missing_ok=True)

    def write(self, name: str, text: str) -> None:
        with (self.out / name).open("a", encoding="utf-8") as file:
            file.write(f"{text}\n")

    def say(self, verdict: str, text: str) -> None:
        """The verdict is ok, FAIL, SLOW, skip, or nothing for a remark."""
        line = f"{verdict:4} {self.stage:9} {text[:400]}"
        self.failures += verdict in ("FAIL", "SLOW")
        self.skips += verdict == "skip"
        print(line, flush=True)
        self.write("summary.txt", line)
        self.write("log.txt", line)

    def judge(self, passed: bool, text: str) -> bool:
        self.say("ok" if passed else "FAIL", text)
        return passed

    def quote(self, lines: list[str], most: int = 8) -> None:
        for line in lines[:most]:
            self.say("", f"  {line}")
        if len(lines) > most:
            self.say("", f"  and {len(lines) - most} more in log.txt")

    def run(self, *command: object, **variables: str) -> Result:
        """Ends by the stage's deadline."""
        words = [str(word) for word in command]
        left = self.deadline - time.monotonic()
        if left <= 0:
            return Result(None, "", "")
        started = time.monotonic()
        with subprocess.Popen(
            words,
            cwd=self.work,
            env={**os.environ, **variables},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
            start_new_session=True,
        ) as process:
            result = finish(process, left)
        shown = [f"{name}={value}" for name, value in variables.items() if "/" not in value]
        self.write(
            "log.txt",
            f"$ {shlex.join(shown + words)[:500]}\n{result.output[-200_000:]}"
            f"{result.errors[-200_000:]}"
            f"[status {result.status}, {time.monotonic() - started:.1f} s]\n",
        )
        return result

    def ours(
        self, program: str, *arguments: object, under: list[str] | None = None, **variables: str
    ) -> Result:
        """Runs a program of the bundle, which alone gets the bundle's libraries."""
        pip = "" if os.environ.get("PIXMILL_CUDA_PATH") else folders_of_pip()
        libraries = [str(BUNDLE / "lib"), pip, os.environ.get("LD_LIBRARY_PATH", "")]
        variables["LD_LIBRARY_PATH"] = ":".join(filter(None, libraries))
        variables["PIXMILL_MODULES"] = str(BUNDLE / "bin")
        if "PIXMILL_CUDA" in variables:
            switches = [os.environ.get("PIXMILL_CUDA", ""), variables["PIXMILL_CUDA"]]
            variables["PIXMILL_CUDA"] = ",".join(filter(None, switches))
        return self.run(*(under or []), BUNDLE / "bin" / program, *arguments, **variables)


def finish(process: "subprocess.Popen[str]", seconds: float) -> Result:
    try:
        output, errors = process.communicate(timeout=seconds)
        return Result(process.returncode, output, errors)
    except subprocess.TimeoutExpired:
        process.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.communicate(timeout=GRACE)
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    return Result(None, *process.communicate())
