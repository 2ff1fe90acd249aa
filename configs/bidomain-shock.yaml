# A bidomain shock: a small cathode draws current from heart muscle whose fibres run along x. V is the membrane's
# voltage above rest and phi the potential outside the cells, in millivolts, millimetres and milliseconds.
# After Sepulveda, Roth and Wikswo, Biophys. J. 55, 987 (1989), with a cubic current through the membrane.
#
#   dapple run configs/bidomain-shock.yaml
#
# The cells' insides are more anisotropic than their outsides. So the depolarised region lies across the fibres, and
# along them a virtual anode flanks it on either side. Look at V.
parameters:
  capacitance: 2  # per volume of tissue
  tau: 6
  threshold: 20
  peak: 100
  current: 40  # per thickness of tissue
  radius: 0.12
definitions:
  inside: [[0.2, 0], [0, 0.02]]
  outside: [[0.2, 0], [0, 0.08]]
  membrane: div(dot(inside, grad(V + phi)))
  electrode: current*sech(hypot(x, y)/radius)^2/(2*pi*log(2)*radius^2)
species:
  V:
    rate: membrane/capacitance - V*(1 - V/threshold)*(1 - V/peak)/tau
  phi:
    solve: membrane + div(dot(outside, grad(phi))) = electrode - mean(electrode)  # the current returns evenly
domain:
  size: [8, 6]
  origin: [-4, -3]
  points: [128, 96]
time: {end: 2}
output:
  ranges: {V: [-2, 2]}
diagnostics:
  values:
    cathode: at(V, 0, 0)
    virtual_anode: minimum(V)
