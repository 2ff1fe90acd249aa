# The complex Ginzburg-Landau equation: any medium near the onset of oscillation.
# After Aranson and Kramer, Rev. Mod. Phys. 74, 99 (2002).
#
#   dapple run configs/ginzburg-landau.yaml
#
# Defects organise a frozen state of spirals, parted by shock lines. Look at A.
parameters: {b: -0.5, c: 0.8}
species:
  A:
    kind: complex
    rate: A + (1 + 1i*b)*lap(A) - (1 + 1i*c)*abs(A)^2*A
    initial: 0.01*(randn() + 1i*randn())
domain:
  size: [160, 160]
  points: [256, 256]
time: {dt: 0.2, end: 600}
precision: single
