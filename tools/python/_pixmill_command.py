"""Starts the `pixmill` executable. It is outside the package so as not to wait for NumPy."""

import os
import signal
import sys


def main() -> None:
    # Python ignores these, and that would carry over.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(os.path.join(os.path.dirname(__file__), "pixmill", "pixmill"), sys.argv)
