"""The flowers of Barkley's meandering spiral: inward petals at a = 0.59, outward at 0.67, and a circle at 0.8."""

import sys

import matplotlib.pyplot as plt

import dapple

side, points, settled, end = (30, 96, 15, 25) if "--small" in sys.argv else (60, 256, 40, 145)
model = {
    "parameters": {"a": 0.67, "b": 0.05, "eps": 0.02},
    "species": {
        "u": {"rate": "lap(u) + u*(1 - u)*(u - (v + b)/a)/eps", "initial": "(1 + tanh(2*y))/2"},
        "v": {"rate": "0.01*lap(v) + u - v", "initial": "a/4*(1 - tanh(2*x))"},
    },
    "domain": {"size": [side, side], "origin": [-side / 2] * 2, "points": [points] * 2, "boundary": "no-flux"},
    "time": {"dt": 0.01, "end": end},
    "diagnostics": {"every": 0.05, "tips": ["u - 0.5", "v - (a/2 - b)"]},
}
dapple.sweep(model, {"parameters.a": [0.59, 0.67, 0.8]}, "runs/meander")
tips = dapple.tips("runs/meander").query(f"time > {settled}")

figure, panels = plt.subplots(1, 3, figsize=(9, 3.2), layout="constrained")
for axes, (a, path) in zip(panels, tips.groupby("parameters.a"), strict=True):
    axes.plot(path["x"], path["y"], linewidth=0.7)
    axes.set(title=f"a = {a}", xlabel="x", ylabel="y", aspect="equal", adjustable="datalim")
    distance = ((path["x"] - path["x"].mean()) ** 2 + (path["y"] - path["y"].mean()) ** 2) ** 0.5
    print(f"a = {a}: the distance from the centre varies by {distance.std() / distance.mean():.3f}")
figure.savefig("meander.png")
