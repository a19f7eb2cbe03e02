"""Each ratio as a bar beside its target, as SVG."""

import math
from collections.abc import Mapping, Sequence

from harness.plot import COLOURS, text
from harness.report import Result

WIDTH, LEFT, RIGHT, TOP, LINE = 960, 460, 890, 66, 19
TICKS = (0.25, 0.5, 1, 2, 4, 8, 16, 32)
MISSED, _, MET = COLOURS


def across(times: float) -> float:
    low, high = TICKS[0], TICKS[-1]
    return LEFT + (RIGHT - LEFT) * math.log(min(max(times, low), high) / low, high / low)


def bar(result: Result, y: float) -> str:
    assert result.ratio.target is not None
    level, end, goal = across(1), across(result.value), across(result.ratio.target)
    colour = MET if result.share_of_target >= 1 else MISSED
    return (
        text(LEFT - 12, y + 4, f"{result.row.name} / {result.against}", 'text-anchor="end"')
        + f'<path d="M{level:.1f} {y}H{end:.1f}" stroke="{colour}" stroke-width="11"/>'
        + f'<path d="M{goal:.1f} {y - 8}v16" stroke="#222" stroke-width="2"/>'
        + text(max(level, end, goal) + 8, y + 4, f"{result.value:.2f}x")
    )


def svg(suites: Mapping[str, Sequence[Result]]) -> str:
    """Bounds on a cost are left out, since a longer bar would there be worse."""
    bars, y = [], TOP
    for name, results in suites.items():
        if not (leads := [result for result in results if not result.ratio.as_cost]):
            continue
        bars.append(text(12, (y := y + LINE + 6) + 4, name, 'font-weight="bold"'))
        bars += [bar(result, y := y + LINE) for result in leads]
    title = "Times better than the peer. A tick is the target; blue meets it and orange misses it."
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y + 24}" '
        f'viewBox="0 0 {WIDTH} {y + 24}" font-family="sans-serif" font-size="11" fill="#222">',
        f'<title>{title}</title><rect width="100%" height="100%" fill="#fff"/>',
        text(12, 26, title, 'font-size="15" font-weight="bold"'),
    ]
    for tick in TICKS:
        colour = "#888" if tick == 1 else "#e4e4e4"
        parts.append(f'<path d="M{across(tick):.1f} {TOP}V{y + 12}" stroke="{colour}"/>')
        parts.append(text(across(tick), TOP - 8, f"{tick:g}x", 'text-anchor="middle"'))
    return "\n".join([*parts, *bars, "</svg>\n"])
