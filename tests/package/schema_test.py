"""Holds the JSON Schema to the parser, whose messages say what it takes in each place."""

import json
import os
import re
import subprocess
import unittest
from pathlib import Path

import jsonschema
import yaml

ROOT = Path(__file__).resolve().parents[2]
SLUICE = os.environ["SLUICE_COMMAND"]
SCHEMA = json.loads((ROOT / "packaging/rules.schema.json").read_text())
VALIDATOR = jsonschema.Draft7Validator(SCHEMA)
STRANGER = "zzzzzzzzzzzz"
# What the parser asks for in place of an empty value, for each kind of scalar.
KINDS = {"duration": "a duration", "size": "a size", "integer": "a whole number", "number": "a number"}


def complaint(text):
    done = subprocess.run([SLUICE, "check", "/dev/stdin"], input=text, text=True, capture_output=True)
    return done.stderr.strip()


def complaint_at(path, value):
    for step in reversed(path):
        value = [value] if step == 0 else {step: value}
    return complaint(json.dumps(value))


def names_in(message):
    listed = re.search(r"use one of (.*)", message)
    return set(listed[1].split(", ")) if listed else set()


def forms(schema, name=None):
    """Each alternative of a schema, with the name of its definition."""
    if "$ref" in schema:
        name = schema["$ref"].split("/")[-1]
        yield from forms(SCHEMA["definitions"][name], name)
    elif parts := schema.get("allOf", schema.get("anyOf")):
        for part in parts:
            yield from forms(part, name)
    else:
        yield name, schema


def places(schema=SCHEMA, path=()):
    """The path and forms of every place for a value."""
    found = list(forms(schema))
    yield path, found
    for name, form in found:
        for field, child in form.get("properties", {}).items():
            yield from places(child, (*path, field))
        if isinstance(form.get("additionalProperties"), dict):
            yield from places(form["additionalProperties"], (*path, "any"))
        if "items" in form and not (name == "callers" and path[-1] == 0):
            yield from places(form["items"], (*path, 0))


def rule_files():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for block in re.findall(r"^```yaml\n(.*?)^```", page.read_text(), re.M | re.S):
            yield page.name, yaml.safe_load(block)
    for file in [*ROOT.glob("examples/**/*.yaml"), *ROOT.glob("packaging/**/rules.yaml")]:
        yield str(file), yaml.safe_load(file.read_text())
    options = "--behind local --phone-country 1 --admin 127.0.0.1:9090 --output -"
    yield "init", yaml.safe_load(subprocess.check_output([SLUICE, "init", *options.split()]))


class Schema(unittest.TestCase):
    def test_is_draft_7(self):
        jsonschema.Draft7Validator.check_schema(SCHEMA)

    def test_has_the_parsers_fields_and_no_others(self):
        for path, found in places():
            with self.subTest(path):
                fields = {field for _, form in found for field in form.get("properties", {})}
                self.assertEqual(names_in(complaint_at(path, {STRANGER: "1"})), fields)

    def test_has_the_parsers_enumerators_and_no_others(self):
        for path, found in places():
            with self.subTest(path):
                names = {name for _, form in found for name in form.get("enum", [])}
                if any(form.get("type") == "boolean" for _, form in found):
                    names = {"false", "true"}
                self.assertEqual(names_in(complaint_at(path, STRANGER)), names)

    def test_has_the_parsers_kinds_of_quantity(self):
        for path, found in places():
            with self.subTest(path):
                message = complaint_at(path, "")
                wanted = {kind for kind, words in KINDS.items() if f"give {words}" in message}
                self.assertEqual(wanted, {name for name, _ in found} & KINDS.keys())

    def test_describes_every_field_and_takes_its_default(self):
        for path, found in places():
            for _, form in found:
                for field, child in form.get("properties", {}).items():
                    with self.subTest((*path, field)):
                        self.assertTrue(child["description"])
                        if "default" in child:
                            VALIDATOR.evolve(schema=child).validate(child["default"])

    def test_takes_every_documented_rule_file(self):
        # Other programs' files have none of our fields at the top.
        ours = [
            (name, rules)
            for name, rules in rule_files()
            if isinstance(rules, dict) and rules.keys() & (SCHEMA["properties"].keys() - {"admin"})
        ]
        self.assertGreater(len(ours), 20)
        for name, rules in ours:
            with self.subTest(name):
                VALIDATOR.validate(rules)

    def test_refuses_typical_mistakes_as_the_parser_does(self):
        limit = "policies: { a: { limits: [{ %s }] } }"
        for text in [
            "polices: {}",
            "policies: [{ match: /a }]",
            "policies: { a: { limits: { count: 1 } } }",
            "policies: { a: { match: } }",
            "policies: { a: { signature: { max_age: 1m } } }",
            "policies: { a: { idempotent: true } }",
            "store: redis",
            "max_body: 1M",
            "admin: { listen: '127.0.0.1:9090' }",
            "apps: { a: { secrets: { env: A, file: a } } }",
            limit % "per: 60",
            limit % "per: 1min",
            limit % "count: -1",
            limit % "count: 1.5",
            limit % "count: 10/s",
            limit % "algorithm: token-bucket",
            limit % "dry_run: maybe",
            limit % "ban: 30",
        ]:
            with self.subTest(text):
                self.assertFalse(VALIDATOR.is_valid(yaml.safe_load(text)))
                self.assertTrue(complaint(text))


if __name__ == "__main__":
    unittest.main()
