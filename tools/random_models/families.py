"""Families of ordinary models, in units of 1, with round constants as people type them.

Each lives on 0 <= x <= 1. A formula is valid both for Dapple and, with ** for ^, for Python.
"""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass
class Constant:
    """With the powers of the units of concentration and time that it carries."""

    value: float
    concentration: int = 0
    time: int = 0


@dataclass
class Species:
    reaction: str
    initial: str = "0"
    diffuses: bool = True
    is_population: bool = False


@dataclass
class Solved:
    equation: str
    solution: str  # for Python alone, where screened(f, s) is the w of w - s*lap(w) = f


@dataclass
class Model:
    constants: dict[str, Constant]
    species: dict[str, Species]
    end: float
    breaks: list[float] = field(default_factory=list)  # where the reference starts afresh, so that it misses nothing
    table: list[tuple[float, float]] = field(default_factory=list)  # the rows of the rate `dose`
    is_periodic: bool = False
    diffusivity: float | None = None
    solved: dict[str, Solved] = field(default_factory=dict)


class Draw(random.Random):
    def round(self, low: float, high: float) -> float:
        """Evenly over the decades, with one of the usual first digits."""
        decades = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
        values = [float(f"{digits}e{decade}") for decade in decades for digits in (1, 1.6, 2, 2.5, 3, 4, 5, 6.4, 8)]
        return self.choice([value for value in values if low <= value <= high])

    def rate(self, low: float, high: float, order: int = 1) -> Constant:
        """Of a reaction among so many molecules."""
        return Constant(self.round(low, high), 1 - order, -1)

    def amount(self, low: float, high: float) -> Constant:
        return Constant(self.round(low, high), 1)


def moment(time: float) -> Constant:
    return Constant(time, 0, 1)


ONE = Constant(1, 1)
WAVE, RIPPLE = "(1 + 0.5*cos(2*pi*x))", "(1 + 0.1*cos(2*pi*x))"
FAMILIES: dict[str, Callable[[Draw], Model]] = {}


def family(make: Callable[[Draw], Model]) -> Callable[[Draw], Model]:
    FAMILIES[make.__name__] = make
    return make


@family
def decay(draw: Draw) -> Model:
    k = draw.rate(0.1, 200)
    constants = {"k": k, "u0": draw.amount(0.1, 100), "s": Constant(draw.choice([0, 0, 0.001, 1]), 1, -1)}
    end = draw.round(1 / k.value, 1000 / k.value)
    return Model(constants, {"u": Species("s - k*u", f"u0*{WAVE}")}, end, is_periodic=True)


@family
def chain(draw: Draw) -> Model:
    constants = {"k1": draw.rate(0.1, 100), "k2": draw.rate(0.1, 100), "k3": draw.rate(0.1, 10), "a0": ONE}
    species = {
        "a": Species("-k1*a", f"a0*{WAVE}"),
        "b": Species("k1*a - k2*b"),
        "c": Species("k2*b - k3*c", diffuses=False),
        "d": Species("k3*c"),
    }
    return Model(constants, species, draw.round(0.1, 50))


@family
def binding(draw: Draw) -> Model:
    constants = {"on": draw.rate(0.1, 100, 2), "off": draw.rate(0.01, 100), "a0": draw.amount(0.01, 10), "b0": ONE}
    net = "(on*a*b - off*c)"
    species = {
        "a": Species(f"-{net}", f"a0*{WAVE}"),
        "b": Species(f"-{net}", "b0", diffuses=False),
        "c": Species(net, diffuses=False),
    }
    return Model(constants, species, draw.round(0.1, 50))


@family
def enzyme(draw: Draw) -> Model:
    speed = draw.rate(0.1, 10, 0)
    constants = {"V": speed, "K": draw.amount(0.0001, 3), "s0": ONE}
    species = {"s": Species("-V*s/(K + s)", f"s0*{RIPPLE}"), "p": Species("V*s/(K + s)")}
    return Model(constants, species, draw.round(0.5 / speed.value, 20 / speed.value), is_periodic=True)


@family
def treatment(draw: Draw) -> Model:
    growth, kill = draw.rate(0.1, 10), draw.round(2, 10)
    stop = draw.round(1, 50 / (kill - 1)) / growth.value
    constants = {"r": growth, "K": draw.amount(1, 1000), "kill": Constant(kill), "stop": moment(stop)}
    species = {"u": Species("r*u*(1 - u/K) - kill*r*u*(t < stop)", f"0.5*K*{WAVE}", is_population=True)}
    return Model(constants, species, kill * stop * draw.choice([0.8, 1, 1.25]), [stop], is_periodic=True)


@family
def refuge(draw: Draw) -> Model:
    """Only a part of the line is treated, and nothing moves."""
    growth, kill = draw.rate(0.1, 10), draw.round(2, 10)
    stop = draw.round(1, 50 / (kill - 1)) / growth.value
    constants = {"r": growth, "K": ONE, "kill": Constant(kill), "stop": moment(stop)}
    species = {"u": Species("r*u*(1 - u/K) - kill*r*u*(t < stop)*(x < 0.5)", "K", False, True)}
    return Model(constants, species, kill * stop, [stop])


@family
def predation(draw: Draw) -> Model:
    constants = {"a": draw.rate(0.5, 2), "b": draw.rate(0.5, 2, 2), "c": draw.rate(0.5, 2)}
    constants |= {"u0": draw.amount(2, 16), "v0": ONE}
    species = {
        "u": Species("a*u - b*u*v", "u0", is_population=True),
        "v": Species("b*u*v - c*v", f"v0*{RIPPLE}", is_population=True),
    }
    return Model(constants, species, draw.round(5, 30), diffusivity=draw.round(0.05, 1))


def lockdown(draw: Draw) -> dict[str, Constant]:
    start = draw.round(5, 20)
    return {
        "beta": draw.rate(0.3, 1, 2),
        "gam": draw.rate(0.1, 0.2),
        "t1": moment(start),
        "t2": moment(start + draw.round(20, 200)),
        "N": ONE,
        "i0": draw.amount(1e-7, 1e-4),
    }


INFECTIONS = "beta*(1 - 0.95*(t > t1)*(t < t2))*S*I"


@family
def epidemic(draw: Draw) -> Model:
    constants = lockdown(draw)
    species = {
        "S": Species(f"-{INFECTIONS}", "N", diffuses=False),
        "I": Species(f"{INFECTIONS} - gam*I", f"i0*{WAVE}", is_population=True),
    }
    times = [constants["t1"].value, constants["t2"].value]
    return Model(constants, species, times[1] + draw.round(30, 200), times)


@family
def incubation(draw: Draw) -> Model:
    constants = lockdown(draw) | {"sig": draw.rate(0.2, 5)}
    species = {
        "S": Species(f"-{INFECTIONS}", "N"),
        "E": Species(f"{INFECTIONS} - sig*E", is_population=True),
        "I": Species("sig*E - gam*I", f"i0*{WAVE}", is_population=True),
        "R": Species("gam*I"),
    }
    times = [constants["t1"].value, constants["t2"].value]
    return Model(constants, species, times[1] + draw.round(30, 300), times, is_periodic=True)


def pulse_of(draw: Draw, shape: str) -> Model:
    at, width = draw.choice([1, 8, 10, 16, 32, 50, 64, 75]), draw.round(0.001, 1)
    constants = {"A": Constant(1 / width, 1, -1), "at0": moment(at), "w": moment(width)}
    constants |= {"k": Constant(draw.choice([0, 0.01, 0.03]), 0, -1), "u0": Constant(draw.choice([0, 0.1, 1]), 1)}
    breaks = [at + width * share for share in (-30, -6, -3, -1, 0, 1, 3, 6, 30)]
    return Model(constants, {"u": Species(f"A*{shape} - k*u", "u0")}, 100, breaks)


@family
def pulse(draw: Draw) -> Model:
    return pulse_of(draw, "exp(-((t - at0)/w)^2)*exp(-((x - 0.3)/0.2)^2)")


@family
def bolus(draw: Draw) -> Model:
    return pulse_of(draw, "(t > at0)*exp(-max(t - at0, 0)/w)")


@family
def triangle(draw: Draw) -> Model:
    return pulse_of(draw, "max(0, 1 - abs(t - at0)/w)*max(0, 1 - 4*x)")


@family
def beam(draw: Draw) -> Model:
    return pulse_of(draw, "exp(-((x - (t - at0)/w)/0.15)^2)")


@family
def doses(draw: Draw) -> Model:
    rows = [(0.0, 0.0)]
    for at in sorted(draw.sample([1, 8, 16, 32, 50, 64, 80], 3)):
        width = draw.round(0.01, 2)
        rows += [(at, 0), (at + width, draw.round(0.1, 10) / width), (at + 2 * width, 0)]
    rows.append((100, 0))
    constants = {"k": draw.rate(0.01, 0.3), "V": draw.rate(0.001, 0.01, 2)}
    species = {"u": Species(f"dose*{WAVE} - k*u - V*u^2")}
    return Model(constants, species, 100, [time for time, _ in rows], rows, is_periodic=True)


@family
def seasons(draw: Draw) -> Model:
    period = draw.choice([0.25, 0.5, 1, 2, 4])
    constants = {"s": draw.rate(0.1, 10, 0), "k": draw.rate(0.1, 10, 2), "P": moment(period)}
    species = {"u": Species(f"s*(1 + sin(2*pi*t/P))*{RIPPLE} - k*u^2")}
    return Model(constants, species, draw.choice([8, 10, 16, 20]) * period, is_periodic=True)


@family
def ignition(draw: Draw) -> Model:
    constants = {"k": draw.rate(0.1, 10), "heat": Constant(draw.round(2, 8)), "T0": ONE, "cool": draw.rate(0.01, 0.3)}
    burning = "k*c*exp(T/(T0 + 0.1*T))"
    species = {"c": Species(f"-{burning}", "T0"), "T": Species(f"heat*{burning} - cool*T", f"0.1*T0*{WAVE}")}
    return Model(constants, species, draw.round(1, 10) / constants["k"].value)


@family
def cooling(draw: Draw) -> Model:
    """A small difference upon a large offset."""
    constants = {"air": Constant(300, 1), "dT": draw.amount(10, 100), "h": draw.rate(0.01, 1)}
    constants |= {"glow": draw.rate(1e-10, 1e-7, 4)}
    species = {"T": Species("h*(air - T) + glow*air*air*air*air*(1 - (T/air)^4)", f"air + dT*{WAVE}")}
    return Model(constants, species, draw.round(1, 100))


@family
def oscillator(draw: Draw) -> Model:
    constants = {"a": Constant(1, 1, -1), "b": draw.rate(1.6, 4), "k1": Constant(1, 0, -1), "k3": Constant(1, -2, -1)}
    species = {
        "u": Species("a - (b + k1)*u + k3*u^2*v", f"a/k1*{RIPPLE}"),
        "v": Species("b*u - k3*u^2*v", "a/k1"),
    }
    return Model(constants, species, draw.round(5, 30), is_periodic=True)


@family
def nerve(draw: Draw) -> Model:
    at = draw.choice([5, 16, 20, 64])
    constants = {"k": Constant(1, 0, -1), "eps": draw.rate(0.005, 0.05), "V": ONE, "t1": moment(at)}
    constants |= {"t2": moment(at + draw.round(0.5, 2)), "I0": draw.rate(1, 2, 0)}
    species = {
        "u": Species(f"k*(u*(1 - u/V)*(u/V - 0.1) - w) + I0*(t > t1)*(t < t2)*{RIPPLE}"),
        "w": Species("eps*(0.5*u - w)", diffuses=False),
    }
    return Model(constants, species, at + draw.round(10, 200), [at, constants["t2"].value])


@family
def toggle(draw: Draw) -> Model:
    constants = {"make": draw.rate(3, 100, 0), "K": ONE, "g": Constant(1, 0, -1), "u0": draw.amount(1.6, 10)}
    species = {
        "u": Species("make/(1 + (v/K)^2) - g*u", f"u0*{RIPPLE}"),
        "v": Species("make/(1 + (u/K)^2) - g*v", "0.5*K"),
    }
    return Model(constants, species, draw.round(1, 100))


@family
def threshold(draw: Draw) -> Model:
    """A level rises steadily, and something is made while it passes through a narrow band."""
    speed, level, width = draw.rate(0.1, 10, 0), draw.round(10, 80), draw.round(0.1, 3)
    constants = {"v": speed, "at0": Constant(level, 1), "w": Constant(width, 1)}
    species = {"u": Species("v"), "p": Species(f"v*exp(-((u - at0)/w)^2)*{WAVE}")}
    return Model(constants, species, 100 / speed.value, [(level + n * width) / speed.value for n in (-6, -2, 0, 2, 6)])


@family
def filling(draw: Draw) -> Model:
    """A level rises steadily until its supply shuts off."""
    speed, level = draw.rate(0.1, 10, 0), draw.amount(1, 100)
    constants = {"v": speed, "full": level, "w": Constant(level.value * draw.round(0.002, 0.1), 1)}
    species = {"u": Species("v/(1 + exp((u - full)/w))", draw.choice(["0", f"0.1*full*{RIPPLE}"]))}
    return Model(constants, species, draw.round(1.6, 10) * level.value / speed.value)


@family
def exchange(draw: Draw) -> Model:
    """Two pools trade fast, and one leaks slowly."""
    leak = draw.rate(0.01, 1)
    constants = {"to": draw.rate(1, 100), "back": draw.rate(1, 100), "leak": leak, "a0": ONE}
    species = {
        "a": Species("back*b - to*a - leak*a", f"a0*{WAVE}", diffuses=draw.random() < 0.5),
        "b": Species("to*a - back*b", diffuses=False),
    }
    return Model(constants, species, draw.round(0.1, 2) / leak.value)


@family
def robertson(draw: Draw) -> Model:
    """A short-lived intermediate, with rates up to nine decades apart."""
    constants = {"k1": draw.rate(0.01, 0.1), "k2": draw.rate(1e5, 5e7, 2), "k3": draw.rate(1e2, 1e4, 2), "a0": ONE}
    species = {
        "a": Species("k3*b*c - k1*a", f"a0*{WAVE}"),
        "b": Species("k1*a - k3*b*c - k2*b^2"),
        "c": Species("k2*b^2"),
    }
    return Model(constants, species, draw.round(10, 1e4))


@family
def traps(draw: Draw) -> Model:
    """Binding that is far faster than diffusion."""
    constants = {"on": draw.rate(1e3, 1e7, 2), "off": draw.rate(1e3, 1e6), "sites": draw.amount(0.1, 10), "c0": ONE}
    species = {
        "c": Species("off*q - on*c*(sites - q)", f"c0*{WAVE}"),
        "q": Species("on*c*(sites - q) - off*q", diffuses=False),
    }
    return Model(constants, species, draw.round(1, 100))


@family
def inhibitor(draw: Draw) -> Model:
    """It spreads and decays so fast that it is always steady."""
    constants = {"make": draw.rate(1, 10, 0), "g": draw.rate(0.1, 1), "K": draw.amount(0.3, 3), "u0": ONE}
    constants["reach"] = Constant(draw.round(0.001, 1))
    species = {"u": Species("make/(1 + (w/K)^2) - g*u", f"u0*{WAVE}")}
    solved = {"w": Solved("w - reach*lap(w) = u", "screened(u, reach)")}
    return Model(constants, species, draw.round(1, 30), is_periodic=draw.random() < 0.5, solved=solved)


@family
def rapid_buffer(draw: Draw) -> Model:
    """Only the free part is pumped out, and a buffer at equilibrium holds the rest."""
    constants = {"B": draw.amount(1, 100), "K": draw.amount(0.1, 3), "pump": draw.rate(0.1, 10)}
    constants["total0"] = draw.amount(1, 100)
    species = {"total": Species("-pump*free", f"total0*{WAVE}")}
    root = "2*K*total/(K + B - total + ((K + B - total)^2 + 4*K*total)^0.5)"
    solved = {"free": Solved("free + B*free/(K + free) = total", root)}
    return Model(constants, species, draw.round(1, 10) / constants["pump"].value, solved=solved)
