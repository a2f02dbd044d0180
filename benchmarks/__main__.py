"""Measures each line beside its baseline. A full-size run rewrites its part of docs/benchmarks.md.

A line is a module here whose docstring gives its method, with `measure(settings) -> list[Result]`.
"""

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from benchmarks import document
from benchmarks.measuring import Settings

LINES = (
    "repaint",
    "large_map",
    "start",
    "indicators",
    "search",
    "peers",
    "loaders",
    "classroom",
    "playground",
    "build",
    "tables",
    "improve",
    "stress",
    "one_row",
    "first_row",
    "first_score",
    "pack_size",
    "cluster",
)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(LINES)}")
    parser.add_argument("--scale", type=float, default=1.0, help="a share of the rows, for a trial")
    parser.add_argument("--cpu", action="store_true", help="count processor time, for a trial")
    given = parser.parse_args()
    if unknown := set(given.names) - set(LINES):
        parser.error(f"there is no {unknown.pop()}: choose from {', '.join(LINES)}")
    settings, missed = Settings(given.scale, given.cpu), []
    print(document.HEADER, flush=True)
    for name in given.names or LINES:
        # A process each, so that none inherits another's memory or thread pools.
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            results = process.submit(settings.measure, name).result()
        rows = [document.row(name, result) for result in results]
        print(*rows, sep="\n", flush=True)
        missed += [f"{it.what} ({it.bound} {it.target:g})" for it in results if not it.met]
        if settings == Settings():
            document.record(name, rows, LINES)
    sys.exit(f"Targets missed: {'; '.join(missed)}." if missed else None)


if __name__ == "__main__":
    main()
