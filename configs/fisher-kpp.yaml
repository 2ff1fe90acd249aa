# Fisher-KPP: a population that grows logistically and spreads. Empty space is unstable, so Dapple takes a local
# method, in which no rounding error runs ahead of the front.
# After Fisher, Ann. Eugenics 7, 355 (1937).
#
#   dapple run configs/fisher-kpp.yaml
#
# Two fronts move apart at a speed just under 2, and the far field stays empty.
species:
  u:
    rate: lap(u) + u*(1 - u)
    initial: exp(-x^2/4)
domain: {size: 600, points: 2048, origin: -300}
time: {dt: 0.05, end: 100}
diagnostics:
  every: 1
  values:
    front: integral(u)/2
