"""Holds relative links to the files and headings that they name."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from urllib.parse import unquote

from pages import read_page


@cache
def anchors_of(path: Path) -> set[str]:
    return read_page(path).anchors()


def link_faults(page: Path, line: str) -> Iterator[str]:
    for target in re.findall(r"\]\(([^) ]+)", re.sub(r"`[^`]*`", "", line)):
        if re.match(r"[a-z]+:", target):
            continue
        name, _, anchor = unquote(target).partition("#")
        path = (page.parent / name).resolve() if name else page
        if not path.exists():
            yield f"no such file: {target}"
        elif anchor and (path.suffix != ".md" or anchor not in anchors_of(path)):
            yield f"no such heading: {target}"
