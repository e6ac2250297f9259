"""Programs that some tests need and pip cannot install."""

import os
import shutil
from importlib.util import find_spec

import pytest

DEBIAN_PACKAGES = {
    "java": "default-jre-headless",
    "javac": "default-jdk-headless",
    "mvn": "maven",
    "promtool": "prometheus",
    "amtool": "prometheus-alertmanager",
}


def require(*programs, module=None):
    """Return the path of the first program. Without any of them the test skips, or fails if CI is set."""
    if missing := [program for program in programs if not shutil.which(program)]:
        packages = " ".join(DEBIAN_PACKAGES.get(program, program) for program in missing)
        _skip(f"needs {' and '.join(missing)} on the PATH (Debian, Ubuntu: apt-get install {packages})")
    if module and not find_spec(module):
        _skip(f"needs the Python package {module} (pip install {module})")
    return shutil.which(programs[0])


def _skip(reason):
    if os.environ.get("CI"):
        pytest.fail(f"{reason}; nothing may skip when CI is set", pytrace=False)
    pytest.skip(reason)
