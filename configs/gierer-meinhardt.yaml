# Gierer-Meinhardt: a local activator a makes its own far-reaching inhibitor h. Saturation widens spots into
# stripes.
# After Gierer and Meinhardt, Kybernetik 12, 30 (1972).
#
#   dapple run configs/gierer-meinhardt.yaml
#
# Spots at the left and right edges, where there is no saturation, and stripes in the middle. Look at a.
parameters: {D: 50, mu: 2, base: 0.01}
definitions:
  saturation: 0.06*sin(pi*x/200)^2
species:
  a:
    rate: lap(a) + a^2/(h*(1 + saturation*a^2)) - a + base
    initial: 2 + 0.1*randn()
  h:
    rate: D*lap(h) + a^2 - mu*h
    initial: 2
domain:
  size: [200, 100]
  points: [384, 192]
time: {end: 300}
precision: single
