"""What has been released, as lines in tests/data/released/ that must stay true for ever."""

import os
from pathlib import Path

FOLDER = Path(__file__).resolve().parents[1] / "data" / "released"


def recorded_in(name, folder=FOLDER):
    path = folder / f"{name}.txt"
    return set(path.read_text().splitlines()) if path.exists() else set()


def hold(name, facts, folder=FOLDER):
    """`facts` are true of this build. They must be the lines of NAME.txt, no fewer and no more.

    With PIXMILL_RECORD=1 new ones are added to the file. None is ever removed.
    """
    path, facts = folder / f"{name}.txt", set(facts)
    recorded = recorded_in(name, folder)
    broken, new = sorted(recorded - facts), sorted(facts - recorded)
    assert not broken, "\n".join([f"Released in {path.name}, but no longer true:", *broken])
    if new and os.environ.get("PIXMILL_RECORD") == "1":
        path.parent.mkdir(exist_ok=True)
        path.write_text("".join(f"{fact}\n" for fact in sorted(facts)))
    else:
        assert not new, "\n".join(["If these are to stay for ever, run `make record`:", *new])
