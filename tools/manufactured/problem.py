"""One random problem in the box from -1 to 1: u' = div(tensor grad u - velocity u) - u + source, with u steady."""

import math
import random
from functools import reduce
from operator import mul
from typing import Any

from manufactured.expression import ONE, ZERO, Expression, along, cos, of, total

FAMILIES = ("box", "shape", "layer", "shape with tensor")
GIVEN_WALLS = ("fixed", "influx", "robin")


class Problem:
    def __init__(self, seed: int) -> None:
        self.seed = seed
        self.draw = draw = random.Random(seed)
        self.family = FAMILIES[seed % len(FAMILIES)]
        self.dimensions = (2, 1, 3, 2, 2)[seed // len(FAMILIES) % 5]
        self.axes = range(self.dimensions)
        self.position = [along(axis, "X", ONE) for axis in self.axes]
        self.biot = 10 ** draw.uniform(-1, 5)
        self.walls = [self.draw_walls(axis) for axis in self.axes]
        self.edge = draw.choice(GIVEN_WALLS) if "shape" in self.family else None
        self.level = self.draw_level()
        self.solution, self.tensor, self.velocity = self.draw_layer() if self.family == "layer" else self.draw_smooth()
        self.flux = [
            total(self.tensor[a][b] * self.solution.slope(b) for b in self.axes) - self.velocity[a] * self.solution
            for a in self.axes
        ]

    def __str__(self) -> str:
        walls = ", ".join("/".join(pair) for pair in self.walls) + (f", {self.edge} edge" if self.edge else "")
        return f"seed {self.seed}, {self.dimensions}D {self.family}, {walls}, Biot {self.biot:.2g}"

    def draw_walls(self, axis: int) -> tuple[str, str]:
        kind = self.draw.choice(["given", "given", "given", "periodic", "no-flux", "outflow"])
        if kind == "periodic" and axis > 0:
            return kind, kind
        if kind in ("no-flux", "outflow") and (axis > 0 or self.family != "layer"):
            return self.draw.choice(GIVEN_WALLS), kind
        return self.draw.choice(GIVEN_WALLS), self.draw.choice(GIVEN_WALLS)

    def is_level(self, axis: int) -> bool:
        """Whether the solution must have no slope at the high wall."""
        return self.walls[axis][1] in ("no-flux", "outflow")

    def wave(self, axis: int) -> Expression:
        if self.is_level(axis):
            return cos((self.position[axis] - 1) * self.draw.uniform(0.8, 2))
        number = math.pi if self.walls[axis][0] == "periodic" else self.draw.uniform(0.8, 2)
        return cos(self.position[axis] * number + self.draw.uniform(0, 6))

    def field(self, mean: float, amplitude: float) -> Expression:
        return reduce(mul, (self.wave(axis) for axis in self.axes), of(amplitude)) + mean

    def draw_level(self) -> Expression:
        """Negative inside a wavy ball that cuts the walls. Along a periodic axis it is a wavy pipe."""
        squares = []
        for axis in self.axes:
            offset = self.position[axis] - self.draw.choice([-1, 1]) * self.draw.uniform(0.3, 0.6)
            if self.walls[axis][0] != "periodic":
                squares.append(offset * offset * self.draw.uniform(0.8, 1.2))
        return total(squares) + self.field(-0.9, 0.15)

    def draw_smooth(self) -> tuple[Expression, list[list[Expression]], list[Expression]]:
        fading = [(ONE - self.position[axis]) * 0.5 if self.is_level(axis) else ONE for axis in self.axes]
        diffusivity = self.field(1, self.draw.choice([0, 0.4]))
        tensor = [[diffusivity if a == b else ZERO for b in self.axes] for a in self.axes]
        for a in self.axes if self.family != "shape" else ():
            tensor[a][a] = self.field(self.draw.uniform(0.8, 1.5), 0.2)
            for b in range(a):
                tensor[a][b] = tensor[b][a] = self.field(self.draw.uniform(-0.2, 0.2), 0.08) * fading[a] * fading[b]
        speed = self.draw.choice([0, 1, 2])
        velocity = [
            self.field(self.draw.uniform(0.3, 1), 0.3) * speed * (fading[a] if self.walls[a][1] == "no-flux" else ONE)
            for a in self.axes
        ]
        return self.field(2, 1) + self.field(0, 0.5), tensor, velocity

    def draw_layer(self) -> tuple[Expression, list[list[Expression]], list[Expression]]:
        """A layer across the first axis: anywhere, on a wall, or on a face of the grid."""
        width = 10 ** self.draw.uniform(-7, -3)
        start = self.draw.choice([self.draw.uniform(-0.9, 0.9), self.draw.uniform(-0.9, 0.9), -1, -width / 2])
        resistance = self.draw.uniform(0.3, 3)
        within = f"X > {start!r} and X < {start + width!r}"
        diffusivity = along(0, f"if({within}, {width / resistance!r}, 1)", ZERO)
        steepness = along(0, f"if({within}, {resistance / width!r}, 1)", ZERO)
        passed = along(0, f"(X + {resistance / width - 1!r}*min(max(X - {start!r}, 0), {width!r}))", steepness)
        solution = reduce(mul, (self.wave(axis) * 0.5 + 1 for axis in self.axes[1:]), passed * 0.5 + 1)
        tensor = [[diffusivity if a == b else ZERO for b in self.axes] for a in self.axes]
        return solution, tensor, [ZERO for _ in self.axes]

    def condition(self, kind: str, normal: list[Expression], coordinates: list[str]) -> str:
        influx = total(flux * part for flux, part in zip(self.flux, normal, strict=True)).text(coordinates)
        return {"fixed": "exact", "influx": influx, "robin": f"{influx} + {self.biot!r}*(exact - u)"}.get(kind, kind)

    def rate(self, coordinates: list[str], signs: list[int], letters: str, is_respelt: bool) -> str:
        fluxes = []
        for a in self.axes:
            terms = [
                f"{(self.tensor[a][b] * (signs[a] * signs[b])).text(coordinates)}*dd{letters[b]}(u)"
                for b in self.axes
                if self.tensor[a][b] != ZERO
            ]
            if self.velocity[a] != ZERO:
                terms.append(f"u*{(self.velocity[a] * -signs[a]).text(coordinates)}")
            if is_respelt:
                fluxes += [f"dd{letters[a]}(-2*({term}))/(-2)" for term in reversed(terms)]
            else:
                fluxes.append(f"dd{letters[a]}({' + '.join(terms)})")
        return f"{' + '.join(fluxes)} - u + source"

    def configuration(self, points: int, is_turned: bool = False) -> dict[str, Any]:
        """Turned, it is mirrored along its first axis, its axes are exchanged, and its rate is spelt otherwise."""
        places = [(axis + is_turned) % self.dimensions for axis in self.axes]
        letters = "".join("xyz"[place] for place in places)
        signs = [-1 if is_turned and axis == 0 else 1 for axis in self.axes]
        coordinates = [letter if sign > 0 else f"(-{letter})" for letter, sign in zip(letters, signs, strict=True)]
        lists: dict[str, dict[str, Any]] = {"fixed": {}, "influx": {}}
        for axis, kinds in enumerate(self.walls):
            for side, kind in zip((-1, 1), kinds, strict=True):
                if kind != "periodic":
                    normal = [of(side if a == axis else 0) for a in self.axes]
                    pair = lists["fixed" if kind == "fixed" else "influx"].setdefault(letters[axis], ["no-flux"] * 2)
                    pair[side * signs[axis] > 0] = self.condition(kind, normal, coordinates)
        by_place = sorted(self.axes, key=places.__getitem__)
        domain = {
            "size": [2] * self.dimensions,
            "origin": [-1] * self.dimensions,
            "points": [points + points // 4 * (axis == 1) for axis in by_place],
            "boundary": ["periodic" if self.walls[axis][0] == "periodic" else "no-flux" for axis in by_place],
            "method": "finite-volume",
        }
        if self.edge:
            slopes = [self.level.slope(axis) for axis in self.axes]
            per_length = Expression("(1/sqrt({}))", (total(slope * slope for slope in slopes),))
            normal = [slope * per_length for slope in slopes]
            lists["fixed" if self.edge == "fixed" else "influx"]["shape"] = self.condition(
                self.edge, normal, coordinates
            )
            domain["shape"] = f"{self.level.text(coordinates)} < 0"
        species = {"rate": self.rate(coordinates, signs, letters, is_turned), "initial": "exact"}
        # As a species at rest, it is computed once and not in each stage.
        source = (self.solution - total(self.flux[a].slope(a) for a in self.axes)).text(coordinates)
        return {
            "definitions": {"exact": self.solution.text(coordinates)},
            "species": {
                "u": species | {key: walls for key, walls in lists.items() if walls},
                "source": {"rate": 0, "initial": source},
            },
            "domain": domain,
            "time": {"end": 0.25},
            "output": {"every": "never", "pictures": False},
            "diagnostics": {"values": {"error": "mean(abs(u - exact))", "mean": "mean(u)"}},
        }
