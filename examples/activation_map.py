"""The activation map of Niederer's slab of heart muscle: when the voltage first passes 0 mV at each point."""

import sys

import matplotlib.pyplot as plt

import dapple

small = "--small" in sys.argv
model = dapple.new("niederer")
model["definitions"]["activation"] = "first_time(V > 0)"
model["output"] = {"fields": ["activation"], "at": []}
model["time"]["stop_when"] = "maximum(activation) > 0"  # NaN until the wave has been everywhere
model["diagnostics"] = {"every": 1}
if small:
    model["domain"] |= {"size": [4, 2, 1.6], "points": [20, 10, 8]}
    model["time"]["dt"] = 0.05

activation = dapple.run(model, "runs/activation-map")["activation"].isel(time=-1)
print(f"the far corner activates at {float(activation[-1, -1, -1]):.2f} ms")

figure, axes = plt.subplots(figsize=(8, 3.4), layout="constrained")
top = activation.isel(z=-1)
top.plot.contourf(ax=axes, levels=20, cbar_kwargs={"label": "activation time, ms", "location": "bottom", "aspect": 50})
top.plot.contour(ax=axes, levels=20, colors="white", linewidths=0.4)
axes.set(aspect="equal", xlabel="along the fibres, mm", ylabel="across, mm", title="")
figure.savefig("activation_map.png")
