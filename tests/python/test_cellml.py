import subprocess
import sys

import myokit
import myokit.formats
import numpy as np
import pytest
import yaml
from scipy.integrate import solve_ivp

import dapple

# Hodgkin and Huxley's axon, with names that clash and operators that need brackets.
AXON = """\
[[model]]
name: axon
membrane.E = -65
sodium.m = 0.053
sodium.x = 0.596
potassium.x = 0.318

[engine]
time = 0 [ms] in [ms] bind time

[membrane]
dot(E) = -(sodium.I + potassium.I - -0.3 * (E - -54.4) + I_stim) / 2^-(1 - 1)
    in [mV]
    label membrane_potential
I_stim = piecewise(engine.time % 20 >= 1 and not (engine.time % 20 > 1.5), -20, 0)
    label stimulus_current

[sodium]
use membrane.E as E
I = 120 * m^3 * x * (E - 50)
dot(m) = 0.1 * (E + 40) / (1 - exp(-(E + 40) / 10)) * (1 - m) - 4 * exp(-(E + 65) / 18) * m
dot(x) = 0.07 * exp(-(E + 65) / 20) * (1 - x) - x / (1 + exp(-(E + 35) / 10))

[potassium]
use membrane.E as E
pi = 6
g = pi^2
I = g * (x^2)^2 * (E + 77)
dot(x) = 0.01 * (E + 55) / (1 - exp(-(E + 55) / 10)) * (1 - x) - 0.125 * exp(-(E + 65) / 80) * x
"""


def test_an_imported_cell_has_its_action_potential_and_gives_up_its_stimulus():
    cell = myokit.parse_model(AXON)
    myokit.formats.exporter("cellml").model("axon.cellml", cell)
    model = dapple.from_cellml("axon.cellml")
    assert model == yaml.safe_load(subprocess.check_output([sys.executable, "-m", "dapple.cellml", "axon.cellml"]))

    times = np.arange(1.0, 8)
    rates = lambda t, state: cell.evaluate_derivatives(list(state), {"time": t})  # noqa: E731
    expected = solve_ivp(rates, (0, 7), cell.initial_values(True), t_eval=times, max_step=0.2, rtol=1e-7).y[0]
    model["definitions"]["stimulus"] = f"({model['definitions']['stimulus']})*(x < 1)"
    model |= {"domain": {"size": 2, "points": 2}, "time": {"end": 7, "tolerance": 1e-6}, "output": {"every": 1}}
    voltage = dapple.run(model)["V"].sel(time=times)
    assert expected.max() > 20
    assert voltage[:, 0].values == pytest.approx(expected, abs=0.05)
    assert voltage[:, 1].values == pytest.approx(-65, abs=0.2)


def test_another_kind_of_file_is_refused(tmp_path):
    (tmp_path / "page.cellml").write_text("<html></html>")
    with pytest.raises(dapple.InputError, match="page.cellml"):
        dapple.from_cellml("page.cellml")
