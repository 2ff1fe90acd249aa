import re
import runpy
import sys
from pathlib import Path

import matplotlib
import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture
def numbers_of(monkeypatch, capsys):
    def run(name):
        matplotlib.use("agg")
        monkeypatch.setattr(sys, "argv", [name, "--small"])
        runpy.run_path(ROOT / "examples" / f"{name}.py")
        assert Path(f"{name}.png").exists()
        return [float(number) for number in re.findall(r"\d+\.\d+", capsys.readouterr().out)]

    return run


def test_the_activation_map(numbers_of):
    assert 4 < numbers_of("activation_map")[0] < 12


def test_the_spiral_meanders_except_at_the_last_value(numbers_of):
    inward, outward, circle = numbers_of("meander")[1::2]
    assert min(inward, outward) > 0.2 and circle < 0.1


def test_coarsening_nears_its_law(numbers_of):
    assert numbers_of("coarsening") == pytest.approx([1 / 3], abs=0.07)


def test_the_fit_finds_the_truth_within_its_errors(numbers_of):
    diffusivity, its_error, rate, rate_error = numbers_of("fit")
    assert abs(diffusivity - 0.8) < 3 * its_error < 0.1 and abs(rate - 1.2) < 3 * rate_error < 0.1


def test_the_map_of_diffusivity_is_recovered(numbers_of):
    with pytest.warns(RuntimeWarning, match="not converged"):
        span, error = numbers_of("frap_map")
    assert error < span / 10


def test_the_reaction_is_learnt(numbers_of):
    pytest.importorskip("torch")
    span, error = numbers_of("learnt_reaction")
    assert error < span / 10


def test_the_turing_diagram_starts_at_its_threshold(numbers_of):
    found, right = numbers_of("turing_diagram")
    assert found == pytest.approx(right, 1e-7)


def follow(page):
    names = {}
    exec("".join(re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)), names)
    return names


def test_the_readme_and_the_manual():
    assert follow("README.md")["v"].max() > 0.3
    names = follow("docs/python.md")
    assert names["sim"].time == 0 and names["members"]["status"].size == 2
