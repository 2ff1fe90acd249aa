"""Fits the diffusivity and the growth rate of a spreading colony to noisy images, with SciPy."""

import sys

import matplotlib.pyplot as plt
import numpy as np
import numpy.typing as npt
from scipy.optimize import least_squares

import dapple

points = 32 if "--small" in sys.argv else 128
times, noise, truth = [2, 4, 6], 0.05, [0.8, 1.2]
simulation = dapple.Simulation(
    {
        "parameters": {"D": 1, "r": 1},
        "species": {"n": {"rate": "D*lap(n) + r*n*(1 - n)", "initial": "exp(-(x^2 + y^2)/8)/2"}},
        "domain": {"size": [40, 40], "origin": [-20, -20], "points": [points, points], "boundary": "no-flux"},
        "time": {"dt": 0.05},
    }
)
start = simulation.snapshot()


def images(values: npt.ArrayLike) -> npt.NDArray[np.float64]:
    simulation.parameters["D"], simulation.parameters["r"] = np.asarray(values)
    simulation.restore(start)
    taken = []
    for time in times:
        simulation.advance_to(time)
        taken.append(simulation["n"])
    return np.array(taken)


measured = images(truth) + np.random.default_rng(1).normal(0, noise, (len(times), *simulation.shape))
fit = least_squares(lambda values: (images(values) - measured).ravel() / noise, [2, 0.5], bounds=(0.01, 10))
errors = np.sqrt(np.diag(np.linalg.inv(fit.jac.T @ fit.jac)))
result = f"D = {fit.x[0]:.3f} ± {errors[0]:.3f}, r = {fit.x[1]:.3f} ± {errors[1]:.3f}"
print(result)

figure, (left, right) = plt.subplots(1, 2, figsize=(8, 3.4), layout="constrained")
left.imshow(measured[-1], origin="lower", extent=(-20, 20, -20, 20))
left.set(title=f"measured, t = {times[-1]}", xlabel="x", ylabel="y")
for time, seen, fitted in zip(times, measured, images(fit.x), strict=True):
    (curve,) = right.plot(simulation.coordinates["x"], fitted[points // 2], label=f"t = {time}")
    right.plot(simulation.coordinates["x"], seen[points // 2], ".", markersize=3, color=curve.get_color())
right.set(title=result, xlabel="x", ylabel="n")
right.legend()
figure.savefig("fit.png")
