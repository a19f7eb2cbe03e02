"""Reads a Markdown page into its fenced blocks, its prose and its anchors."""

import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

FENCE = re.compile(r"([ >]*)(`{3,}|~{3,})\s*([^`]*)")
MARK = re.compile(r"\s*<!-- (in|unchecked):(.*)-->\s*")


@dataclass(frozen=True)
class Place:
    page: Path
    line: int

    def __str__(self) -> str:
        return f"{self.page}:{self.line}"


@dataclass(frozen=True)
class Block:
    place: Place  # of the opening fence
    language: str
    text: str
    context: str  # from <!-- in: NAME --> on the line above
    unchecked: str  # from <!-- unchecked: REASON --> on the line above


@dataclass
class Page:
    blocks: list[Block] = field(default_factory=list)
    prose: list[tuple[Place, str]] = field(default_factory=list)
    unclosed: Place | None = None

    def anchors(self) -> set[str]:
        """As GitHub makes them."""
        seen: Counter[str] = Counter()
        anchors = set()
        for _, line in self.prose:
            if heading := re.fullmatch(r"#{1,6} +(.*)", line):
                title = re.sub(r"\]\([^)]*\)", "", heading[1]).strip().lower()
                slug = re.sub(r"[^\w -]", "", title).replace(" ", "-")
                anchors.add(f"{slug}-{seen[slug]}" if seen[slug] else slug)
                seen[slug] += 1
        return anchors


def read_page(path: Path) -> Page:
    page = Page()
    lines = enumerate(path.read_text(encoding="utf-8").splitlines(), 1)
    above = ""
    for number, line in lines:
        place = Place(path, number)
        if fence := FENCE.fullmatch(line):
            text = ""
            for _, inner in lines:
                if inner.rstrip() == fence[1] + fence[2]:
                    break
                text += inner.removeprefix(fence[1]) + "\n"
            else:
                page.unclosed = place
            marks = {mark[1]: mark[2].strip()} if (mark := MARK.fullmatch(above)) else {}
            page.blocks.append(
                Block(place, fence[3].strip(), text, marks.get("in", ""), marks.get("unchecked", ""))
            )
        else:
            page.prose.append((place, line))
        above = line
    return page
