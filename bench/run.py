"""Times Sluice beside its peers, and prints Markdown tables with each ratio beside its target.

Each round runs every row of a suite once, so that the sides meet the same conditions, and a figure
is the median of its rounds. Figures move between runs; ratios within one run move less. A ratio
above 1 is a win, unless it says "costs". The run fails if a side admits or refuses what it should
not, but not for a missed target. It needs two idle cores, and all that it starts is on loopback.
"""

import argparse
import importlib
import pkgutil
import signal
import sys
from pathlib import Path
from types import ModuleType

import suites
from harness import report
from harness.rounds import measure, select
from harness.suite import BUILD, Failure, Settings, Table


def find_suites() -> dict[str, ModuleType]:
    names = (module.name for module in pkgutil.iter_modules(suites.__path__))
    return {name: importlib.import_module(f"suites.{name}") for name in names}


def parse_arguments(known: dict[str, ModuleType]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="./dev bench",
        description=__doc__,
        epilog="\n".join(f"{name}: {module.__doc__}" for name, module in known.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"{', '.join(known)}, or all")
    parser.add_argument("--rounds", type=int, help="times to run each row (default 3)")
    parser.add_argument("--seconds", type=float, help="to time a row in a round (default 0.7)")
    parser.add_argument("--quick", action="store_true", help="one round of 0.1 seconds")
    parser.add_argument(
        "--only",
        action="append",
        default=[],
        metavar="TEXT",
        help="run the rows whose 'workload side' holds TEXT, and their peers; may be repeated",
    )
    parser.add_argument(
        "--plot",
        type=Path,
        default=BUILD / "overload.svg",
        metavar="PATH",
        help="where overload draws, from the project's root (default build/overload.svg)",
    )
    arguments = parser.parse_args()
    if arguments.plot.is_dir() or not arguments.plot.parent.is_dir():
        parser.error("--plot must name a file in a directory that exists")
    if arguments.rounds is None:
        arguments.rounds = 1 if arguments.quick else 3
    if arguments.seconds is None:
        arguments.seconds = 0.1 if arguments.quick else 0.7
    if arguments.rounds < 1 or not 0.05 <= arguments.seconds <= 30:
        parser.error("--rounds must be at least 1, and --seconds from 0.05 to 30")
    for name in arguments.suites:
        if name not in known:
            parser.error(f"there is no suite '{name}'; choose from {', '.join(known)}")
    return arguments


def main() -> None:
    known = find_suites()
    arguments = parse_arguments(known)
    settings = Settings(arguments.rounds, arguments.seconds, arguments.plot.resolve())
    chosen: list[list[Table]] = [
        select(known[name].tables(settings), arguments.only) for name in arguments.suites or known
    ]
    if not any(chosen):
        raise Failure(f"no row's name holds {' or '.join(map(repr, arguments.only))}")
    print(report.conditions(settings), flush=True)
    for tables in chosen:
        medians = measure(tables, 1 if all(t.once for t in tables) else settings.rounds)
        for table in tables:
            print(f"\n{report.markdown(table, medians)}", flush=True)
            if table.draw:
                print(f"\n{table.draw(medians)}", flush=True)


if __name__ == "__main__":
    # These unwind as Ctrl-C does, which stops every process that was started.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    signal.signal(signal.SIGHUP, signal.default_int_handler)
    try:
        main()
    except Failure as failure:
        sys.exit(f"bench: {failure}")
    except KeyboardInterrupt:
        sys.exit(130)
