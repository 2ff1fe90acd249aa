# Lengyel-Epstein: iodide u and chlorite v in the CIMA reaction, where starch slows the activator by a factor
# sigma.
# After Lengyel and Epstein, Science 251, 650 (1991).
#
#   dapple run configs/lengyel-epstein.yaml
#
# Noise grows into Turing spots, which merge into stripes. Look at u.
parameters: {a: 12, b: 0.3, d: 1, sigma: 50}
definitions:
  consumed: u*v/(1 + u^2)
species:
  u:
    rate: lap(u) + a - u - 4*consumed
    initial: a/5 + 0.05*randn()
  v:
    rate: sigma*(d*lap(v) + b*(u - consumed))
    initial: 1 + a^2/25
domain:
  size: [80, 80]
  points: [160, 160]
time: {end: 150}
precision: single
