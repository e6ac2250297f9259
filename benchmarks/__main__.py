"""Run the benchmarks, and print their figures as Markdown."""

import argparse
import compileall
import pkgutil
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks import suite
from benchmarks.errors import BenchmarkError
from benchmarks.options import Options
from benchmarks.page import machine, write_figures
from benchmarks.process import ROOT
from benchmarks.table import Row, figure, markdown

NAMES = [module.name for module in pkgutil.iter_modules(suite.__path__)]


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(NAMES)}; by default all")
    parser.add_argument("--scale", type=float, default=1, help="multiplies every size")
    parser.add_argument("--data", type=Path, metavar="FOLDER", help="real data, for the benchmarks that can use it")
    parser.add_argument("--write", action="store_true", help="also replace the figures in docs/")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(NAMES):
        parser.error(f"no benchmark is named {', '.join(sorted(unknown))}; choose from {', '.join(NAMES)}")
    if arguments.scale <= 0:
        parser.error("--scale must be above 0")
    return arguments


def measure(name: str, scale: float, data: Path | None) -> list[Row]:
    rows = []
    with tempfile.TemporaryDirectory(prefix=f"bench-{name}-") as folder:
        for row in import_module(f"{suite.__name__}.{name}").measure(Options(scale, data, Path(folder))):
            print(f"{name}: {row.measure}: {figure(row.value)} {row.unit}", file=sys.stderr)
            rows.append(row)
    return rows


def main() -> None:
    arguments = parse()
    for package in ("monitor", "benchmarks"):  # as pip does on installing, and has done for the peers' libraries
        compileall.compile_dir(ROOT / package, quiet=1)
    failed = False
    for name in arguments.names or NAMES:
        try:
            rows = measure(name, arguments.scale, arguments.data and arguments.data.resolve())
        except BenchmarkError as error:
            print(f"{name} failed: {error}", file=sys.stderr)
            failed = True
            continue
        command = f"`python -m benchmarks {name} --scale {arguments.scale:g}` on {machine()}:"
        print(f"## {name}\n\n{command}\n\n{markdown(rows)}\n", flush=True)
        if arguments.write:
            write_figures(name, arguments.scale, f"{command}\n\n{markdown(rows, targets=False)}")
    sys.exit(failed)


if __name__ == "__main__":
    main()
