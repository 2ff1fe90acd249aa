"""Formulas that can be differentiated, so that no source term comes from Dapple's own calculus."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Expression:
    """`form` is a format for the operands. In a leaf, {x[0]} to {x[2]} stand for the coordinates."""

    form: str
    operands: tuple[Expression, ...] = ()
    slopes: tuple[Expression, ...] = ()  # of a leaf, along each axis; none if it is flat

    def text(self, coordinates: Sequence[str]) -> str:
        return self.form.format(*(operand.text(coordinates) for operand in self.operands), x=coordinates)

    def __add__(self, other: Expression | float) -> Expression:
        other = of(other)
        return other if self == ZERO else self if other == ZERO else Expression("({} + {})", (self, other))

    def __mul__(self, other: Expression | float) -> Expression:
        other = of(other)
        if ZERO in (self, other):
            return ZERO
        return other if self == ONE else self if other == ONE else Expression("{}*{}", (self, other))

    def __sub__(self, other: Expression | float) -> Expression:
        return self + of(other) * -1

    def slope(self, axis: int) -> Expression:
        if not self.operands:
            return self.slopes[axis] if self.slopes else ZERO
        first, last = self.operands[0], self.operands[-1]
        if self.form == "({} + {})":
            return first.slope(axis) + last.slope(axis)
        if self.form == "{}*{}":
            return first.slope(axis) * last + first * last.slope(axis)
        return {"sin({})": cos(first), "cos({})": sin(first) * -1}[self.form] * first.slope(axis)


def of(value: Expression | float) -> Expression:
    return value if isinstance(value, Expression) else Expression(f"({value:.15g})")


ZERO, ONE = of(0), of(1)


def along(axis: int, form: str, slope: Expression) -> Expression:
    """A leaf that varies along one axis, whose coordinate is X in the form."""
    return Expression(form.replace("X", f"{{x[{axis}]}}"), (), tuple(slope if a == axis else ZERO for a in range(3)))


def sin(angle: Expression) -> Expression:
    return Expression("sin({})", (angle,))


def cos(angle: Expression) -> Expression:
    return Expression("cos({})", (angle,))


def total(terms: Iterable[Expression]) -> Expression:
    return sum(terms, ZERO)
