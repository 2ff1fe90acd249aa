# A calcium spark: a channel releases 2 pA for 10 ms into a muscle cell, where a dye, calmodulin and troponin bind the
# ions. The units are micrometres, milliseconds and micromoles per litre.
# After Smith, Keizer, Stern, Lederer and Cheng, Biophys. J. 75, 15 (1998).
#
#   dapple run configs/calcium-spark.yaml
#
# The dye's glow spreads over a micrometre and lingers, while the free calcium collapses as the channel closes.
# Look at glow.
indices: {b: 3}
parameters:
  total: [50, 24, 70]
  k_on: [0.08, 0.1, 0.039]
  k_off: [0.09, 0.038, 0.02]
  D: [0.02, 0, 0]
  rest: 0.1
  resting[b]: total[b]*rest/(rest + k_off[b]/k_on[b])
  release: 10.36
  width: 0.1
definitions:
  glow: CaB[1]/resting[1]
species:
  Ca:
    rate: 0.25*lap(Ca) + release*(t < 10)*exp(-(x/width)^2)/(pi*width^2)^1.5
    initial: rest
  B[b]:
    rate: D[b]*lap(B[b])
    initial: total[b] - resting[b]
  CaB[b]:
    rate: D[b]*lap(CaB[b])
    initial: resting[b]
reactions:
  Ca + B[b] <-> CaB[b]:
    - k_on[b]
    - k_off[b]
  Ca ->: {rate: 0.208*(Ca^4/(Ca^4 + 0.184^4) - rest^4/(rest^4 + 0.184^4))}
domain: {size: 3, points: 120, symmetry: spherical}
time: {end: 40}
output: {every: 0.5, fields: [glow, Ca]}
diagnostics:
  values:
    peak: maximum(glow)
