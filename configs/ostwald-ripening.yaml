# Ostwald ripening: particles of four variants eta, rich in a solute c, posed as benchmark 2a of NIST's PFHub.
# After Jokisaari, Voorhees, Guyer, Warren and Heinonen, Comput. Mater. Sci. 126, 139 (2017).
#
#   dapple run configs/ostwald-ripening.yaml
#
# Particles form, and the large ones grow at the cost of the small. Mass is constant, and the energy falls. Look at c.
indices: {i: 4, j: 4}
parameters: {M: 5, L: 5, kappa: 3, w: 1, alpha: 5}
definitions:
  h: sum(i, eta[i]^3*(6*eta[i]^2 - 15*eta[i] + 10))
  g: sum(i, eta[i]^2*(1 - eta[i])^2 + alpha*sum(j, (j != i)*eta[i]^2*eta[j]^2))
  f: 2*(c - 0.3)^2*(1 - h) + 2*(0.7 - c)^2*h + w*g
  F: f + kappa/2*(abs(grad(c))^2 + sum(i, abs(grad(eta[i]))^2))
  ripple: cos(0.105*x)*cos(0.11*y) + (cos(0.13*x)*cos(0.087*y))^2 + cos(0.025*x - 0.15*y)*cos(0.07*x - 0.02*y)
  seeds[i]: >-
    cos(0.01*i*x - 4)*cos((0.007 + 0.01*i)*y) + cos((0.11 + 0.01*i)*x)*cos((0.11 + 0.01*i)*y)
    + 1.5*(cos((0.046 + 0.001*i)*x + (0.0405 + 0.001*i)*y)*cos((0.031 + 0.001*i)*x - (0.004 + 0.001*i)*y))^2
species:
  c:
    rate: M*lap(vardiff(F, c))
    initial: 0.5 + 0.05*ripple
  eta[i]:
    rate: -L*vardiff(F, eta[i])
    initial: 0.1*seeds[i]^2
domain:
  size: [200, 200]
  points: [192, 192]
time: {dt: 0.008, end: 30}
precision: single
diagnostics:
  values:
    energy: integral(F)
    mass: integral(c)
