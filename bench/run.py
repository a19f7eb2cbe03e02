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
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType

import suites
from harness import report, target_plot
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
        "--plots",
        type=Path,
        default=BUILD,
        metavar="DIR",
        help="where targets.svg and overload.svg go, from the project's root (default build)",
    )
    arguments = parser.parse_args()
    if not arguments.plots.is_dir():
        parser.error("--plots must name a directory that exists")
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


def run_suite(tables: Sequence[Table], settings: Settings) -> list[report.Result]:
    """Prints its tables, and returns the ratios that have a target."""
    medians = measure(tables, 1 if all(table.once for table in tables) else settings.rounds)
    for table in tables:
        print(f"\n{report.markdown(table, medians)}", flush=True)
        if table.draw:
            print(f"\n{table.draw(medians)}", flush=True)
    return [result for table in tables for result in report.with_targets(table, medians)]


def main() -> None:
    known = find_suites()
    arguments = parse_arguments(known)
    settings = Settings(arguments.rounds, arguments.seconds, arguments.plots.resolve())
    chosen = {
        name: select(known[name].tables(settings), arguments.only)
        for name in arguments.suites or known
    }
    if not any(chosen.values()):
        raise Failure(f"no row's name holds {' or '.join(map(repr, arguments.only))}")
    print(report.conditions(settings), flush=True)
    targets = {name: run_suite(tables, settings) for name, tables in chosen.items()}
    if sum(map(bool, targets.values())) > 1:
        print(f"\n{report.summary([result for each in targets.values() for result in each])}")
        plot = settings.plots / "targets.svg"
        plot.write_text(target_plot.svg(targets))
        print(f"\nThe plot is {plot}.")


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
