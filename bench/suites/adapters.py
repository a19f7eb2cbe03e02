"""what each framework's adapter adds to a request with one limit in memory.

  One handler is called bare and behind the adapter by turns, in process, with the framework's own
  request and response: six headers in, and the three quota headers out, which every timed reply
  must have. The limit is a sliding_window on ip, loaded with the rules or declared in code. There
  are 10k callers, but only one for Drogon and gRPC, whose peers cannot be set. gRPC is a blocking
  method, timed inside real calls, and Drogon a middleware. Sending the quota headers is not timed.
"""

from functools import partial

from harness.process import FIRST_CORE, Stage, options
from harness.suite import (
    BIN,
    Metric,
    Ratio,
    Row,
    Sample,
    Settings,
    Skipped,
    Table,
    calls,
    expect_admitted,
)

BARE = Metric("bare_ns", "ns bare")
GUARDED = Metric("guarded_ns", "ns guarded")
ADDED = Metric("added_ns", "ns added")
BUDGET = Metric("budget_ns", "a budget of 1 µs")

FRAMEWORKS = {
    "httplib": "cpp-httplib",
    "beast": "Boost.Beast",
    "grpc": "gRPC",
    "drogon": "Drogon",
    "crow": "Crow",
}
POLICIES = {"file": "rule file", "code": "policy in code"}


def run(settings: Settings, framework: str, policy: str) -> Sample:
    program = BIN / f"bench_adapter_{framework}"
    if not program.exists():
        name = FRAMEWORKS[framework]
        raise Skipped(f"CMake did not find {name}; install it, and name it in CMAKE_PREFIX_PATH")
    arguments = options({"policy": policy, "seconds": settings.seconds})
    with Stage() as stage:
        sample = stage.start([program, *arguments], FIRST_CORE).read_sample()
    expect_admitted(sample, calls(sample))
    return {**sample, BUDGET.key: 1000}


def tables(settings: Settings) -> list[Table]:
    def row(framework: str, policy: str) -> Row:
        ratios: list[Ratio] = []
        measure = partial(run, settings, framework, policy)
        made = Row(FRAMEWORKS[framework], POLICIES[policy], measure, ratios)
        ratios.append(Ratio(ADDED, [made], 1, as_cost=True, peer_metric=BUDGET))
        return made

    rows = [row(framework, policy) for framework in FRAMEWORKS for policy in POLICIES]
    return [Table("What an adapter adds to a request", [BARE, GUARDED, ADDED], rows)]
