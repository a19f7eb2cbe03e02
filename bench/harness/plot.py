"""Line charts, side by side, as SVG."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from html import escape

WIDTH, HEIGHT = 440, 370
"""Of one panel with its margins."""
LEFT, RIGHT, TOP, BOTTOM = 56, 416, 100, 320
COLOURS = ("#d55e00", "#8a8a8a", "#0072b2")


@dataclass(frozen=True)
class Panel:
    title: str
    y_ticks: Sequence[float]
    """From zero to the top."""
    series: Mapping[str, Sequence[tuple[float, float]]]


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{escape(words)}</text>'


def chart(panel: Panel, x_title: str, x_ticks: Sequence[float]) -> Iterator[str]:
    def across(x: float) -> float:
        return LEFT + (RIGHT - LEFT) * (x - x_ticks[0]) / (x_ticks[-1] - x_ticks[0])

    def down(y: float) -> float:
        return BOTTOM - (BOTTOM - TOP) * y / panel.y_ticks[-1]

    yield text(LEFT, TOP - 16, panel.title, 'font-weight="bold"')
    for y in panel.y_ticks:
        yield f'<path d="M{LEFT} {down(y):.1f}H{RIGHT}" stroke="{"#e4e4e4" if y else "#888"}"/>'
        yield text(LEFT - 10, down(y) + 4, f"{y:g}", 'text-anchor="end"')
    for x in x_ticks:
        yield text(across(x), BOTTOM + 19, f"{x:g}x", 'text-anchor="middle"')
    yield text((LEFT + RIGHT) / 2, BOTTOM + 38, x_title, 'text-anchor="middle"')
    for colour, points in zip(COLOURS, panel.series.values()):
        line = " ".join(f"{across(x):.1f},{down(y):.1f}" for x, y in points)
        yield f'<polyline points="{line}" fill="none" stroke="{colour}" stroke-width="2"/>'
        for x, y in points:
            yield f'<circle cx="{across(x):.1f}" cy="{down(y):.1f}" r="3.5" fill="{colour}"/>'


def svg(title: str, x_title: str, x_ticks: Sequence[float], panels: Sequence[Panel]) -> str:
    """The panels have the same series, of which there are up to three."""
    width = WIDTH * len(panels)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{HEIGHT}" '
        f'viewBox="0 0 {width} {HEIGHT}" font-family="sans-serif" font-size="13" fill="#222">',
        f'<title>{escape(title)}</title><rect width="100%" height="100%" fill="#fff"/>',
        text(LEFT, 26, title, 'font-size="15" font-weight="bold"'),
    ]
    for index, (colour, name) in enumerate(zip(COLOURS, panels[0].series)):
        x = LEFT + 160 * index
        swatch = f'<path d="M{x} 47h22" stroke="{colour}" stroke-width="3"/>'
        parts += [swatch, text(x + 28, 51, name)]
    for index, panel in enumerate(panels):
        shift = f'<g transform="translate({WIDTH * index})">'
        parts += [shift, *chart(panel, x_title, x_ticks), "</g>"]
    return "\n".join([*parts, "</svg>\n"])
