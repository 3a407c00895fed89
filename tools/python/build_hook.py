"""Fills the wheel that pip or another front end asks for, by `make python`."""

import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class MakeHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if sys.platform != "linux":
            sys.exit("Pixmill runs only on Linux.")
        self._run("sh", "tools/setup/install-packages.sh", "--check", "python")
        # A new folder, so that nothing is left in it from an earlier build.
        self._package = tempfile.mkdtemp(prefix="pixmill-")
        self._run("make", "python", f"PYTHON_PACKAGE={self._package}")
        platform = sysconfig.get_platform().replace("-", "_")
        build_data.update(pure_python=False, tag=f"cp310-abi3-{platform}")
        for name in os.listdir(self._package):
            build_data["force_include"][os.path.join(self._package, name)] = name

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        shutil.rmtree(self._package)

    def _run(self, *command: str) -> None:
        """Ends without a traceback, which would bury the command's own message."""
        environment = {**os.environ, "PYTHON": sys.executable}
        if status := subprocess.call(command, cwd=self.root, env=environment):
            sys.exit(status)
