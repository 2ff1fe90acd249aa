# An elastic precipitate: a particle eta is too large for its lattice, and displaces a cubic crystal by u. This is
# benchmark 4 of NIST's PFHub, in attojoules and nanometres, with its larger particle in a small periodic box.
# After Jokisaari, Voorhees, Guyer, Warren and Heinonen, Comput. Mater. Sci. 149, 336 (2018).
#
#   dapple run configs/elastic-precipitate.yaml
#
# The disc turns into a rounded square, whose sides face the crystal's soft directions. Look at eta.
indices: {j: 9}
parameters:
  kappa: 0.29
  w: 0.1
  M: 5
  misfit: 0.005
  C11: 250
  C12: 150
  C44: 100
  stiffer: 0  # 0.1 in the variants c, d, g and h
  radius: 75
  matrix: 0.005  # eta outside, so that the particle does not dissolve
  a: [8.072789087, -81.24549382, 408.0297321, -1244.129167, 2444.046270, -3120.635139, 2506.663551, -1151.003178,
      230.2006355]
definitions:
  h: eta^3*(6*eta^2 - 15*eta + 10)
  e: (grad(u) + transpose(grad(u)))/2 - misfit*h*identity()
  elastic: (1 + stiffer*h)*(C11/2*(e[1, 1]^2 + e[2, 2]^2) + C12*e[1, 1]*e[2, 2] + 2*C44*e[1, 2]^2)
  F: w*sum(j, a[j]*eta^(j + 1)) + kappa/2*abs(grad(eta))^2 + elastic
species:
  eta:
    rate: M*lap(vardiff(F, eta))
    initial: matrix + (1 - matrix)*(1 - tanh((hypot(x, y) - radius)/1.7))/2
  u:
    kind: vector
    solve: vardiff(F, u) = 0
domain:
  size: [256, 256]
  origin: [-128, -128]
  points: [256, 256]
time: {end: 50000}
diagnostics:
  values:
    energy: integral(F)
    elastic_energy: integral(elastic)
    area: integral(h)
