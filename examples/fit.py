"""Fits the diffusivity and the growth rate of a spreading colony to noisy images."""

import sys

import matplotlib.pyplot as plt
import numpy as np
import xarray as xr

import dapple

points = 32 if "--small" in sys.argv else 128
times, noise = [2, 4, 6], 0.05
model = {
    "parameters": {"D": 2, "r": 0.5},
    "species": {"n": {"rate": "D*lap(n) + r*n*(1 - n)", "initial": "exp(-(x^2 + y^2)/8)/2"}},
    "domain": {"size": [40, 40], "origin": [-20, -20], "points": [points, points], "boundary": "no-flux"},
    "time": {"dt": 0.05},
}
simulation = dapple.Simulation(model, {"parameters.D": 0.8, "parameters.r": 1.2})
frames = []
for time in times:
    simulation.advance_to(time)
    frames.append(simulation["n"])
measured = frames + np.random.default_rng(1).normal(0, noise, np.shape(frames))
film = xr.Dataset({"n": (("time", "y", "x"), measured)}, {"time": times, **simulation.coordinates})

fit = dapple.fit(model, film, {"D": (0.01, 10), "r": (0.01, 10)})
result = ", ".join(f"{name} = {fit.values[name]:.3f} ± {fit.errors[name]:.3f}" for name in "Dr")
print(result)

figure, (left, right) = plt.subplots(1, 2, figsize=(8, 3.4), layout="constrained")
left.imshow(measured[-1], origin="lower", extent=(-20, 20, -20, 20))
left.set(title=f"measured, t = {times[-1]}", xlabel="x", ylabel="y")
for time, seen, fitted in zip(times, measured, fit.run["n"].values, strict=True):
    (curve,) = right.plot(simulation.coordinates["x"], fitted[points // 2], label=f"t = {time}")
    right.plot(simulation.coordinates["x"], seen[points // 2], ".", markersize=3, color=curve.get_color())
right.set(title=result, xlabel="x", ylabel="n")
right.legend()
figure.savefig("fit.png")
