# Reactive fingering: an autocatalytic front climbs an upright Hele-Shaw cell, and its product c is lighter than the
# solution above. The flow follows Darcy's law, with the stream function psi.
# After De Wit, Phys. Rev. Lett. 87, 054502 (2001).
#
#   dapple run configs/reactive-fingering.yaml
#
# A flat front would rise at sqrt(Da/2). It breaks into fingers, which merge and rise faster. Look at c.
indices: {n: 10}
parameters: {Da: 0.02}
definitions:
  ripple: sum(n, cos(2*pi*n*x/768 + n^2))
  flow: vec(ddy(psi), -ddx(psi))
species:
  c:
    rate: lap(c) - dot(flow, grad(c)) + Da*c^2*(1 - c)
    initial: 1/(1 + exp(sqrt(Da/2)*(y - 200 - ripple)))
  psi:
    solve: lap(psi) = -ddx(c)
    fixed: {y: [0, 0]}
domain:
  size: [768, 768]
  points: [192, 192]
  boundary: [periodic, no-flux]
time: {end: 1200}
diagnostics:
  values:
    height: integral(c)/768
    speed: maximum(abs(flow))
