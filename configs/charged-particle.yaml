# A battery's particle: lithium enters a sphere through its surface, in metres, seconds and moles.
# After the single-particle model of Atlung, West and Jacobsen, J. Electrochem. Soc. 126, 1311 (1979).
#
#   dapple run configs/charged-particle.yaml
#
# The mean rises steadily while it charges, with the surface ahead by flux*R/(5*D), and evens out at rest. Look at c.
parameters: {D: 1e-14, R: 8e-6, flux: 1.5e-5}
species:
  c:
    rate: D*lap(c)
    initial: 25000
    influx: {x: [no-flux, flux*(t < 1800)]}
domain: {size: R, points: 64, symmetry: spherical}
time: {end: 3600}
output: {every: 20}
diagnostics:
  values:
    level: mean(c)
    surface: at(c, R)
