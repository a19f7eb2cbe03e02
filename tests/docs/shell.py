"""Checks a shell snippet's syntax, and its `sluice` and `./dev` commands against their help."""

import re
import shlex
from collections.abc import Iterator
from functools import cache
from itertools import dropwhile, groupby, takewhile
from pathlib import Path

from pages import Block
from tools import ROOT, Fault, Tools, run


@cache
def help_entries(*command: str | Path) -> set[str]:
    """The subcommands and flags that --help lists."""
    text = run(*command, "--help")
    return {name for entry in re.findall(r"^  (\S+)", text, re.M) for name in entry.split(",")}


def simple_commands(script: str) -> Iterator[list[str]]:
    for line in script.replace("\\\n", " ").splitlines():
        lexer = shlex.shlex(line, posix=True, punctuation_chars=";|&()")
        lexer.whitespace_split = True
        for is_operator, group in groupby(lexer, lambda word: word[:1] in set(";|&()")):
            words = list(dropwhile(lambda word: re.match(r"(sudo|exec)$|\w+=", word), group))
            if is_operator or not words:
                continue
            if words[0] in ("sh", "bash") and len(words) > 2:
                yield from simple_commands(words[2])
            else:
                yield words


def check_command(words: list[str], tools: Tools) -> None:
    if len(words) < 2:
        return
    if words[0] == "./dev" and words[1] not in help_entries(ROOT / "dev") | {"--help"}:
        raise Fault(f"./dev has no command {words[1]}")
    if Path(words[0]).name != "sluice":
        return
    if words[1] not in help_entries(tools.sluice):
        raise Fault(f"sluice has no command {words[1]}")
    for word in takewhile(lambda word: word != "--", words[2:]):
        flag = re.match(r"\[?(--[\w-]+|-[A-Za-z])", word)
        if flag and flag[1] not in help_entries(tools.sluice, words[1]):
            raise Fault(f"sluice {words[1]} has no option {flag[1]}")


def check_script(script: str, tools: Tools) -> None:
    run("bash", "-n", stdin=script)
    for words in simple_commands(script):
        check_command(words, tools)


def check_sh(block: Block, tools: Tools) -> None:
    check_script(block.text, tools)


def check_console(block: Block, tools: Tools) -> None:
    commands = re.findall(r"^\$ (.*)", block.text, re.M)
    if not commands:
        raise Fault("no line begins with '$ '")
    check_script("\n".join(commands), tools)


def check_crontab(block: Block, tools: Tools) -> None:
    for line in block.text.splitlines():
        job = re.fullmatch(r"(?:[\d*/,-]+ +){5}(.+)", line)
        if not job:
            raise Fault(f"not five times and a command: {line}")
        check_script(job[1], tools)


def check_inline(line: str, tools: Tools) -> None:
    """Commands in running text may have placeholders, so their syntax is not checked."""
    for span in re.findall(r"`([^`]*)`", line):
        if re.match(r"(sluice|\./dev) [a-z-]", span):
            check_command(span.split(), tools)
