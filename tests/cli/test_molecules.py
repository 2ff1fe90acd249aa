"""Noise that vanishes with its species, against closed forms and Gillespie's method. Each cell is one sample."""

import json

import numpy as np
import pytest

CELLS = 20_000


def final_state(work, model, end, dt=0.01, extra=""):
    domain = f"domain: {{size: {CELLS}, points: {CELLS}}}\ntime: {{dt: {dt}, end: {end}}}\noutput: {{every: never}}\n"
    work.write(model + domain + extra)
    work.run("--fresh")
    return work.state()


def standard_error(samples):
    return np.std(samples) / np.sqrt(np.size(samples))


def assert_mean(samples, expected, bias=0.0):
    assert np.mean(samples) == pytest.approx(expected, abs=4 * standard_error(samples) + bias * abs(expected))


@pytest.mark.parametrize("precision", ["single", "double"])
def test_a_branching_population_dies_out_as_feller_found(work, precision):
    growth, variance, start, end = 0.6, 1.4, 1.0, 3.0
    model = f"species:\n  u: {{rate: {growth}*u, noise: sqrt(u + 0.4*u), initial: {start}}}\n"
    u = final_state(work, model, end, extra=f"precision: {precision}")["u"].astype(float)
    gain = np.exp(growth * end)
    assert u.min() == 0
    assert_mean(u == 0, np.exp(-2 * growth * start / (variance * (1 - 1 / gain))), bias=0.01)
    assert_mean(u, start * gain)
    assert_mean((u - start * gain) ** 2, start * variance * gain * (gain - 1) / growth, bias=0.01)


def test_an_allele_drifts_between_loss_and_fixation(work):
    p = final_state(work, "parameters: {N: 2}\nspecies:\n  p: {rate: 0, noise: sqrt(p*(N - p)), initial: 0.6}\n", 8)[
        "p"
    ]
    assert (p.min(), p.max()) == (0, 2)
    assert_mean(p == 2, 0.3)


@pytest.mark.parametrize("count", [1, 50])
def test_a_chain_of_decays_has_the_moments_of_poisson(work, count):
    model = f"species: {{A: {{}}, B: {{}}}}\nreactions: {{B ->: 2, A -> B: 1, -> A: {count}/4}}\nmolecules: 4\n"
    state = final_state(work, model, 7)
    for name, mean in (("A", count), ("B", count / 2)):
        molecules = 4 * state[name]
        assert molecules.min() >= 0
        assert_mean(molecules, mean)
        assert_mean((molecules - mean) ** 2, mean, bias=0.02)


def gillespie_dimers(monomers, end, samples):
    """2 M -> D at 0.005 M^2, and back at D."""
    random = np.random.default_rng(7)
    dimers, times = np.zeros(samples), np.zeros(samples)
    while (times < end).any():
        forward = 0.005 * (monomers - 2 * dimers) ** 2
        times += random.exponential(1 / (forward + dimers))
        dimers += (times < end) * np.where(random.uniform(size=samples) * (forward + dimers) < forward, 1, -1)
    return dimers


def test_dimers_keep_their_total_and_agree_with_gillespie(work):
    model = "species: {M: {initial: 200}, D: {}}\nreactions: {2 M <-> D: [0.005, 1]}\nmolecules: 1\n"
    state, exact = final_state(work, model, 0.5, dt=0.002), gillespie_dimers(200, 0.5, 200_000)
    assert state["M"] + 2 * state["D"] == pytest.approx(200, abs=1e-10)
    assert_mean(state["D"], exact.mean(), bias=0.001)
    assert_mean((state["D"] - state["D"].mean()) ** 2, exact.var(), bias=0.01)


def test_cells_round_an_axis_fluctuate_by_their_volumes(work):
    work.write(
        "species: {A: {initial: 50}, B: {initial: 50}}\nreactions: {A <-> B: [1, 1]}\nmolecules: 1\n"
        "domain: {size: [8, 2000], points: [8, 2000], symmetry: cylindrical, shape: x < 6}\n"
        "time: {dt: 0.01, end: 3}\noutput: {every: never}\n"
    )
    work.run()
    volumes = 2 * np.pi * (np.arange(6) + 0.5)
    assert_mean((work.state()["A"][:, :6] - 50) ** 2 * volumes, 25, bias=0.02)


@pytest.mark.parametrize(
    "model",
    [
        "  S: {rate: -S*I/100, initial: 100}\n"
        "  I: {rate: lap(I) + S*I/100 - 0.4*I, noise: sqrt(S*I/100 + 0.4*I), initial: 20*(x < 3)}\n",
        "  S: {initial: 100}\n  I: {rate: lap(I), initial: 20*(x < 3)}\n"
        "reactions: {S + I -> 2 I: 0.01, I ->: 0.4}\nmolecules: 1\n",
    ],
)
def test_an_epidemic_stays_behind_its_front_whatever_stops_or_divides_it(work, model):
    work.write(f"species:\n{model}domain: {{size: 200, points: 200, boundary: no-flux}}\ntime: {{dt: 0.01, end: 8}}\n")
    assert "fluctuates" in json.loads(work.dapple("check", "model.yaml", "--json").stdout)["method_reason"]
    work.run()
    infected = work.state()["I"]
    assert infected[:30].sum() > 50
    assert infected.min() == 0
    assert not infected[30:].any()
    work.run("--fresh", "--max-steps", "333", code=None)
    work.dapple("resume", work.directory, *work.contexts(2))
    assert np.array_equal(work.state()["I"], infected)
