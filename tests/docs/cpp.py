"""Compiles C++ blocks as one unit, each in a scope of its own within contexts/NAME.cpp."""

import re
import tempfile
from pathlib import Path

from pages import Block
from tools import ROOT, Fault, Tools, run

CONTEXTS = Path(__file__).parent / "contexts"
INCLUDE = re.compile(r"^#include .*", re.M)


def compile_blocks(blocks: list[Block], tools: Tools) -> None:
    folder = Path(tempfile.mkdtemp(dir=tools.scratch))
    unit: list[str] = []
    for block in blocks:
        name = block.context or "library"
        context = CONTEXTS / f"{name}.cpp"
        if not context.exists():
            raise Fault(f"{block.place}: unknown context '{name}'")
        unit += [*INCLUDE.findall(block.text), f'#include "{context}"']
        with (folder / f"{name}.inc").open("a", encoding="utf-8") as scopes:
            scopes.write(f'{{\n#line {block.place.line + 1} "{block.place.page}"\n')
            scopes.write(INCLUDE.sub("", block.text) + "}\n")
    (folder / "unit.cpp").write_text("\n".join(dict.fromkeys(unit)) + "\n")
    run(*tools.compiler, "-std=c++20", "-fsyntax-only", "-Werror=unused-result",
        f"-I{ROOT / 'include'}", f"-I{folder}", folder / "unit.cpp")
