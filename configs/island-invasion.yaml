# An invasion over a map: logistic growth and diffusion on the land of a picture, which is white in island.png.
# After Skellam, Biometrika 38, 196 (1951).
#
#   dapple run configs/island-invasion.yaml
#
# The front spreads from the west, squeezes through the isthmus, and never reaches the islet. Look at n.
inputs:
  land: {file: island.png}
species:
  n:
    rate: lap(n) + n*(1 - n)
    initial: 0.1*(hypot(x - 30, y - 55) < 3)
domain:
  size: [150, 100]
  points: [300, 200]
  boundary: no-flux
  shape: land > 0.5
time: {end: 48}
diagnostics:
  values:
    occupied: mean(n)
