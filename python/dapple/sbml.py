"""Imports a network from SBML, through libSBML. `python -m dapple.sbml FILE` prints it as YAML."""

import math
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from dapple.errors import InputError
from dapple.importing import TAKEN_NAMES, print_as_yaml
from dapple.mathml import PRODUCT, SUM, MathWriter, Term, chain, number, over, times
from dapple.request import PathLike

LONGEST_KEY = 200


def participants(reaction: Any) -> Iterator[tuple[int, Any]]:
    """Each reference to a species, with its sign."""
    yield from ((-1, own) for own in reaction.getListOfReactants())
    yield from ((1, own) for own in reaction.getListOfProducts())


def refuse_the_inexpressible(document: Any) -> None:
    model = document.getModel()
    for plugin in map(document.getPlugin, range(document.getNumPlugins())):
        package = plugin.getPackageName()
        acts = package == "fbc" or (package != "l3v2extendedmath" and document.getPackageRequired(package))
        if document.getLevel() == 3 and acts:
            raise InputError(f"the model needs the SBML package {package}, which Dapple cannot express")
    found = [f"the event {event.getId()}".rstrip() for event in model.getListOfEvents()]
    found += ["an algebraic rule" for rule in model.getListOfRules() if rule.isAlgebraic() and rule.isSetMath()]
    found += [f"the fast reaction {own.getId()}" for own in model.getListOfReactions() if own.getFast()]
    if found:
        raise InputError(f"the model has {found[0]}, which Dapple cannot express")


class Network:
    """In SBML's formulas a species may mean its amount. In Dapple's it is always its concentration."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self._species = {own.getId(): own for own in model.getListOfSpecies()}
        self._reactions = {own.getId(): own for own in model.getListOfReactions()}
        rules = [rule for rule in model.getListOfRules() if rule.isSetMath()]
        self._assigned = {rule.getVariable(): rule.getMath() for rule in rules if rule.isAssignment()}
        self._rates = {rule.getVariable(): rule.getMath() for rule in rules if rule.isRate()}
        self._initial = {
            own.getSymbol(): own.getMath() for own in model.getListOfInitialAssignments() if own.isSetMath()
        }
        self._values = {own.getId(): own.getSize() if own.isSetSize() else 1.0 for own in model.getListOfCompartments()}
        self._values |= {
            own.getId(): own.getValue() if own.isSetValue() else None for own in model.getListOfParameters()
        }
        references = [
            own for reaction in self._reactions.values() for _, own in participants(reaction) if own.isSetId()
        ]
        self._values |= {own.getId(): own.getStoichiometry() for own in references}

        identifiers = [*self._species, *self._values, *self._reactions]
        self._taken = TAKEN_NAMES | set(identifiers)
        self._names = {own: self._fresh(own) if own in TAKEN_NAMES else own for own in identifiers}
        self._parameters: dict[str, Any] = {}
        self._locals = {name: self._declare_locals(name, reaction) for name, reaction in self._reactions.items()}
        functions = {own.getId(): own for own in model.getListOfFunctionDefinitions()}
        self._now = MathWriter(functions, self._symbol, "t")
        self._at_start = MathWriter(functions, self._symbol_at_start, "0")

    def _fresh(self, name: str) -> str:
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name

    def _declare_locals(self, identifier: str, reaction: Any) -> dict[str, Term]:
        if not reaction.isSetKineticLaw() or not reaction.getKineticLaw().isSetMath():
            raise InputError(f"the reaction {identifier} has no kinetic law")
        law, names = reaction.getKineticLaw(), {}
        for own in law.getListOfLocalParameters() if reaction.getLevel() > 2 else law.getListOfParameters():
            names[own.getId()] = Term(name := self._fresh(f"{identifier}_{own.getId()}"))
            self._parameters[name] = self._given(name, own.getValue() if own.isSetValue() else None)
        return names

    @staticmethod
    def _given(name: str, value: float | None) -> float:
        if value is None or not math.isfinite(value):
            raise InputError(f"the model gives {name} no finite value")
        return value

    def _size(self, species: str) -> Term:
        return self._symbol(self._species[species].getCompartment())

    def _scale(self, identifier: str) -> Term:
        """What SBML means by an identifier, over what Dapple does."""
        species = self._species.get(identifier)
        if species is None:
            return number(1)
        is_point = self._model.getCompartment(species.getCompartment()).getSpatialDimensionsAsDouble() == 0
        return self._size(identifier) if species.getHasOnlySubstanceUnits() or is_point else number(1)

    def _symbol(self, identifier: str) -> Term:
        if identifier not in self._names:
            raise InputError(f"the model uses {identifier}, and does not declare it")
        return times(Term(self._names[identifier]), self._scale(identifier))

    def _law(self, writer: MathWriter, reaction: str) -> Term:
        return writer.write(self._reactions[reaction].getKineticLaw().getMath(), self._locals[reaction])

    def _is_constant(self, identifier: str) -> bool:
        return identifier in self._values and identifier not in self._assigned and identifier not in self._rates

    def _symbol_at_start(self, identifier: str) -> Term:
        if self._is_constant(identifier) or identifier not in self._names:
            return self._symbol(identifier)
        return times(self._start_of(identifier), self._scale(identifier))

    def _start_of(self, identifier: str) -> Term:
        """As a formula of parameters."""
        if (formula := self._assigned.get(identifier, self._initial.get(identifier))) is not None:
            return over(self._at_start.write(formula, {}), self._scale(identifier))
        if identifier in self._reactions:
            return self._law(self._at_start, identifier)
        if (species := self._species.get(identifier)) is None:
            return number(self._given(identifier, self._values[identifier]))
        if species.isSetInitialAmount():
            return over(number(species.getInitialAmount()), self._size(identifier))
        is_given = species.isSetInitialConcentration()
        return number(self._given(identifier, species.getInitialConcentration() if is_given else None))

    def _yields(self, reaction: Any) -> list[tuple[int, Term, str]]:
        """The sign and the amount of each species that the reaction changes."""
        found = []
        for sign, reference in participants(reaction):
            species = self._species[reference.getSpecies()]
            if reference.isSetStoichiometryMath():
                count = self._now.write(reference.getStoichiometryMath().getMath(), {})
            elif reference.isSetId():
                count = self._symbol(reference.getId())
            else:
                count = number(self._given(f"a stoichiometry in {reaction.getId()}", reference.getStoichiometry()))
                count = over(count, number(reference.getDenominator()))
            factor = species.getConversionFactor() or self._model.getConversionFactor()
            if not (species.getBoundaryCondition() or species.getConstant()):
                found.append((sign, times(count, self._symbol(factor)) if factor else count, species.getId()))
        return found

    def _equation(self, reaction: Any, yields: list[tuple[int, Term, str]]) -> str | None:
        """None unless it has plain numbers, and stays in one compartment."""
        if len({self._size(species) for *_, species in yields}) != 1:
            return None
        sides: dict[int, list[str]] = {-1: [], 1: []}
        for sign, count, species in yields:
            if not count.text.replace(".", "").isdigit():
                return None
            sides[sign].append(f"{count.text} " * (count.text != "1") + self._names[species])
        arrow = "<->" if reaction.getReversible() else "->"
        equation = f"{' + '.join(sides[-1])} {arrow} {' + '.join(sides[1])}".strip()
        return equation if len(equation.encode()) <= LONGEST_KEY else None

    def _check_compartments(self) -> None:
        """One whose rule gives a constant becomes a parameter."""
        for name in (own.getId() for own in self._model.getListOfCompartments()):
            formula = self._assigned.get(name)
            is_fixed = formula is None or self._now.write(formula, {}) == self._at_start.write(formula, {})
            if name in self._rates or not is_fixed:
                raise InputError(f"the compartment {name} changes its size, which Dapple cannot express")
            if formula is not None:
                self._initial[name] = self._assigned.pop(name)

    def as_model(self) -> dict[str, Any]:
        self._check_compartments()
        names = self._names
        definitions = {own: over(self._now.write(f, {}), self._scale(own)).text for own, f in self._assigned.items()}
        definitions |= {own: self._law(self._now, own).text for own in self._reactions}
        has_rates = any("ddt(" in formula for formula in definitions.values())
        terms: dict[str, list[Term]] = defaultdict(list)
        for own, formula in self._rates.items():
            terms[own].append(over(self._now.write(formula, {}), self._scale(own)))
        reactions = []
        for own, reaction in self._reactions.items():
            yields = self._yields(reaction)
            if not has_rates and (equation := self._equation(reaction, yields)):
                reactions.append({equation: {"rate": over(Term(names[own]), self._size(yields[0][2])).text}})
                continue
            for sign, count, species in yields:
                term = over(times(count, Term(names[own])), self._size(species))
                terms[species].append(term if sign > 0 else Term("-" + term.within(PRODUCT), SUM))
        states = [
            own for own in [*self._species, *self._values] if own not in definitions and not self._is_constant(own)
        ]
        constants = {names[own]: plain(self._start_of(own)) for own in self._values if self._is_constant(own)}
        model = {
            "parameters": constants | self._parameters,
            "definitions": {names[own]: formula for own, formula in definitions.items()},
            "species": {
                names[own]: {
                    "rate": chain(" + ", SUM, terms[own] or [number(0)]).text,
                    "initial": plain(self._start_of(own)),
                }
                for own in states
            },
        }
        return model | {"reactions": reactions} if reactions else model


def plain(term: Term) -> float | str:
    return float(term.text) if term.text.lstrip("-").replace(".", "", 1).replace("e-", "", 1).isdigit() else term.text


def from_sbml(path: PathLike) -> dict[str, Any]:
    """The parameters, definitions, species and reactions of an SBML model, in its own units. It needs the extra `sbml`.

    Species are concentrations, and the sizes of compartments are parameters. What an assignment rule sets is a
    definition. Add a domain, a time, and diffusion in the rates of the species.
    """
    try:
        import libsbml
    except ImportError as error:
        raise ImportError("from_sbml needs libSBML: pip install python-libsbml") from error
    file = Path(path).expanduser()
    file.open().close()
    document = libsbml.readSBMLFromFile(str(file))
    for fault in map(document.getError, range(document.getNumErrors())):
        if fault.isError() or fault.isFatal():
            raise InputError(f"{path}:{fault.getLine()}: {' '.join(fault.getMessage().split())}")
    try:
        if document.getModel() is None:
            raise InputError("the file holds no model")
        if document.isPackageEnabled("comp"):
            options = libsbml.ConversionProperties()
            options.addOption("flatten comp", True)
            if document.convert(options) != libsbml.LIBSBML_OPERATION_SUCCESS:
                raise InputError("libSBML cannot join its submodels into one")
        refuse_the_inexpressible(document)
        return Network(document.getModel()).as_model()
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except RecursionError:
        raise InputError(f"{path}: its formulas are defined in a cycle, or nested too deeply") from None
    except (KeyError, IndexError, AttributeError) as error:
        raise InputError(f"{path}: the model is not valid SBML: a part is missing ({error})") from None


if __name__ == "__main__":
    print_as_yaml(from_sbml, "dapple.sbml", "Prints an SBML model as YAML.")
