"""A child process, and what it cost."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from benchmarks.errors import BenchmarkError

ROOT = Path(__file__).parent.parent
_FIRST_RELEASE = "abb6c2e"


@dataclass(frozen=True)
class Finished:
    """The whole life of a process, with all its threads."""

    cpu_seconds: float
    wall_seconds: float
    output: str


class Child:
    """Leaving its `with` block kills the process, if it still runs."""

    def __init__(self, command: Sequence[object], folder: Path = ROOT) -> None:
        self._command = list(map(str, command))
        self._output, self._log = (tempfile.TemporaryFile("w+") for _ in range(2))  # noqa: SIM115
        self._started = time.monotonic()
        self._process = subprocess.Popen(self._command, cwd=folder, stdout=self._output, stderr=self._log)
        self.pid = self._process.pid

    def check_alive(self) -> None:
        if self._process.poll() is not None:
            raise self._failure()

    def cpu_seconds(self) -> float:
        """What it has used so far."""
        user, system = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    def stop(self) -> Finished:
        self._process.terminate()
        return self.wait()

    def wait(self) -> Finished:
        _, status, usage = os.wait4(self.pid, 0)
        wall_seconds = time.monotonic() - self._started
        self._process.returncode = os.waitstatus_to_exitcode(status)
        if self._process.returncode:
            raise self._failure()
        self._output.seek(0)
        return Finished(usage.ru_utime + usage.ru_stime, wall_seconds, self._output.read())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.wait()
        self._output.close()
        self._log.close()

    def _failure(self) -> BenchmarkError:
        self._log.seek(0)
        command, status = " ".join(self._command), self._process.returncode
        return BenchmarkError(f"{command} ended with status {status}:\n{self._log.read()[-3000:]}")


def run(*command: object, folder: Path = ROOT) -> Finished:
    with Child(command, folder) as child:
        return child.wait()


def python(module: str, *arguments: object) -> list[object]:
    """The command that runs a module in this interpreter."""
    return [sys.executable, "-m", module, *arguments]


def first_release(folder: Path) -> Path:
    """Unpack its source from the repository's history. A module that is run in the folder returned is that one's."""
    (target := folder / "first-release").mkdir()
    run("git", "archive", "--output", archive := folder / "first-release.tar", _FIRST_RELEASE, "monitor")
    run("tar", "-xf", archive, "-C", target)
    return target
