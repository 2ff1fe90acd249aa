# Cahn-Hilliard in a T: spinodal decomposition of an alloy, posed as benchmark 1c of NIST's PFHub.
# After Cahn and Hilliard, J. Chem. Phys. 28, 258 (1958).
#
#   dapple run configs/cahn-hilliard-t-shape.yaml
#
# The phases meet the walls at right angles. Mass is constant, and the energy is near 29.4 at t = 10.
parameters: {M: 5, kappa: 2, rho: 5}
definitions:
  f: rho*(c - 0.3)^2*(0.7 - c)^2
  ripple: cos(0.105*x)*cos(0.11*y) + (cos(0.13*x)*cos(0.087*y))^2 + cos(0.025*x - 0.15*y)*cos(0.07*x - 0.02*y)
species:
  c:
    rate: M*lap(diff(f, c) - kappa*lap(c))
    initial: 0.5 + 0.01*ripple
domain:
  size: [100, 120]
  origin: [-40, 0]
  points: [100, 120]
  boundary: no-flux
  shape: y > 100 or abs(x - 10) < 10
time: {end: 100}
diagnostics:
  values:
    energy: integral(f + kappa/2*dot(grad(c), grad(c)))
    mass: integral(c)
