"""Prints the microseconds that py-pde's compiled Euler stepper takes for a step of Gray-Scott in a closed square.

py_pde.py POINTS STEPS
"""

import sys
import time

import pde

points, steps = map(int, sys.argv[1:])
grid = pde.UnitGrid([points, points])
state = pde.FieldCollection([pde.ScalarField.random_uniform(grid, *bounds) for bounds in ((0.5, 1), (0, 0.25))])
equations = pde.PDE({"u": "0.2*laplace(u) - u*v**2 + 0.04*(1 - u)", "v": "0.1*laplace(v) + u*v**2 - 0.1*v"})
advance = pde.solvers.EulerSolver(equations, backend="numba", adaptive=False).make_stepper(state, dt=1)
advance(state, 0, 2)
started = time.perf_counter()
advance(state, 0, steps)
print(1e6 * (time.perf_counter() - started) / steps)
