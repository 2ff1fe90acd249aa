# Keller-Segel: cells u climb the gradient of a signal c that they secrete, and multiply up to a limit.
# After Keller and Segel, J. Theor. Biol. 26, 399 (1970), with growth as in Painter and Hillen, Physica D 240, 363
# (2011).
#
#   dapple run configs/keller-segel.yaml
#
# Cells gather into aggregates, which keep merging and emerging. Look at u.
parameters: {chi: 5, growth: 1}
species:
  u:
    rate: div(grad(u) - chi*u*grad(c)) + growth*u*(1 - u)
    initial: 1
  c:
    rate: lap(c) + u - c
    initial: 1 + 0.01*randn()
domain:
  size: [50, 50]
  points: [192, 192]
  boundary: no-flux
time: {end: 80}
precision: single
