"""The manual against the sources, which are only parsed, so that no package needs to be built."""

import ast
import re

import pytest
from driver import ROOT

PACKAGE = ROOT / "python/dapple"
REFERENCE = (ROOT / "docs/python-reference.md").read_text()
SECTIONS = dict(re.findall(r"^#+ `?(.+?)`?\n(.*?)(?=^#|\Z)", REFERENCE, re.MULTILINE | re.DOTALL))


def public_definitions():
    """By the name under which the package exports each. A constant has None."""
    nodes = list(ast.walk(ast.parse((PACKAGE / "__init__.py").read_text())))
    (names,) = (node.value for node in nodes if isinstance(node, ast.Assign) and node.targets[0].id == "__all__")
    found = {}
    for node in nodes:
        if isinstance(node, ast.ImportFrom) and node.module.startswith("dapple."):
            (source,) = PACKAGE.glob(node.module.removeprefix("dapple.") + ".py*")
            defined = {getattr(own, "name", None): own for own in ast.parse(source.read_text()).body}
            found |= {alias.asname or alias.name: defined.get(alias.name) for alias in node.names}
    return {name: found[name] for name in ast.literal_eval(names)}


PUBLIC = public_definitions()


def members_of(node):
    return [own for own in node.body if isinstance(own, ast.FunctionDef)] if isinstance(node, ast.ClassDef) else []


def check_function(title, call, function):
    """Its section shows the source's signature, without types, and explains each argument."""
    arguments = function.args
    every = [own for own in ast.walk(arguments) if isinstance(own, ast.arg) and own.arg != "self"]
    for argument in every:
        argument.annotation = None
    signature = re.sub(r"^self,? ?", "", ast.unparse(arguments))
    shown, text = re.fullmatch(r"\s*```py\n(.*?)\n```(.*)", SECTIONS[title], re.DOTALL).groups()
    assert " ".join(shown.split()) == f"{call}({signature})"
    assert [own.arg for own in every if f"`{own.arg}`" not in text + SECTIONS["Common arguments"]] == []


@pytest.mark.parametrize("name", PUBLIC)
def test_the_python_reference_has_each_public_name_and_argument(name):
    node = PUBLIC[name]
    if isinstance(node, ast.FunctionDef):
        return check_function(name, f"dapple.{name}", node)
    members = members_of(node)
    assert name in SECTIONS if members else f"`dapple.{name}`" in REFERENCE
    instance = {"Simulation": "sim"}.get(name, name.lower())
    for member in members:
        if member.name == "__init__":
            check_function(name, f"dapple.{name}", member)
        elif member.name.startswith("_"):
            continue
        elif member.decorator_list:
            assert f"`{instance}.{member.name}`" in SECTIONS[name]
        else:
            check_function(f"{name}.{member.name}", f"{instance}.{member.name}", member)


def test_the_python_reference_has_no_name_that_is_gone():
    methods = {f"{name}.{own.name}" for name, node in PUBLIC.items() for own in members_of(node)}
    assert set(re.findall(r"^### `(.+)`", REFERENCE, re.MULTILINE)) <= PUBLIC.keys() | methods
    assert set(re.findall(r"\bdapple\.(\w+)", REFERENCE)) <= PUBLIC.keys() | {"jax", "torch"}


def prose_of(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors_of(page):
    headings = re.findall(r"^#+ (.+)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_of_the_manual_leads_somewhere():
    broken = []
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose_of(page)):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.name}: {link}")
    assert broken == []
