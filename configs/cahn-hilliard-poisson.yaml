# Cahn-Hilliard with Poisson: spinodal decomposition of a charged species c in its own potential phi. The left wall is
# grounded, and the right one has a voltage that varies along it.
# After benchmark 6a of NIST's PFHub.
#
#   dapple run configs/cahn-hilliard-poisson.yaml
#
# The phases separate, and the charge drives the richer one to the two electrodes. Mass is constant. Look at c.
parameters: {M: 5, kappa: 2, rho: 5, k: 0.09, epsilon: 90}
definitions:
  f: rho*(c - 0.3)^2*(0.7 - c)^2
  ripple: cos(0.2*x)*cos(0.11*y) + (cos(0.13*x)*cos(0.087*y))^2 + cos(0.025*x - 0.15*y)*cos(0.07*x - 0.02*y)
species:
  c:
    rate: M*lap(diff(f, c) - kappa*lap(c) + k*phi)
    initial: 0.5 + 0.04*ripple
  phi:
    solve: lap(phi) = -k*c/epsilon
    fixed: {x: [0, sin(y/7)]}
domain:
  size: [100, 100]
  points: [80, 80]
  boundary: no-flux
time: {end: 400}
diagnostics:
  values:
    energy: integral(f + kappa/2*abs(grad(c))^2 + k*c*phi/2)
    mass: integral(c)
