# A spiral anchored at a scar: Barkley's excitable medium around a round hole.
# After Barkley, Physica D 49, 61 (1991).
#
#   dapple run configs/anchored-spiral.yaml
#
# The free end of a broken wave meets the scar, and then runs round it for good. Look at u.
parameters: {a: 0.7, b: 0.05, eps: 0.02}
species:
  u:
    rate: lap(u) + u*(1 - u)*(u - (v + b)/a)/eps
    initial: (1 + tanh(2*y))/2
  v:
    rate: u - v
    initial: a/4*(1 - tanh(2*x))
domain:
  size: [40, 40]
  origin: [-20, -20]
  points: [200, 200]
  boundary: no-flux
  shape: hypot(x, y) > 3
time: {dt: 0.005, end: 30}
precision: single
diagnostics:
  every: 0.1
  values:
    probe: at(u, 10, 0)
