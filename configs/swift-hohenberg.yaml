# Swift-Hohenberg: convection rolls just above their threshold.
# After Swift and Hohenberg, Phys. Rev. A 15, 319 (1977).
#
#   dapple run configs/swift-hohenberg.yaml
#
# Noise grows into patches of stripes of wavelength 2 pi, whose defects slowly heal.
parameters: {r: 0.3}
species:
  u:
    rate: r*u - (u + 2*lap(u) + lap(lap(u))) - u^3
    initial: 0.1*randn()
domain:
  size: [40*pi, 40*pi]
  points: [192, 192]
time: {end: 500}
precision: single
