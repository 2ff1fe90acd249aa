"""Recovers a map of diffusivity, pixel by pixel, from a noisy film of a cell that was bleached in a pattern."""

import sys

import matplotlib.pyplot as plt
import numpy as np
import xarray as xr

import dapple

is_small = "--small" in sys.argv
points, noise, times = 20 if is_small else 48, 0.01, [0.1, 0.2, 0.4, 0.7, 1.1, 1.6, 2.4]
model = {
    "inputs": {"D": np.ones((points, points))},
    "species": {"c": {"rate": "div(D*grad(c))", "initial": "0.6 + 0.2*cos(0.8*x + 0.4*y) + 0.2*cos(0.4*x - 0.9*y)"}},
    "domain": {
        "size": [24, 24],
        "origin": [-12, -12],
        "points": [points, points],
        "boundary": "no-flux",
        "shape": "hypot(x, 1.15*y) < 9.8 + 1.2*cos(3*atan2(y, x))",
    },
    "time": {"dt": 0.1, "tolerance": "none"},
}

# The film: a slow nucleus and a fast patch, seen by a noisy camera.
cell = dapple.Simulation(model)
x, y = np.meshgrid(*cell.coordinates.values())
truth = 1 - 0.7 / (1 + np.exp(2 * (np.hypot(x + 3, y - 1) - 3.5))) + 0.8 * np.exp(-((x - 5) ** 2 + (y + 2) ** 2) / 8)
cell.inputs["D"] = truth
frames = []
for time in times:
    cell.advance_to(time)
    frames.append(cell["c"])
frames += np.random.default_rng(1).normal(0, noise, np.shape(frames))
film = xr.Dataset({"c": (("time", "y", "x"), frames)}, {"time": times, **cell.coordinates})

fit = dapple.fit(model, film, {"inputs.D": (0.05, 5)}, sigma=noise, smoothness=30, iterations=20 if is_small else 200)
found = fit.values["inputs.D"]
truth[np.isnan(found)] = np.nan
error = np.sqrt(np.nanmean((found - truth) ** 2))
print(f"D spans {np.nanmax(truth) - np.nanmin(truth):.3f}, and is recovered to {error:.3f} in the root mean square")

figure, axes = plt.subplots(1, 4, figsize=(12, 2.9), layout="constrained", sharey=True)
panels = {f"film, t = {times[0]}": frames[0], f"film, t = {times[-1]}": frames[-1], "true D": truth, "fitted D": found}
for place, (title, values) in enumerate(panels.items()):
    scale = {"cmap": "gray", "vmin": 0.2, "vmax": 1} if place < 2 else {"cmap": "magma", "vmin": 0.2, "vmax": 1.9}
    picture = axes[place].imshow(values, origin="lower", extent=(-12, 12, -12, 12), **scale)
    axes[place].set(title=title, xlabel="x")
    if place % 2:
        figure.colorbar(picture, label="c" if place < 2 else "D")
axes[0].set(ylabel="y")
figure.savefig("frap_map.png")
