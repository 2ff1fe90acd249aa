# Turing spots on a mesh: Schnakenberg's model on the tube around a trefoil knot, which knot.ply holds.
# After Schnakenberg, J. Theor. Biol. 81, 389 (1979).
#
#   dapple run configs/turing-knot.yaml
#
# Noise grows into spots, about 10 apart along the surface. Look at u.
inputs:
  knot: {file: knot.ply}
parameters: {a: 0.1, b: 0.9, d: 20}
species:
  u:
    surface: shape
    rate: lap(u) + a - u + u^2*v
    initial: a + b + 0.01*randn()
  v:
    surface: shape
    rate: d*lap(v) + b - u^2*v
    initial: b/(a + b)^2
domain:
  size: [88, 84, 42]
  origin: [-44, -48, -21]
  points: [88, 84, 42]
  shape: knot < 0
time: {end: 100}
precision: single
