"""Cahn-Hilliard coarsening: the area for each length of interface grows as the cube root of time."""

import sys

import matplotlib.pyplot as plt
import numpy as np

import dapple

points, end = (128, 1000) if "--small" in sys.argv else (1024, 10_000)
model = {
    "definitions": {"energy": "(1 - c^2)^2/4 + dot(grad(c), grad(c))/2", "tension": "2*sqrt(2)/3"},
    "species": {"c": {"rate": "lap(c^3 - c - lap(c))", "initial": "0.1*randn()"}},
    "domain": {"size": [points, points], "points": [points, points]},
    "time": {"end": end, "tolerance": 1e-3},
    "diagnostics": {"per_decade": 10, "values": {"length": "tension/mean(energy)"}},
}
data = dapple.run(model, "runs/coarsening")
rows = dapple.diagnostics("runs/coarsening").query("time >= 10")
late = rows.query(f"time >= {end / 10}")
print(f"the exponent over the last decade is {np.polyfit(np.log(late['time']), np.log(late['length']), 1)[0]:.3f}")

figure, (left, right) = plt.subplots(1, 2, figsize=(8, 3.4), layout="constrained")
data["c"].isel(time=-1).plot.imshow(ax=left)
left.set(aspect="equal")
right.loglog(rows["time"], rows["length"], "o", markersize=3, label="Dapple")
right.loglog(rows["time"], late["length"].iloc[-1] * (rows["time"] / end) ** (1 / 3), label="$t^{1/3}$")
right.set(xlabel="t", ylabel="domain size")
right.legend()
figure.savefig("coarsening.png")
