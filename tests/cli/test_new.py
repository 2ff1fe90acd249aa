import json
import re
import subprocess

import pytest
import yaml
from driver import ROOT

MODELS = {path.stem: path.read_text() for path in (ROOT / "configs").glob("*.yaml")}


def test_the_list_has_a_line_for_each_model(work):
    lines = work.dapple("new").stdout.splitlines()
    assert [line.split()[0] for line in lines] == sorted(MODELS)
    assert all(len(line.split()) > 5 and len(line) <= 120 for line in lines)
    listed = {model["name"]: model["summary"] for model in json.loads(work.dapple("new", "--json").stdout)}
    assert listed["swift-hohenberg"] == "Swift-Hohenberg: convection rolls just above their threshold"


def test_each_model_is_written_as_shipped_with_its_new_path(work):
    for name, text in MODELS.items():
        assert work.dapple("new", name).stdout == ""
        assert (work.path / f"{name}.yaml").read_text() == text.replace("dapple run configs/", "dapple run ")
    for name in ("island.png", "pores.png", "knot.ply"):
        assert (work.path / name).read_bytes() == (ROOT / "configs" / name).read_bytes()
    assert work.dapple("new", "gray-scott", "--output", "-").stdout == (work.path / "gray-scott.yaml").read_text()


def test_nothing_is_overwritten(work):
    (work.path / "link.yaml").symlink_to("missing.yaml")
    before = (work.path / "model.yaml").read_text()
    for name in ("model.yaml", "link.yaml", "."):
        assert f"{name} exists" in work.dapple("new", "gray-scott", "--output", name, code=2).stderr
    assert (work.path / "model.yaml").read_text() == before
    assert "nowhere/a.yaml" in work.dapple("new", "gray-scott", "--output", "nowhere/a.yaml", code=5).stderr
    assert sorted(path.name for path in work.path.iterdir()) == ["link.yaml", "model.yaml"]


@pytest.mark.parametrize(
    ("typed", "advice"),
    [
        ("grey_scott", "did you mean 'gray-scott'"),
        ("kuramoto", "did you mean 'kuramoto-sivashinsky'"),
        ("configs/brusselator.yaml", "did you mean 'brusselator'"),
        ("lorenz", "'dapple new' lists them"),
    ],
)
def test_a_near_miss_gets_its_spelling(work, typed, advice):
    assert advice in work.dapple("new", typed, code=2).stderr


@pytest.mark.parametrize("name", ["my {0} $(model).yaml", "it's\nseed: 7 \\ é.yaml"])
def test_a_path_stays_text(work, name):
    assert json.loads(work.dapple("new", "allen-cahn", "--output", name, "--json").stdout)["file"] == name
    text = (work.path / name).read_text()
    assert yaml.safe_load(text) == yaml.safe_load(MODELS["allen-cahn"])
    word = re.search("dapple run (.*)", text)[1]
    assert subprocess.check_output(["bash", "-c", f"printf %s {word}"], text=True) == name
