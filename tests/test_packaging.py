"""The package as it is installed elsewhere. Its dependencies are those already here, so nothing is downloaded."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import monitor
from tests.servers.daemon import get

PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
OFFLINE = ["--no-index", "--no-deps", "--no-build-isolation"]


def requirement(form, source, git):
    if form == "wheel":
        subprocess.run([*PIP, "wheel", *OFFLINE, "--wheel-dir", source.parent, source], check=True)
        return source.parent / f"threshold_monitor-{monitor.__version__}-py3-none-any.whl"
    author = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    for arguments in (["init"], ["add", "."], [*author, "commit", "--message", "Test"]):
        subprocess.run([git, *arguments], cwd=source, check=True, capture_output=True)
    return f"threshold-monitor[fast] @ git+file://localhost{source}"


@pytest.mark.parametrize("form", ["wheel", "git URL"])
def test_the_demo_runs_outside_the_checkout(form, require, tmp_path):
    source, installed = tmp_path / "source", tmp_path / "installed"
    for folder in ("monitor", "docs"):
        shutil.copytree(folder, source / folder, symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(name, source)
    wanted = requirement(form, source, require("git"))
    subprocess.run([*PIP, "install", *OFFLINE, "--no-compile", "--target", installed, wanted], check=True)

    def files(folder):
        return {
            path.relative_to(folder): path.read_bytes() for path in (folder / "monitor").rglob("*") if path.is_file()
        }

    assert files(installed) == files(source)
    shutil.rmtree(source)
    command = installed / "bin" / "threshold-monitor"
    elsewhere = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(installed)}, "text": True}
    assert subprocess.check_output([command, "--version"], **elsewhere) == f"threshold-monitor {monitor.__version__}\n"
    with subprocess.Popen([command, "demo", "--listen", "127.0.0.1:0"], stdout=subprocess.PIPE, **elsewhere) as demo:
        try:
            assert "<title>threshold-monitor</title>" in get(demo.stdout.readline().split()[-1])[1]
            assert any(re.match(r"\d{4}-\d\d-\d\d ", line) for line in demo.stdout)
        finally:
            demo.kill()


def test_the_deployment_names_this_releases_image():
    files = [*Path("deploy/kubernetes").rglob("*.yaml"), Path("deploy/Dockerfile"), *Path("docs").rglob("*.md")]
    tags = {tag for file in files for tag in re.findall(r"threshold-monitor:(\d+\.[\d.]+)", file.read_text())}
    assert tags == {monitor.__version__}
