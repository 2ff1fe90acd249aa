# Reactive fingering: an autocatalytic front climbs an upright Hele-Shaw cell, and its product c is lighter than the
# solution above. The flow follows Darcy's law, with the stream function psi.
# After De Wit, Phys. Rev. Lett. 87, 054502 (2001).
#
#   dapple run configs/reactive-fingering.yaml
#
# A flat front would rise at sqrt(Da/2). It breaks into fingers, which merge and rise faster. Look at c.
parameters: {Da: 0.1}
definitions:
  flow: vec(ddy(psi), -ddx(psi))
species:
  c:
    rate: lap(c) - dot(flow, grad(c)) + Da*c^2*(1 - c)
    initial: 1/(1 + exp(sqrt(Da/2)*(y - 40 - 2*cos(pi*x/32) - cos(3*pi*x/128 + 1) - cos(5*pi*x/128 + 2))))
  psi:
    solve: lap(psi) = -ddx(c)
    fixed: {y: [0, 0]}
domain:
  size: [256, 192]
  points: [128, 96]
  boundary: [periodic, no-flux]
time: {end: 250}
diagnostics:
  values:
    height: integral(c)/256
    speed: maximum(abs(flow))
