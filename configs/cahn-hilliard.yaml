# Cahn-Hilliard: spinodal decomposition of an alloy of composition c, between no-flux walls.
# After Cahn and Hilliard, J. Chem. Phys. 28, 258 (1958), posed as benchmark 1b of NIST's PFHub.
#
#   dapple run configs/cahn-hilliard.yaml
#
# The alloy separates into c = 0.3 and 0.7, and coarsens. Mass is constant, and the energy falls from 319.046.
parameters: {M: 5, kappa: 2, rho: 5}
definitions:
  F: rho*(c - 0.3)^2*(0.7 - c)^2 + kappa/2*abs(grad(c))^2
  ripple: cos(0.105*x)*cos(0.11*y) + (cos(0.13*x)*cos(0.087*y))^2 + cos(0.025*x - 0.15*y)*cos(0.07*x - 0.02*y)
species:
  c:
    rate: M*lap(vardiff(F, c))
    initial: 0.5 + 0.01*ripple
domain:
  size: [200, 200]
  points: [128, 128]
  boundary: no-flux
time: {end: 1000}
diagnostics:
  every: 5
  values:
    energy: integral(F)
    mass: integral(c)
