"""The steady states of the Brusselator on a line, with the unstable branches that no run can show."""

import sys

import matplotlib.pyplot as plt
import numpy as np

import dapple

is_small = "--small" in sys.argv
model = {
    "parameters": {"A": 2, "B": 2},
    "species": {
        "u": {"rate": "lap(u) + A - (B + 1)*u + u^2*v", "initial": "A"},
        "v": {"rate": "10*lap(v) + B*u - u^2*v", "initial": "B/A"},
    },
    "domain": {"size": 10, "points": 24 if is_small else 64, "boundary": "no-flux"},
    "diagnostics": {"values": {"left": "at(u, 0)"}},
}
rows = dapple.branch(
    model, {"parameters.B": (2.5, 2.9 if is_small else 4)}, "runs/turing", branches=2 if is_small else 12
)
# The wave cos(kx) starts to grow at B = (1 + k^2)(1 + A^2/(10 k^2)).
squares = (np.pi * np.arange(1, 8) / 10) ** 2
first = rows[rows["point"] == "branch"]["B"].iloc[0]
print(f"patterns appear at B = {first:.8f}; in theory at {((1 + squares) * (1 + 0.4 / squares)).min():.8f}")

figure, axes = plt.subplots(figsize=(6, 4), layout="constrained")
for _, branch in rows.groupby("branch"):
    is_stable = branch["unstable"] == 0
    axes.plot(branch["B"], branch["left"], "--", color="tab:red", linewidth=1)
    axes.plot(branch["B"], branch["left"].where(is_stable), color="black", linewidth=2)
for (kind, points), marker in zip(rows[rows["point"] != ""].groupby("point"), "os^", strict=False):
    axes.plot(points["B"], points["left"], marker, markerfacecolor="white", markersize=5, label=kind)
axes.plot([], [], color="black", linewidth=2, label="stable")
axes.plot([], [], "--", color="tab:red", linewidth=1, label="unstable")
axes.set(xlabel="B", ylabel="u at x = 0")
axes.legend()
figure.savefig("turing_diagram.png")
