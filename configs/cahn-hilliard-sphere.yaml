# Cahn-Hilliard on a sphere: spinodal decomposition of an alloy, posed as benchmark 1d of NIST's PFHub.
# After Cahn and Hilliard, J. Chem. Phys. 28, 258 (1958).
#
#   dapple run configs/cahn-hilliard-sphere.yaml
#
# The alloy separates into c = 0.3 and 0.7, and coarsens. Mass is constant, and the energy falls. Look at c.
parameters: {M: 5, kappa: 2, rho: 5}
definitions:
  f: rho*(c - 0.3)^2*(0.7 - c)^2
  theta: atan2(hypot(x, y), z)
  phi: atan2(y, x)
  ripple: >-
    cos(8*theta)*cos(15*phi) + (cos(12*theta)*cos(10*phi))^2 + cos(2.5*theta - 1.5*phi)*cos(7*theta - 2*phi)
species:
  c:
    surface: shape
    rate: M*lap(diff(f, c) - kappa*lap(c))
    initial: 0.5 + 0.05*ripple
domain:
  size: [208, 208, 208]
  origin: [-104, -104, -104]
  points: [128, 128, 128]
  shape: hypot(x, y, z) < 100
time: {end: 100}
diagnostics:
  values:
    energy: integral(f + kappa/2*dot(grad(c), grad(c)))
    mass: integral(c)
