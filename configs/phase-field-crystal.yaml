# The phase-field crystal: a conserved density whose maxima are atoms.
# After Elder, Katakowski, Haataja and Grant, Phys. Rev. Lett. 88, 245701 (2002).
#
#   dapple run configs/phase-field-crystal.yaml
#
# Three seeds grow into hexagonal grains, which meet in boundaries of dislocations.
parameters: {eps: 0.25, density: -0.285}
definitions:
  seeded: hypot(x - 45, y - 50) < 8 or hypot(x - 150, y - 70) < 8 or hypot(x - 90, y - 150) < 8
species:
  n:
    rate: lap((1 - eps)*n + 2*lap(n) + lap(lap(n)) + n^3)
    initial: density + 0.8*seeded*randn()
domain:
  size: [200, 200]
  points: [256, 256]
time: {end: 1500}
precision: single
