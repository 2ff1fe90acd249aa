# Schnakenberg: the simplest activator and substrate that make Turing patterns, in a closed dish.
# After Schnakenberg, J. Theor. Biol. 81, 389 (1979).
#
#   dapple run configs/schnakenberg.yaml
#
# Noise grows into a lattice of spots, about 10 apart. Look at u.
parameters: {a: 0.1, b: 0.9, d: 20}
species:
  u:
    rate: lap(u) + a - u + u^2*v
    initial: a + b + 0.01*randn()
  v:
    rate: d*lap(v) + b - u^2*v
    initial: b/(a + b)^2
domain:
  size: [100, 100]
  points: [192, 192]
  boundary: no-flux
time: {end: 200}
precision: single
