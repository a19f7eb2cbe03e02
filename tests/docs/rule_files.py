"""Checks YAML with `sluice check`, after supplying the secrets and certificates that it names."""

import re
import shutil
import tempfile
from functools import cache
from pathlib import Path
from textwrap import indent

from pages import Block
from tools import ROOT, Fault, Tools, run

SECRET = "0123456789abcdef" * 4

# What stands above a fragment, and how far that is indented.
SURROUNDINGS = {
    "": ("", 0),
    "policy": ("phone_country: 86\nuser: { header: X-User }\npolicies:\n  a:\n    match: /a\n", 4),
    "upstream": ("upstream:\n  url: http://127.0.0.1:3000\n", 2),
}


@cache
def certificate(scratch: Path) -> tuple[Path, Path]:
    chain, key = scratch / "certificate.pem", scratch / "key.pem"
    run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
        "-subj", "/CN=localhost", "-out", chain, "-keyout", key)
    return chain, key


def check_yaml(block: Block, tools: Tools) -> None:
    folder = Path(tempfile.mkdtemp(dir=tools.scratch))
    file = folder / "snippet.yaml"
    if block.context == "prometheus":
        shutil.copy(ROOT / "examples/alerts.yaml", folder)
        file.write_text(block.text, encoding="utf-8")
        run("promtool", "check", "config", file)
        return
    if block.context not in SURROUNDINGS:
        raise Fault(f"unknown context '{block.context}'")

    above, depth = SURROUNDINGS[block.context]
    # Each file that the rules name comes to lie beside them.
    text = re.sub(r"(file: )[\w./-]*/", r"\1", above + indent(block.text, " " * depth))
    for kind, name in re.findall(r"\b(cert_|ca_|key_|)file: ([\w.-]+)", text):
        if kind:
            shutil.copy(certificate(tools.scratch)[kind == "key_"], folder / name)
        else:
            (folder / name).write_text(SECRET)
    file.write_text(text, encoding="utf-8")
    secrets = dict.fromkeys(re.findall(r"\benv: (\w+)", text), SECRET)
    run(tools.sluice, "check", file, env=secrets)
