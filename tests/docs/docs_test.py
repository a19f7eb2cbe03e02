"""Checks every fenced block, command and relative link of the manual, and that each check can fail.

CONTRIBUTING.md describes the two comments by which a page says more about a block.
"""

import argparse
import sqlite3
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import formats
import shell
from cpp import compile_blocks
from links import link_faults
from pages import Block, read_page
from rule_files import check_yaml
from tools import ROOT, Fault, Tools

CHECKS: dict[str, Callable[[Block, Tools], None]] = {
    "cmake": formats.check_cmake,
    "console": shell.check_console,
    "crontab": shell.check_crontab,
    "http": formats.check_http,
    "json": formats.check_json,
    "nginx": formats.check_nginx,
    "python": formats.check_python,
    "sh": shell.check_sh,
    "sql": formats.check_sql,
    "yaml": check_yaml,
}

# Pages with one mistake each, and words of the fault that it must bring.
MISTAKES = [
    ("```yaml\npolicies: { a: { limits: [{ per: 60 }] } }\n```", "no unit"),
    ("<!-- in: upstream -->\n```yaml\nretry: { atempts: 3 }\n```", "atempts"),
    ("<!-- in: prometheus -->\n```yaml\nscrape_config: []\n```", "scrape_config"),
    ("<!-- in: nowhere -->\n```yaml\nmax_body: 1MiB\n```", "unknown context"),
    ("```cpp\nengine.gard();\n```", "gard"),
    ("```sh\nif true; then\n```", "syntax error"),
    ("```sh\ntrue && sudo sluice chek rules.yaml\n```", "no command chek"),
    ("```sh\nsh -c 'sluice check rules.yaml --json'\n```", "no option --json"),
    ("```console\n$ ./dev tset\n```", "no command tset"),
    ("```crontab\n0 3 * * sluice lock\n```", "five times"),
    ("Run `sluice replay --pdf`.", "no option --pdf"),
    ('```json\n{"a": 1,}\n```', "line 1"),
    ("```nginx\nproxy_pas http://127.0.0.1;\n```", "proxy_pas"),
    ("```cmake\nfind_package(sluice\n```", "Parse error"),
    ("```python\ndef f(:\n```", "line 1"),
    ("```sql\nUPDATE stock SET fense = 1;\n```", "fense"),
    ("```http\nGET / HTTP/1.1\nHost example.com\n```", "not a header"),
    ("```\nwords\n```", "no check for"),
    ("1. A step\n   ```rust\n   f();\n   ```", "no check for"),
    ("<!-- unchecked: -->\n```text\nwords\n```", "no check for"),
    ("```sh\ntrue", "never closed"),
    ("[a](absent.md)", "no such file"),
    ("# Here\n[a](#here) [b](#there)", "no such heading: #there"),
]


def faults_in(paths: list[Path], tools: Tools) -> Iterator[str]:
    sources = []
    for path in paths:
        page = read_page(path)
        if page.unclosed:
            yield f"{page.unclosed}: the block is never closed"
        for place, line in page.prose:
            yield from (f"{place}: {fault}" for fault in link_faults(path, line))
            try:
                shell.check_inline(line, tools)
            except Fault as fault:
                yield f"{place}: {fault}"
        for block in page.blocks:
            if block.unchecked:
                print(f"{block.place}: not checked: {block.unchecked}")
            elif block.context in tools.absent:
                print(f"{block.place}: not checked: CMake did not find {block.context}")
            elif block.language == "cpp":
                sources.append(block)
            elif block.language not in CHECKS:
                yield f"{block.place}: no check for '{block.language}', and no reason to go without"
            else:
                try:
                    CHECKS[block.language](block, tools)
                except (Fault, ValueError, SyntaxError, sqlite3.Error) as fault:
                    yield f"{block.place}: {fault}"
    try:
        if sources:
            compile_blocks(sources, tools)
    except Fault as fault:
        yield str(fault)


def missed_mistakes(tools: Tools) -> Iterator[str]:
    for number, (text, words) in enumerate(MISTAKES):
        page = tools.scratch / f"mistake{number}.md"
        page.write_text(text + "\n")
        faults = list(faults_in([page], tools))
        if len(faults) != 1 or words not in faults[0]:
            yield f"{text!r} should bring one fault with {words!r}, and brings {faults}"


def unlisted_pages() -> Iterator[str]:
    for readme in ROOT.glob("README*.md"):
        text = readme.read_text(encoding="utf-8")
        for page in ROOT.glob("docs/*.md"):
            if f"(docs/{page.name})" not in text:
                yield f"{readme}: does not list docs/{page.name}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sluice", type=Path)
    parser.add_argument("compiler")
    parser.add_argument("--include", nargs="*", default=[], help="the frameworks' include folders")
    parser.add_argument("--absent", nargs="*", default=[], help="frameworks that are not installed")
    arguments = parser.parse_args()
    compiler = [arguments.compiler, *(f"-I{folder}" for folder in arguments.include if folder)]
    pages = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
    with tempfile.TemporaryDirectory() as scratch:
        tools = Tools(arguments.sluice, compiler, arguments.absent, Path(scratch))
        faults = [*faults_in(pages, tools), *unlisted_pages(), *missed_mistakes(tools)]
    blocks = sum(len(read_page(page).blocks) for page in pages)
    print(*faults, f"{len(faults)} faults in {blocks} blocks of {len(pages)} pages", sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
