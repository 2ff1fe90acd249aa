# A sheet of neurons that excite their near neighbours and inhibit those further off.
# After Amari, Biol. Cybern. 27, 77 (1977).
#
#   dapple run configs/neural-field.yaml
#
# Noise grows into a labyrinth of active stripes, like those of visual hallucinations.
parameters: {gain: 6}
definitions:
  coupling: (exp(-(x^2 + y^2)/2) - exp(-(x^2 + y^2)/8)/4)/pi
  firing: 1/(1 + exp(-gain*u))
species:
  u:
    rate: -u + convolve(coupling, firing)
    initial: 0.01*randn()
domain:
  size: [100, 100]
  points: [256, 256]
time: {end: 150}
precision: single
