"""run.py BUILD SECONDS TARGET...: runs each fuzz target for that much CPU time, or to a finding."""

import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from fuzz_seeds import dictionary, write_seeds

LONGEST = {"lmdb_appends": 64, "models": 512, "notes": 512}
LONGEST |= {"pipelines": 1024, "records": 1024, "tables": 1024}


def cpu_seconds(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def fuzz(build, name, seconds, scratch):
    fuzzer = build / "fuzz" / "fuzzers" / name
    corpus, log = fuzzer.with_suffix(".corpus"), fuzzer.with_suffix(".log")
    corpus.mkdir(exist_ok=True)
    seeds = write_seeds(name, build / "pixmill", scratch)
    (scratch / "words").write_text(dictionary(name))
    command = [fuzzer, f"-artifact_prefix={fuzzer}.", f"-dict={scratch}/words", "-timeout=60"]
    command += [f"-max_len={LONGEST.get(name, 8192)}", "-malloc_limit_mb=256"]
    command += ["-print_final_stats=1", corpus, seeds]
    env = {**os.environ, "TMPDIR": str(scratch), "UBSAN_OPTIONS": "print_stacktrace=1"}
    used = 0
    with log.open("w") as out, subprocess.Popen(command, stderr=out, env=env) as process:
        while process.poll() is None:
            if (used := cpu_seconds(process)) >= seconds:
                process.send_signal(signal.SIGUSR1)
            time.sleep(0.5)
    text = log.read_text(errors="replace")
    runs = re.findall(r"number_of_executed_units: (\d+)", text) or [0]
    edges = re.findall(r" cov: (\d+)", text) or [0]
    verdict = f"A FINDING: see {log}" if process.returncode else "no finding"
    print(f"{name}: {used:.0f} s, {runs[-1]} inputs, {edges[-1]} edges; {verdict}", flush=True)
    return process.returncode == 0


def main(build, seconds, *names):
    def run(name):
        place = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
        with tempfile.TemporaryDirectory(dir=place) as scratch:
            return fuzz(Path(build).resolve(), name, float(seconds), Path(scratch))

    jobs = int(os.environ.get("FUZZ_JOBS") or len(os.sched_getaffinity(0)))
    with ThreadPoolExecutor(jobs) as pool:
        return 0 if all(list(pool.map(run, names))) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
