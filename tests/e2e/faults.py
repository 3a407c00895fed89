"""Running commands with one call failing, and judging what they leave; see tests/faults/."""

import json
import os
import shutil
import signal
import struct
import subprocess
from dataclasses import dataclass

from conftest import BUILD, SANITIZERS

MEMORY, WRITE, READ = 1, 2, 4
ONCE, FROM_THEN_ON, KILL = range(3)
CARELESS = ("libtiff", "libwebp")  # they may crash or leak if their own allocation fails


@dataclass(frozen=True)
class Fault:
    kinds: int = 0
    effect: int = ONCE
    at: int = 0


@dataclass
class Ending:
    status: int
    calls: int
    blocks: int
    descriptors: int
    function: str
    library: str
    output: str


@dataclass
class Job:
    """It writes `target`, in the folder `w`, after `before` has run there without faults."""

    target: str
    command: str
    before: tuple = ()
    again: str = ""  # what finishes it after a failure, if not the command with --resume


class Broken(Exception):
    """The first argument is the outcome."""


class Server:
    def __init__(self, folder):
        self.folder = folder
        env = {**os.environ, **SANITIZERS, "PIXMILL_CHECKPOINT_BYTES": "1500"}
        self.process = subprocess.Popen(
            BUILD / "pixmill-faults",
            cwd=folder,
            env=env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            bufsize=1,
        )

    def __call__(self, command, fault=None):
        fault = fault or Fault()
        fields = (fault.kinds, fault.effect, fault.at, *command.split())
        self.process.stdin.write("\t".join(map(str, fields)) + "\n")
        *numbers, function, library = self.process.stdout.readline().split()
        output = (self.folder / "output").read_text(errors="replace")
        return Ending(*map(int, numbers), function, library, output)


def contents(path):
    if not os.path.isdir(path):
        with open(path, "rb") as file:
            return file.read()
    return {name: contents(f"{path}/{name}") for name in os.listdir(path)}


def restore(path, tree):
    if isinstance(tree, bytes):
        with open(path, "wb") as file:
            file.write(tree)
        return
    os.mkdir(path)
    for name, inner in tree.items():
        restore(f"{path}/{name}", inner)


def training_state(run):
    """The weights and the losses, without the timings."""
    state = {}
    for name in ("last.safetensors", "best.safetensors"):
        if file := run.get(name):
            start = 8 + struct.unpack_from("<Q", file)[0]
            state[name] = file[start:]
            if progress := json.loads(file[8:start])["__metadata__"].get("pixmill_progress"):
                state["losses"] = [e["train_loss"] for e in json.loads(progress)["history"]]
    return state and {**state, "run.json": run.get("run.json")}


class Trial:
    """A job's result without faults, to hold the others against."""

    def __init__(self, run, job):
        self.run, self.job, self.work = run, job, run.folder / "w"
        self.trains = job.command.startswith("train")
        self.work.mkdir()
        for command in job.before:
            assert (ending := run(command)).status == 0, ending.output
        self.start, self.known = contents(self.work), []
        self.old = self.state()
        self.clean = run(job.command)
        assert self.clean.status == 0, self.clean.output
        self.new = self.state()
        assert self.new and self.new != self.old

    def reset(self):
        shutil.rmtree(self.work)
        restore(self.work, self.start)

    def state(self):
        """An LMDB's bytes depend on its history, so a dataset is known by what `info` says."""
        files = {k: v for k, v in contents(self.work).items() if not k.endswith(".partial")}
        if self.job.target not in files:
            return None
        if self.trains:
            return training_state(files[self.job.target]) or None
        for known, state in self.known:
            if known == files:
                return state
        if (verified := self.run(f"verify w/{self.job.target} --threads=1")).status != 0:
            raise Broken("damaged output", verified.output)
        self.known.append((files, self.run(f"info w/{self.job.target} --json").output))
        return self.known[-1][1]

    def check_ending(self, ending, fault):
        if ending.status in (-signal.SIGXCPU, -signal.SIGALRM):
            raise Broken("hang")
        if fault.effect == KILL and ending.status == -signal.SIGKILL:
            return
        if ending.status < 0 or ending.status > 3:
            if ending.library.startswith(CARELESS):
                return
            raise Broken("crash")
        leaks = ending.blocks > max(self.clean.blocks, 0)
        if ending.descriptors or (leaks and not ending.library.startswith(CARELESS)):
            raise Broken("leak")
        if ending.status == 3 and fault.kinds != READ:
            raise Broken("lost record")
        if ending.status == 2 or (ending.status and not ending.output):
            raise Broken("wrong report")

    def check_remains(self):
        if not self.trains:
            if self.state() not in (self.old, self.new):
                raise Broken("wrong output")
        elif self.state():
            used = self.run(f"eval w/{self.job.target} in --device=cpu:reference --threads=1")
            if used.status:
                raise Broken("damaged output", used.output)

    def finish(self):
        if self.job.again and self.state() == self.new:
            return
        for command in (self.job.again or f"{self.job.command} --resume").split(";"):
            if (ending := self.run(command)).status:
                raise Broken("cannot resume", ending.output)
        if self.state() != self.new:
            raise Broken("wrong after resuming")

    def attempt(self, fault):
        """Returns the outcome, and how the command ended."""
        self.reset()
        ending = self.run(self.job.command, fault)
        try:
            self.check_ending(ending, fault)
            if ending.status == 3:
                return "named as bad", ending
            if ending.status == 0:
                if self.state() != self.new:
                    raise Broken("wrong output")
                return "unharmed", ending
            self.check_remains()
            self.finish()
        except Broken as broken:
            ending.output += "".join(broken.args[1:])
            return broken.args[0], ending
        died = fault.effect != KILL and ending.status != 1
        return "resumed after a codec's crash" if died else "resumed", ending
