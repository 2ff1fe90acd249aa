# Crampin's growing domain: Schnakenberg's pattern on a line that grows exponentially, in coordinates that grow with it.
# After Crampin, Gaffney and Maini, Bull. Math. Biol. 61, 1093 (1999).
#
#   dapple run configs/crampin.yaml
#
# Each peak splits in two whenever the length has doubled, which is every ln 2 / rate = 693. Look at u.
parameters: {a: 0.1, b: 0.9, d: 40, rate: 0.001}
definitions:
  length: 10*exp(rate*t)
species:
  u:
    rate: lap(u)/length^2 + a - u + u^2*v - rate*u
    initial: 1 + 0.1*cos(pi*x)
  v:
    rate: d*lap(v)/length^2 + b - u^2*v - rate*v
    initial: 0.9
domain: {size: 1, points: 512, boundary: no-flux}
time: {dt: 0.02, end: 3800}
output: {every: 10}
diagnostics:
  values:
    # How often u crosses its mean, by the area that the crossings sweep.
    crossings: integral(abs(ddx(u))*exp(-4*(u - mean(u))^2))*2/sqrt(pi)
