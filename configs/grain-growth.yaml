# Grain growth: one order parameter for each of 24 orientations, which all descend one free energy.
# After Fan and Chen, Acta Mater. 45, 611 (1997).
#
#   dapple run configs/grain-growth.yaml
#
# Grains form from noise. Their boundaries meet at 120 degrees, and the large ones swallow the small. Look at grain.
indices: {i: 24}
parameters: {L: 1, kappa: 2, gamma: 1.5}
definitions:
  S: sum(i, eta[i]^2)
  wells: 1/4 - S/2 + gamma/2*S^2 + (1/4 - gamma/2)*sum(i, eta[i]^4)
  F: wells + kappa/2*sum(i, abs(grad(eta[i]))^2)
  grain: argmax(i, eta[i]^2)
species:
  eta[i]:
    rate: -L*vardiff(F, eta[i])
    initial: 0.001*randn()
domain:
  size: [160, 160]
  points: [128, 128]
time: {dt: 0.1, end: 100}
precision: single
output:
  fields: [grain, S]
diagnostics:
  values:
    energy: integral(F)
