"""Learns an unknown reaction term from three noisy images, as a small PyTorch network inside the equation."""

import sys

import matplotlib.pyplot as plt
import numpy as np
import torch

import dapple

is_small = "--small" in sys.argv
points, units, noise, times = 32 if is_small else 64, 6, 0.02, [0.5, 1, 2]
model = {
    "species": {"u": {"initial": "0.5 + 0.3*cos(pi*x/10)*cos(pi*y/5) + 0.2*sin(pi*x/5)"}},
    "domain": {"size": [20, 20], "points": [points, points]},
    "time": {"dt": 0.1, "tolerance": "none"},
}
truth = dapple.Simulation(model, {"species.u.rate": "0.2*lap(u) + 3*u*(1 - u)*(u - 0.35)"})
frames = []
for time in times:
    truth.advance_to(time)
    frames.append(truth["u"])
torch.manual_seed(1)
images = torch.tensor(np.array(frames)) + noise * torch.randn(len(times), points, points)

# The equation spells out the same network, of 4u - 2, and takes its weights as parameters.
network = torch.nn.Sequential(torch.nn.Linear(1, units), torch.nn.Tanh(), torch.nn.Linear(units, 1, bias=False))
network.double()
torch.nn.init.zeros_(network[2].weight)
equation = {
    "indices": {"j": units},
    "parameters": {name: [0.1] * units for name in "abw"},
    "species.u.rate": "0.2*lap(u) + sum(j, w[j]*tanh(a[j]*(4*u - 2) + b[j]))",
}
solve = dapple.torch.solver(model, times, ["a", "b", "w"], set=equation)
optimiser = torch.optim.LBFGS(network.parameters(), max_iter=40 if is_small else 80, line_search_fn="strong_wolfe")
losses = []


def closure() -> torch.Tensor:
    optimiser.zero_grad()
    fields = solve(a=network[0].weight[:, 0], b=network[0].bias, w=network[2].weight[0])
    loss = torch.mean((fields["u"] - images) ** 2) / noise**2
    loss.log().backward()
    losses.append(loss.item())
    return loss.log()


optimiser.step(closure)
u = np.linspace(0.05, 0.95, 46)
exact, learnt = 3 * u * (1 - u) * (u - 0.35), network(torch.tensor(4 * u - 2)[:, None]).detach().numpy()[:, 0]
print(f"the reaction spans {np.ptp(exact):.3f}, and is learnt to {np.abs(learnt - exact).max():.3f}")

figure, (left, right) = plt.subplots(1, 2, figsize=(8, 3.2), layout="constrained")
left.semilogy(np.minimum.accumulate(losses))
left.set(xlabel="runs", ylabel="mean square residual / noise²")
right.plot(u, exact, label="true")
right.plot(u, learnt, ".", label="learnt")
right.set(xlabel="u", ylabel="reaction")
right.legend()
figure.savefig("learnt_reaction.png")
