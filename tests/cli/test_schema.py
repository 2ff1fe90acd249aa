"""The parser lists what it knows when it meets something unknown, and that must be what the schema lists."""

import copy
import json
import re

import h5py
import jsonschema
import numpy as np
import pytest
import yaml
from driver import ROOT

SCHEMA = json.loads((ROOT / "workflow/config/schema.json").read_text())
VALIDATOR = jsonschema.Draft7Validator(SCHEMA)
UNKNOWN = "qqqqqqqqqq"

# It holds every section. Its free names are those that `places` takes.
BASE = {
    "species": {"u": {"rate": "lap(u)"}},
    "inputs": {"given": {"file": "given.h5", "dataset": "values"}},
    "events": [{"at": 10, "every": 10, "set": {"u": 1}}],
    "domain": {"size": [64, 64, 64], "points": [64, 64, 64], "boundary": "no-flux"},
    "time": {"dt": 0.5, "end": 100},
}


def resolved(node):
    return SCHEMA["definitions"][node["$ref"].split("/")[-1]] if "$ref" in node else node


def places(node=SCHEMA, path=()):
    """Each part of the schema, with a path to it in a configuration."""
    yield path, node
    for key, child in node.get("properties", {}).items():
        yield from places(resolved(child), (*path, key))
    if isinstance(free := node.get("additionalProperties"), dict):
        yield from places(
            free, (*path, {"species": "u", "set": "u", "ranges": "u", "inputs": "given"}.get(path[-1], "name"))
        )
    if "properties" in node.get("items", {}):
        yield from places(node["items"], (*path, 0))


def each(condition):
    chosen = [(path, node) for path, node in places() if condition(node)]
    return pytest.mark.parametrize(("path", "node"), chosen, ids=[".".join(map(str, path)) for path, _ in chosen])


def changed(path, value=None, *, removes=False):
    document = parent = copy.deepcopy(BASE)
    for key in path[:-1]:
        parent = parent[key] if isinstance(key, int) else parent.setdefault(key, {})
    if removes:
        del parent[path[-1]]
    else:
        parent[path[-1]] = value
    if path == ("time", "steps"):
        del parent["end"]
    if path[-1] == "solve":
        del parent["rate"]
    return document


@pytest.fixture
def complaint(work):
    """What the parser says of a document; nothing if it accepts it. The schema must agree."""
    with h5py.File(work.path / "given.h5", "w") as file:
        file["values"] = np.zeros((2, 2, 2))

    def check(document):
        work.write(json.dumps(document))
        # With no device, any index will do.
        done = work.dapple("check", "model.yaml", env={"OCL_ICD_VENDORS": str(work.path)}, code=None)
        assert done.returncode == (0 if VALIDATOR.is_valid(document) else 2), (document, done.stderr)
        return done.stderr if done.returncode else ""

    return check


def listed(message):
    return set(re.search("expected one of: (.*)", message)[1].split(", "))


def choices(node):
    return node.get("enum") or next((option["enum"] for option in node.get("anyOf", []) if "enum" in option), [])


def test_the_program_prints_a_sound_schema_with_descriptions(work):
    assert json.loads(work.dapple("schema").stdout) == SCHEMA
    jsonschema.Draft7Validator.check_schema(SCHEMA)
    assert [path for path, node in places() if not node.get("description")] == []


@each(lambda node: "properties" in node)
def test_both_know_the_same_keys(complaint, path, node):
    # With a number, the schema would take the key for a compartment's name.
    assert listed(complaint(changed((*path, UNKNOWN), [1]))) == set(node["properties"])


@each(choices)
def test_both_know_the_same_choices(complaint, path, node):
    assert listed(complaint(changed(path, UNKNOWN))) == set(choices(node))


@each(lambda node: "required" in node)
def test_both_require_the_same_keys(complaint, path, node):
    for key in node["required"]:
        assert f"'{key}' is missing" in complaint(changed((*path, key), removes=True))


def test_both_require_a_rate_unless_there_are_reactions(complaint):
    without = changed(("species", "u", "rate"), removes=True)
    assert "'rate' is missing" in complaint(without)
    assert not complaint(without | {"reactions": {"u ->": 1}})


def test_both_accept_the_least_configuration_and_one_end(complaint):
    least = {"species": {"u": {"rate": 0}}, "domain": {"size": 1, "points": 2}, "time": {"dt": 1, "steps": 0}}
    assert not complaint(least)
    assert complaint({**least, "time": {"dt": 1}})
    assert complaint({**least, "time": {"dt": 1, "steps": 1, "end": 1}})


@each(lambda node: "examples" in node or "default" in node)
def test_both_accept_each_example_and_default(complaint, path, node):
    for value in node.get("examples", []) + ([node["default"]] if "default" in node else []):
        assert not complaint(changed(path, value))


@each(lambda node: "minimum" in node or "exclusiveMinimum" in node)
def test_both_have_the_same_bounds(complaint, path, node):
    def with_number(number):
        return changed(path, [number] * 3 if path[0] == "domain" else number)

    assert complaint(with_number(node["minimum"] - 1 if "minimum" in node else node["exclusiveMinimum"]))
    assert "minimum" not in node or not complaint(with_number(node["minimum"]))
    if "maximum" in node:
        assert complaint(with_number(node["maximum"] + 1))
        assert not complaint(with_number(node["maximum"]))


@each(lambda node: "object" not in node.get("type", ()))
def test_the_parser_has_no_keys_below_a_value_of_the_schema(complaint, path, node):
    assert "unknown key" not in complaint(changed(path, {UNKNOWN: 1}))


def test_shipped_models_and_a_resolved_configuration_are_valid(work):
    work.run("--set", "time.steps=0")
    for path in [*(ROOT / "configs").glob("*.yaml"), work.directory / "config.yaml"]:
        VALIDATOR.validate(yaml.safe_load(path.read_text()))
