# Turing spots in a dish: Schnakenberg's model on a closed disc.
# After Schnakenberg, J. Theor. Biol. 81, 389 (1979).
#
#   dapple run configs/turing-disc.yaml
#
# Noise grows into spots, which line the rim and fill it in rings. Look at u.
parameters: {a: 0.1, b: 0.9, d: 20}
species:
  u:
    rate: lap(u) + a - u + u^2*v
    initial: a + b + 0.01*randn()
  v:
    rate: d*lap(v) + b - u^2*v
    initial: b/(a + b)^2
domain:
  size: [84, 84]
  origin: [-42, -42]
  points: [168, 168]
  shape: hypot(x, y) < 40
time: {dt: 0.05, end: 200}
precision: single
