# Aliev-Panfilov: cardiac voltage u and recovery v, in tissue whose fibres run at 30 degrees to the x axis.
# After Aliev and Panfilov, Chaos Solitons Fractals 7, 293 (1996).
#
#   dapple run configs/aliev-panfilov.yaml
#
# A plane wave leaves the left wall. A second stimulus in its tail starts a spiral, drawn out along the fibres.
# Look at u.
parameters: {k: 8, a: 0.15, eps: 0.002, mu1: 0.2, mu2: 0.3, along: 1, across: 0.3, angle: pi/6}
definitions:
  fibre: vec(cos(angle), sin(angle))
  D: across*identity() + (along - across)*outer(fibre, fibre)
species:
  u:
    rate: div(dot(D, grad(u))) - k*u*(u - a)*(u - 1) - u*v
    initial: (1 - tanh(x - 4))/2
  v:
    rate: (eps + mu1*v/(u + mu2))*(-v - k*u*(u - a - 1))
events:
  - at: 70
    set:
      u: max(u, (1 - tanh(x - 50))*(1 - tanh(y - 50))/4)
domain:
  size: [120, 120]
  points: [320, 320]
  boundary: no-flux
time: {dt: 0.05, end: 250}
precision: single
