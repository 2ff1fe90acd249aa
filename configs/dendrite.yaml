# A dendrite: a crystal phi grows into an undercooled melt, whose temperature U its latent heat raises. This is
# benchmark 3 of NIST's PFHub, in a smaller box and for a shorter time.
# After Karma and Rappel, Phys. Rev. E 57, 4323 (1998).
#
#   dapple run configs/dendrite.yaml
#
# A quarter of a round seed sends an arm along each wall. The heat U - phi/2 is constant. Look at phi.
parameters: {epsilon: 0.05, D: 10, undercooling: 0.3, lambda: D/0.6267}
definitions:
  a: 1 + epsilon*cos(4*atan2(ddy(phi), ddx(phi)))
  F: a^2/2*abs(grad(phi))^2 - phi^2/2 + phi^4/4 + lambda*U*phi*(1 - 2/3*phi^2 + phi^4/5)
species:
  phi:
    rate: -vardiff(F, phi)/a^2
    initial: -tanh((hypot(x, y) - 8)/sqrt(2))
  U:
    rate: D*lap(U) + ddt(phi)/2
    initial: -undercooling
domain:
  size: [128, 128]
  points: [160, 160]
  boundary: no-flux
time: {end: 300}
diagnostics:
  values:
    solid: mean(1 + phi)/2
    energy: integral(F)
    heat: mean(U - phi/2)
