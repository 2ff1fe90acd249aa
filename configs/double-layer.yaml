# An electric double layer: the cations p and anions n of a salt screen two blocking electrodes. The potential phi is
# in units of kT/e, and debye is the Debye length over half the gap.
# After Bazant, Thornton and Ajdari, Phys. Rev. E 70, 021506 (2004).
#
#   dapple run configs/double-layer.yaml
#
# The layers charge in a time near debye. They take salt from the middle, which evens out in a time near 1.
# Look at phi.
parameters: {debye: 0.1, voltage: 2}
species:
  p:
    rate: div(grad(p) + p*grad(phi))
    initial: 1
  n:
    rate: div(grad(n) - n*grad(phi))
    initial: 1
  phi:
    solve: 2*debye^2*lap(phi) = n - p
    fixed: {x: [-voltage, voltage]}
domain: {size: 2, origin: -1, points: 400, boundary: no-flux}
time: {end: 1}
output: {every: 0.01}
diagnostics:
  values:
    charge: influx(phi, x_high)
    salt: at(p + n, 0)/2
