# An epidemic among children, adults and the old, who meet by a matrix of contacts, on the land of island.png.
# After Anderson and May, Infectious Diseases of Humans (1991), with the infected roaming by diffusion.
#
#   dapple run configs/epidemic-ages.yaml
#
# A wave of infection crosses the island. It reaches nearly all children, and half of the old.
# Look at infected.
indices: {a: 3, b: 3}
inputs:
  land: {file: island.png}
parameters:
  contact: [[5, 1, 0.3], [1, 1.5, 0.4], [0.3, 0.4, 0.8]]
  share: [0.25, 0.55, 0.2]
  roaming: [0.5, 2, 0.2]
  gamma: 0.5
definitions:
  force[a]: sum(b, contact[a, b]*I[b])
  infected: sum(a, I[a])
species:
  S[a]:
    initial: share[a]
  I[a]:
    rate: roaming[a]*lap(I[a])
    initial: 0.01*(a == 2)*exp(-hypot(x - 30, y - 55)^2/9)
  R[a]: {}
reactions:
  S[a] -> I[a]: force[a]
  I[a] -> R[a]: gamma
domain:
  size: [150, 100]
  points: [225, 150]
  boundary: no-flux
  shape: land > 0.5
time: {end: 45}
output:
  fields: [infected, R]
diagnostics:
  values:
    attacked[a]: mean(R[a])/share[a]
