"""Networks that libSBML writes here, against their equations in SciPy."""

import subprocess
import sys

import numpy as np
import pytest
import yaml
from scipy.integrate import solve_ivp

import dapple

libsbml = pytest.importorskip("libsbml")


def add(part, formula=None, **attributes):
    for name, value in attributes.items():
        assert getattr(part, f"set{name}")(value) == libsbml.LIBSBML_OPERATION_SUCCESS
    if formula:
        part.setMath(libsbml.parseL3Formula(formula))
    return part


def network():
    document = libsbml.SBMLDocument(3, 2)
    model = document.createModel()
    for name, size in (("cell", 2.0), ("nucleus", 0.5)):
        add(model.createCompartment(), Id=name, Size=size, Constant=True)
    for name, place, is_amount in (
        ("A", "cell", False),
        ("x", "cell", True),
        ("N", "nucleus", False),
        ("E", "cell", False),
    ):
        species = add(model.createSpecies(), Id=name, Compartment=place, InitialAmount=3.0, Constant=False)
        add(species, HasOnlySubstanceUnits=is_amount, BoundaryCondition=name == "E")
    for name in ("k", "gain", "memory"):
        add(model.createParameter(), Id=name, Value=0.4, Constant=name == "k")
    add(model.createFunctionDefinition(), "lambda(s, k, s/(k + s))", Id="saturation")
    add(model.createInitialAssignment(), "2*k + x", Symbol="N")
    add(model.createAssignmentRule(), "piecewise(1, time < 1, 1 + sqrt(memory))", Variable="gain")
    add(model.createRateRule(), "A - memory", Variable="memory")
    for name, taken, made, law in (
        ("pair", {"A": 2, "E": 1}, {"x": 1}, "cell*k*E*A^2 - x/4"),
        ("enter", {"x": 1}, {"N": 1}, "gain*saturation(x, k)"),
    ):
        reaction = add(model.createReaction(), Id=name, Reversible=True)
        for create, counts in ((reaction.createReactant, taken), (reaction.createProduct, made)):
            for species, count in counts.items():
                add(create(), Species=species, Stoichiometry=float(count), Constant=True)
        add(reaction.createKineticLaw(), law)
    add(model.getReaction("enter").getKineticLaw().createLocalParameter(), Id="k", Value=5.0)
    return document


def test_an_imported_network_follows_its_equations():
    libsbml.writeSBMLToFile(network(), "network.xml")
    model = dapple.from_sbml("network.xml")
    assert model == yaml.safe_load(subprocess.check_output([sys.executable, "-m", "dapple.sbml", "network.xml"]))

    def rates(t, amounts):
        a, x, _, memory = amounts
        pair, enter = 2 * 0.4 * 1.5 * (a / 2) ** 2 - x / 4, (1 if t < 1 else 1 + np.sqrt(memory)) * x / (5 + x)
        return [-2 * pair, pair - enter, enter, a / 2 - memory]

    expected = solve_ivp(rates, (0, 2), [3, 3, 3.8 * 0.5, 0.4], rtol=1e-10, atol=1e-10).y[:, -1] / [2, 2, 0.5, 1]
    simulation = dapple.Simulation(model | {"domain": {"size": 1, "points": 2}, "time": {"tolerance": 1e-8}})
    simulation.advance_to(2)
    assert [simulation[name][0] for name in ("A", "x_", "N", "memory")] == pytest.approx(expected, rel=1e-5)
    assert simulation["E"][0] == 1.5


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda model: add(model.createEvent(), Id="dose", UseValuesFromTriggerTime=True), "the event dose"),
        (lambda model: add(model.createAlgebraicRule(), "A - N"), "an algebraic rule"),
        (lambda model: add(model.getRule("memory"), "delay(A, 1)"), "a delay"),
        (lambda model: add(model.createRateRule(), "1", Variable="cell"), "the compartment cell changes"),
    ],
)
def test_what_cannot_be_expressed_is_refused_by_name(change, cause):
    document = network()
    change(document.getModel())
    libsbml.writeSBMLToFile(document, "network.xml")
    with pytest.raises(dapple.InputError, match=f"network.xml: .*{cause}"):
        dapple.from_sbml("network.xml")


def test_each_function_of_mathml_has_its_value():
    small = "sin cos tan sec csc cot sinh cosh tanh sech csch coth arcsin arccos arctan arccot arcsinh arctanh"
    formulas = [f"{name}(-k)" for name in f"{small} abs exp floor ceil".split()]
    formulas += [f"{name}(1/k)" for name in ("arcsec", "arccsc", "arccosh", "arccoth", "ln", "log10", "sqrt")]
    formulas += ["arcsech(k)", "log(2, k)", "root(3, k)", "(-k)^2", "-k^2", "1 - (k - 1)", "1/(k*k)", "factorial(4)"]
    formulas += [
        "xor(k > 0, true)",
        "0 < k < 1 && !(k == 1)",
        "piecewise(1, k > 1, 2, k > 0, 3)",
        "exponentiale*pi",
    ]
    document = network()
    trees = [libsbml.parseL3Formula(formula) for formula in formulas]
    expected = [libsbml.SBMLTransforms.evaluateASTNode(tree, document.getModel()) for tree in trees]
    formulas += ["max(k, 2, 1)", "quotient(-7, 2)", "rem(-7, 2)", "implies(k > 1, false)", "arccsch(-1/0.75)"]
    for number, formula in enumerate(formulas):
        add(document.getModel().createParameter(), Id=f"p{number}", Constant=True)
        add(document.getModel().createInitialAssignment(), formula, Symbol=f"p{number}")
    libsbml.writeSBMLToFile(document, "network.xml")
    model = dapple.from_sbml("network.xml") | {"domain": {"size": 1, "points": 2}, "time": {}}
    parameters = dapple.Simulation(model).parameters
    assert [parameters[f"p{number}"] for number in range(len(formulas))] == pytest.approx(
        [*expected, 2, -3, -1, 1, -np.log(2)]
    )


def test_another_kind_of_file_is_refused(tmp_path):
    (tmp_path / "page.xml").write_text("<html></html>")
    with pytest.raises(dapple.InputError, match="page.xml"):
        dapple.from_sbml("page.xml")
