"""Checks for the languages that need only a parser."""

import ast
import json
import re
import sqlite3
from contextlib import closing

from pages import Block
from tools import Fault, Tools, run


def check_json(block: Block, _: Tools) -> None:
    json.loads(block.text)


def check_python(block: Block, _: Tools) -> None:
    ast.parse(block.text)


def check_sql(block: Block, _: Tools) -> None:
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE TABLE stock (sku, count, fence)")
        database.execute(block.text, dict.fromkeys(re.findall(r":(\w+)", block.text), 1))


def check_http(block: Block, _: Tools) -> None:
    start, *headers = block.text.partition("\n\n")[0].splitlines()
    if not re.fullmatch(r"[A-Z]+ \S+ HTTP/1\.1|HTTP/1\.1 \d{3} .*", start):
        raise Fault(f"not a request or status line: {start}")
    for header in headers:
        if not re.fullmatch(r"[\w-]+: .+", header):
            raise Fault(f"not a header: {header}")


def check_cmake(block: Block, tools: Tools) -> None:
    """Syntax only. The package tests build projects in these ways."""
    script = tools.scratch / "snippet.cmake"
    script.write_text(f"function(snippet)\n{block.text}endfunction()\n", encoding="utf-8")
    run("cmake", "-P", script)


def check_nginx(block: Block, tools: Tools) -> None:
    """The block stands in a `server`."""
    folder = tools.scratch
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    paths = "".join(f"{kind}_temp_path {folder}/{kind}; " for kind in kinds)
    (folder / "nginx.conf").write_text(
        f"pid {folder}/nginx.pid; events {{}} http {{ access_log off; {paths}"
        f"server {{ listen unix:{folder}/nginx.sock;\n{block.text}}} }}\n",
        encoding="utf-8",
    )
    run("nginx", "-t", "-e", "stderr", "-p", folder, "-c", folder / "nginx.conf")
