"""Writes libSBML's trees of MathML as Dapple's formulas."""

import math
from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import Any, NamedTuple

from dapple.errors import InputError

OR, AND, NOT, COMPARISON, SUM, PRODUCT, POWER, ATOM = range(8)


class Term(NamedTuple):
    """A formula, and how tightly its outermost operator binds."""

    text: str
    binding: int = ATOM

    def within(self, weakest: int) -> str:
        return self.text if self.binding >= weakest else f"({self.text})"


def number(value: float) -> Term:
    if not math.isfinite(value):
        raise InputError(f"the model holds the number {value}, which Dapple's formulas lack")
    return Term(repr(float(value)).removesuffix(".0"), SUM if value < 0 else ATOM)


def chain(symbol: str, binding: int, terms: list[Term]) -> Term:
    first, *rest = terms
    return (
        Term(symbol.join([first.within(binding), *(own.within(binding + 1) for own in rest)]), binding)
        if rest
        else first
    )


def times(*terms: Term) -> Term:
    return chain("*", PRODUCT, [own for own in terms if own.text != "1"] or [number(1)])


def over(numerator: Term, denominator: Term) -> Term:
    return numerator if denominator.text == "1" else chain("/", PRODUCT, [numerator, denominator])


# Symbol, binding, and the value with no operands.
CHAINS = {"plus": (" + ", SUM, 0), "times": ("*", PRODUCT, 1), "and": (" and ", AND, 1), "or": (" or ", OR, 0)}
COMPARISONS = {"eq": "==", "neq": "!=", "lt": "<", "leq": "<=", "gt": ">", "geq": ">="}
CONSTANTS = {"pi": "pi", "exponentiale": "exp(1)", "true": "1", "false": "0"}
# Each operand comes in brackets, unless it is an atom.
FUNCTIONS = {name: name + "({0})" for name in "abs exp floor sin cos tan sinh cosh tanh sech".split()} | {
    "power": "({0}^{1})",
    "root": "({1}^(1/{0}))",
    "ln": "log({0})",
    "log": "(log({1})/log({0}))",
    "ceiling": "(-floor(-{0}))",
    "quotient": "(sign({0}/{1})*floor(abs({0}/{1})))",
    "rem": "(sign({0})*mod(abs({0}), abs({1})))",
    "not": "(not {0})",
    "implies": "(not {0} or {1})",
    "sec": "(1/cos({0}))",
    "csc": "(1/sin({0}))",
    "cot": "(1/tan({0}))",
    "csch": "(1/sinh({0}))",
    "coth": "(1/tanh({0}))",
    "arcsin": "asin({0})",
    "arccos": "acos({0})",
    "arctan": "atan({0})",
    "arcsec": "acos(1/{0})",
    "arccsc": "asin(1/{0})",
    "arccot": "atan(1/{0})",
    "arcsinh": "(sign({0})*log1p(abs({0}) + {0}^2/(1 + hypot(1, {0}))))",
    "arccosh": "log({0} + sqrt({0}^2 - 1))",
    "arctanh": "((log1p({0}) - log1p(-{0}))/2)",
    "arcsech": "log((1 + sqrt(1 - {0}^2))/{0})",
    "arccsch": "log(1/{0} + hypot(1, 1/{0}))",
    "arccoth": "((log1p(1/{0}) - log1p(-1/{0}))/2)",
}
LONGEST = 1 << 20


class MathWriter:
    """`symbol` gives what an identifier means; `time` what time is, and rates exist only where that is "t"."""

    def __init__(self, functions: Mapping[str, Any], symbol: Callable[[str], Term], time: str) -> None:
        self._functions, self._symbol, self._time = functions, symbol, time

    def write(self, node: Any, bound: Mapping[str, Term]) -> Term:
        import libsbml

        kind, name = node.getType(), node.getName() or node.getOperatorName()
        if node.isNumber() or kind == libsbml.AST_NAME_AVOGADRO:
            return number(node.getValue())
        if kind == libsbml.AST_NAME_TIME:
            return Term(self._time)
        if kind == libsbml.AST_NAME:
            return bound[name] if name in bound else self._symbol(name)
        if kind == libsbml.AST_FUNCTION_DELAY:
            raise InputError("the model has a delay, which Dapple cannot express")
        operands = [self.write(node.getChild(i), bound) for i in range(node.getNumChildren())]
        if sum(len(own.text) for own in operands) > LONGEST:
            raise InputError(f"with its functions written out, a formula is over the limit of {LONGEST} characters")
        if kind == libsbml.AST_FUNCTION:
            return self._call(name, operands)
        if kind == libsbml.AST_FUNCTION_RATE_OF and self._time == "t":
            return Term(f"ddt({operands[0].text})")
        return built_in("power" if kind == libsbml.AST_POWER else name, operands)

    def _call(self, name: str, operands: list[Term]) -> Term:
        function = self._functions.get(name)
        if function is None or function.getBody() is None or function.getNumArguments() != len(operands):
            raise InputError(f"the model defines no function {name} of {len(operands)} arguments")
        return self.write(
            function.getBody(), {function.getArgument(i).getName(): own for i, own in enumerate(operands)}
        )


def built_in(name: str, operands: list[Term]) -> Term:
    texts = [own.text for own in operands]
    if name in CHAINS:
        symbol, binding, empty = CHAINS[name]
        return chain(symbol, binding, operands) if operands else number(empty)
    if name in COMPARISONS:
        pairs = [f"{a.within(SUM)} {COMPARISONS[name]} {b.within(SUM)}" for a, b in pairwise(operands)]
        return built_in("and", [Term(pair, COMPARISON) for pair in pairs])
    if name == "minus":
        return chain(" - ", SUM, operands) if len(operands) > 1 else Term("-" + operands[0].within(PRODUCT), SUM)
    if name == "divide":
        return chain("/", PRODUCT, operands)
    if name == "xor":
        return Term(f"mod({' + '.join(f'({own.within(SUM)} != 0)' for own in operands) or 0}, 2)")
    if name in ("min", "max"):
        return Term(f"{name}({', '.join(texts)})") if len(operands) > 1 else operands[0]
    if name == "piecewise":
        pieces = [f"if({texts[i + 1]}, {texts[i]}, " for i in range(0, len(texts) - 1, 2)]
        rest = operands[-1] if len(texts) % 2 else number(0)
        return Term("".join(pieces) + rest.text + ")" * len(pieces)) if pieces else rest
    if name == "factorial" and texts[0].isdigit() and int(texts[0]) <= 170:
        return number(math.factorial(int(texts[0])))
    if name in ("root", "log") and len(operands) == 1:
        operands = [number(2 if name == "root" else 10), *operands]
    if name in CONSTANTS:
        return Term(CONSTANTS[name])
    if name not in FUNCTIONS:
        raise InputError(f"the model uses {name}, which Dapple's formulas lack there")
    return Term(FUNCTIONS[name].format(*(own.within(ATOM) for own in operands)))
