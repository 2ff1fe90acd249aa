# The Min oscillation of E. coli: MinD gathers on the membrane, until MinE binds to it and takes it off. The rod turns
# about the y axis. The units are micrometres, seconds and molecules.
# After Huang, Meir and Wingreen, Proc. Natl. Acad. Sci. USA 100, 12724 (2003), here with round poles.
#
#   dapple run configs/min-oscillation.yaml
#
# MinD swings from pole to pole, so on average it is scarcest in the middle, where the cell will divide. Look at d.
parameters: {radius: 0.5, length: 4, volume: pi*radius^2*(length - 2*radius/3)}
species:
  D_ADP: {rate: 2.5*lap(D_ADP)}
  D_ATP: {rate: 2.5*lap(D_ATP), initial: 4000/volume*(1 + y/length)}
  E: {rate: 2.5*lap(E), initial: 1400/volume}
  d: {surface: shape, rate: 0.01*lap(d)}
  de: {surface: shape, rate: 0.01*lap(de)}
reactions:
  D_ADP -> D_ATP: 1
  D_ATP -> d: 0.025 + 0.0015*(d + de)
  d + E -> de: 0.093
  de -> D_ADP + E: 0.7
domain:
  size: [0.6, 4.2]
  origin: [0, -2.1]
  points: [12, 84]
  symmetry: cylindrical
  shape: hypot(x, max(abs(y) - length/2 + radius, 0)) < radius
time: {end: 200}
diagnostics:
  every: 1
  values:
    centre: integral(y*(d + de))/integral(d + de + 1e-9)
    MinD: integral(D_ADP + D_ATP) + integral(d + de)
