# A morphogen m, held at 1 on one edge of a tissue, spreads and decays. Cells switch on a gene g in a band of its
# levels.
# After Wolpert, J. Theor. Biol. 25, 1 (1969).
#
#   dapple run configs/morphogen-gradient.yaml
#
# m settles into an exponential profile, bent by a patch where it decays faster, and g marks a stripe across it.
parameters: {D: 1, decay: 0.01}
definitions:
  patch: exp(-hypot(x - 14, y - 20)^2/20)
species:
  m:
    rate: D*lap(m) - decay*(1 + 10*patch)*m
    fixed: {x: [1, no-flux]}
  g:
    rate: (exp(-((m - 0.25)/0.06)^2) - g)/10
domain:
  size: [50, 40]
  points: [100, 80]
  boundary: no-flux
time: {end: 400}
