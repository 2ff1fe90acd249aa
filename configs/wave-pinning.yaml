# Cell polarity by wave pinning: a GTPase is active on the membrane, as a, and recruits more of itself from the cytosol, b.
# After Mori, Jilkine and Edelstein-Keshet, Biophys. J. 94, 3684 (2008), here in a round cell, in micrometres and seconds.
#
#   dapple run configs/wave-pinning.yaml
#
# A wave of activity leaves the stimulated side, and stalls as it drains the cytosol. The total is constant. Look at a.
parameters: {radius: 5, basal: 0.067}
definitions:
  activation: radius/2*b*(basal + a^2/(1 + a^2)) - a
species:
  a:
    surface: shape
    rate: 0.1*lap(a) + activation
    initial: 0.2683 + 2*(x > 0.95*radius)
  b:
    rate: 10*lap(b)
    initial: 4/radius
    influx: {shape: -activation}
domain:
  size: [11, 11]
  origin: [-5.5, -5.5]
  points: [64, 64]
  shape: hypot(x, y) < radius
time: {end: 200}
diagnostics:
  values:
    active_share: mean(a > 0.8)
    total: integral(a) + integral(b)
