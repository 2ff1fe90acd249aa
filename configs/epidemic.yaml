# An epidemic among susceptible S, infected I and recovered R, who live more densely in three towns. Only the
# infected roam.
# After Kermack and McKendrick, Proc. R. Soc. A 115, 700 (1927), with diffusion as in Noble, Nature 250, 726
# (1974).
#
#   dapple run configs/epidemic.yaml
#
# A ring of infection leaves the first town, and flares as it reaches the others. The total stays constant. Look
# at I.
parameters: {beta: 1, gamma: 0.4, D: 0.5}
definitions:
  towns: exp(-hypot(x - 20, y - 25)^2/60) + exp(-hypot(x - 62, y - 35)^2/100) + exp(-hypot(x - 45, y - 75)^2/80)
species:
  S:
    initial: 0.8 + 1.5*towns
  I:
    rate: D*lap(I)
    initial: 0.01*exp(-hypot(x - 20, y - 25)^2/4)
    cutoff: 1e-12
  R: {}
reactions:
  S + I -> 2 I: beta
  I -> R: gamma
domain:
  size: [100, 100]
  points: [256, 256]
  boundary: no-flux
time: {end: 50}
diagnostics:
  every: 0.5
  values:
    infected: integral(I)
    total: integral(S + I + R)
