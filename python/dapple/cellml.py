"""Imports a cell model from CellML, through Myokit. `python -m dapple.cellml FILE` prints it as YAML."""

import functools
import re
import warnings
from pathlib import Path
from typing import Any

from dapple.errors import InputError
from dapple.importing import TAKEN_NAMES, print_as_yaml
from dapple.request import PathLike

# By Myokit's classes: how tightly an operator binds, and its symbol.
INFIXES = {
    "Or": (1, " or "),
    "And": (2, " and "),
    "Equal": (4, " == "),
    "NotEqual": (4, " != "),
    "Less": (4, " < "),
    "LessEqual": (4, " <= "),
    "More": (4, " > "),
    "MoreEqual": (4, " >= "),
    "Plus": (5, " + "),
    "Minus": (5, " - "),
    "Multiply": (6, "*"),
    "Divide": (6, "/"),
    "Power": (7, "^"),
}
PREFIXES = {"PrefixMinus": (5, "-"), "PrefixPlus": (5, "+"), "Not": (3, "not ")}
FUNCTIONS = {name: name.lower() + "({0})" for name in "Sqrt Sin Cos Tan ASin ACos ATan Exp Log Log10 Floor Abs".split()}
FUNCTIONS |= {"Ceil": "(-floor(-({0})))", "Quotient": "floor(({0})/({1}))", "Remainder": "mod({0}, {1})"}


class FormulaWriter:
    def __init__(self, names: dict[Any, str]) -> None:
        self._names = names

    def write(self, expression: Any, weakest: int = 0) -> str:
        """In brackets, unless it binds at least so tightly."""
        kind, operands = type(expression).__name__, list(expression)
        if kind == "Number":
            binding, text = 5 if expression.eval() < 0 else 8, repr(expression.eval()).removesuffix(".0")
        elif kind in INFIXES:
            binding, symbol = INFIXES[kind]
            left = self.write(operands[0], binding + (binding in (4, 7)))
            text = left + symbol + self.write(operands[1], binding + 1)
        elif kind in PREFIXES:
            binding, symbol = PREFIXES[kind]
            text = symbol + self.write(operands[0], binding + 1)
        elif kind == "Derivative":
            return self.write(expression.var().rhs(), weakest)
        else:
            return self._names[expression.var()] if kind == "Name" else self._call(kind, operands)
        return text if binding >= weakest else f"({text})"

    def _call(self, kind: str, operands: list[Any]) -> str:
        texts = [self.write(operand) for operand in operands]
        if kind in ("If", "Piecewise"):
            pieces = [f"if({texts[i]}, {texts[i + 1]}, " for i in range(0, len(texts) - 1, 2)]
            return "".join(pieces) + texts[-1] + ")" * len(pieces)
        if kind == "Log" and len(texts) == 2:
            return f"(log({texts[0]})/log({texts[1]}))"
        if kind not in FUNCTIONS:
            raise InputError(f"the cell model uses {kind}, which Dapple's formulas lack")
        return FUNCTIONS[kind].format(*texts)


def choose_names(variables: list[Any], fixed: dict[Any, str]) -> dict[Any, str]:
    """Each variable's own name, with its component's in front if that is needed."""
    names, taken = dict(fixed), TAKEN_NAMES | set(fixed.values())
    for variable in sorted(variables, key=lambda own: (not own.is_state(), own.qname())):
        if variable not in names:
            name = variable.name() if variable.name() not in taken else re.sub(r"\W", "_", variable.qname())
            while name in taken:
                name += "_"
            taken.add(names.setdefault(variable, name))
    return names


def find_forcing(cell: Any) -> Any:
    """The one variable that follows time alone and stands in a formula of the states, if there is just one."""

    @functools.cache
    def is_forcing(variable: Any) -> bool:
        if variable.is_state() or variable.is_constant():
            return False
        return all(used.var().is_constant() or is_forcing(used.var()) for used in variable.rhs().references())

    candidates = [own for own in cell.variables(deep=True) if own is not cell.time() and is_forcing(own)]
    outermost = [own for own in candidates if not all(map(is_forcing, own.refs_by()))]
    return outermost[0] if len(outermost) == 1 else None


def from_cellml(path: PathLike) -> dict[str, Any]:
    """The parameters, definitions and species of a cell model, in its own units. It needs the extra `cellml`.

    The membrane potential is the species V. The model's own stimulus current, with the sign that it has there, is the
    definition `stimulus`, for you to replace. Add a domain, a time, and diffusion in the rate of V.
    """
    try:
        import myokit
        import myokit.formats
        import myokit.lib.guess
    except ImportError as error:
        raise ImportError("from_cellml needs Myokit: pip install myokit") from error
    file = Path(path).expanduser()
    file.open().close()
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of units and metadata, which few published models have in order
            cell = myokit.formats.importer("cellml").model(str(file))
        cell.validate()
    except myokit.MyokitError as error:
        raise InputError(f"{path}: {error}") from None
    potential = myokit.lib.guess.membrane_potential(cell)
    if (stimulus := myokit.lib.guess.stimulus_current(cell)) is None:
        stimulus = find_forcing(cell)
    fixed = {cell.time(): "t", potential: "V", stimulus: "stimulus"}
    variables = [variable for variable in cell.variables(deep=True) if variable is not cell.time()]
    names = choose_names(variables, fixed)
    writer = FormulaWriter(names)

    def is_parameter(variable: Any) -> bool:
        if not variable.is_constant() or variable is stimulus:
            return False
        return stimulus is None or not variable.rhs().depends_on(stimulus.lhs(), deep=True)

    model: dict[str, Any] = {"parameters": {}, "definitions": {}, "species": {}}
    for variable in sorted(variables, key=lambda own: own is not potential):
        name, formula = names[variable], writer.write(variable.rhs())
        if variable.is_state():
            model["species"][name] = {"rate": formula, "initial": variable.initial_value(as_float=True)}
        elif is_parameter(variable):
            model["parameters"][name] = float(variable.eval()) if variable.is_literal() else formula
        else:
            model["definitions"][name] = formula
    return model


if __name__ == "__main__":
    print_as_yaml(from_cellml, "dapple.cellml", "Prints a CellML cell model as YAML.")
