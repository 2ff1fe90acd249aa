# Transport across a nuclear envelope: a protein docks at the pores, and is carried in, while a little leaks back.
# In cells.png the cytosol has the label 1, and the nuclei 2. The units are micrometres and seconds.
#
#   dapple run configs/nuclear-transport.yaml
#
# Each nucleus fills at the cost of its own cytosol, and the smallest is fastest. The total is constant. Look at nuclear.
inputs:
  labels: {file: cells.png, raw: true}
species:
  free: {compartment: cytosol, rate: 5*lap(free), initial: 1}
  docked: {surface: nucleus, rate: 0.1*lap(docked)}
  nuclear: {compartment: nucleus, rate: 2*lap(nuclear)}
reactions:
  free <-> docked: [1, 0.2]
  docked -> nuclear: 0.5
  nuclear -> free: 0.02
domain:
  size: [64, 40]
  points: [160, 100]
  boundary: no-flux
  compartments: {cytosol: labels == 1, nucleus: labels == 2}
time: {end: 20}
diagnostics:
  values:
    enrichment: mean(nuclear)/mean(free)
    total: integral(free) + integral(docked) + integral(nuclear)
