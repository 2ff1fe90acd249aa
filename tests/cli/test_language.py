"""Each form of the language against its twin, which is written out by hand in real scalars; and its mistakes."""

import base64
import json
import re

import numpy as np
import pytest
import yaml
from driver import settings

PLANE = "domain: {size: [2*pi, 2*pi], points: [16, 12]}\ntime: {dt: 0.002, end: 0.1, tolerance: none}\n"
WALLED = PLANE.replace("12]", "12], boundary: no-flux")
LINE = "domain: {size: 2*pi, points: 16}\ntime: {dt: 0.01, end: 0.1}\n"

# A model, its twin with the species in the same order, and their domain. W1 to W6 are random smooth fields.
TWINS = {
    "reactions": (
        """
parameters: {k: 3, f: 1.5}
species: {A: {rate: lap(A), initial: W1}, B: {initial: W2}, C: {initial: W3}}
reactions:
  - {A + B <-> C: [k, 2], 2A -> B: 0.5, -> C: 0.1*cos(x)}
  - {A + A -> B: 0.25, C + B -> f/2 A + B: {rate: C/(1 + B)}, B ->: 1}
""",
        """
definitions: {bind: 3*A*B - 2*C, pair: 0.75*A^2, cut: C/(1 + B)}
species:
  A: {rate: lap(A) - bind - 2*pair + 0.75*cut, initial: W1}
  B: {rate: -bind + pair - B, initial: W2}
  C: {rate: bind + 0.1*cos(x) - cut, initial: W3}
""",
        PLANE,
    ),
    "indices": (
        """
indices: {a: N, b: N}
parameters:
  N: 3
  m: [[3, 1, 0.2], [0.5, 2, 0.5], [0.1, 1.5, 1]]
  m[2, 3]: 4
  D[a]: 0.1*a
species:
  n[a]:
    rate: D[a]*lap(n[a]) + if(a > 1, n[a - 1], product(b, n[b])) - n[a]*sum(b, (b != a)*m[a, b]*n[b])
    initial: (a == 1)*W1 + (a == 2)*W2 + (a == 3)*W3
    fixed: {x: [a, no-flux]}
reactions:
  n[a] + n[b] -> n[a + b]: (a + b <= N)/2
events:
  - {at: 0.05, set: {"n[a]": "n[a] + a/10", "n[3]": "argmax(b, n[b])/4"}}
""",
        """
species:
  p: {rate: 0.1*lap(p) + p*q*r - p*(q + 0.2*r) - p^2 - p*q, initial: W1, fixed: {x: [1, no-flux]}}
  q: {rate: 0.2*lap(q) + p - q*(0.5*p + 4*r) + p^2/2 - p*q, initial: W2, fixed: {x: [2, no-flux]}}
  r: {rate: 0.3*lap(r) + q - r*(0.1*p + 1.5*q) + p*q, initial: W3, fixed: {x: [3, no-flux]}}
events:
  - {at: 0.05, set: {p: p + 0.1, q: q + 0.2, r: "if(r > max(p, q), 3, if(q > p, 2, 1))/4"}}
""",
        WALLED,
    ),
    "complex": (
        """
parameters: {b: 1 + 0.5i}
species:
  A:
    kind: complex
    rate: div(b*grad(A)) - (1 - 2i)*abs(A)^2*A + conj(A)^2/(2 + 1i*re(A)) + exp(1i*t)
    initial: W1 + 1i*W2
    fixed: {x: [1i, 2]}
events: [{at: 0.05, set: {A: 1i*A}}]
""",
        """
definitions: {P: u^2 + v^2, a: u^2 - v^2, b: -2*u*v}
species:
  u: {rate: lap(u - v/2) - P*(u + 2*v) + (2*a + u*b)/(4 + u^2) + cos(t), initial: W1, fixed: {x: [0, 2]}}
  v: {rate: lap(v + u/2) - P*(v - 2*u) + (2*b - u*a)/(4 + u^2) + sin(t), initial: W2, fixed: {x: [1, 0]}}
events: [{at: 0.05, set: {u: -v, v: u}}]
""",
        WALLED,
    ),
    "vectors": (
        """
parameters: {drift: [0.3, -0.2]}
definitions:
  f: vec(cos(y), sin(y))
  stress: grad(w) + transpose(grad(w)) + trace(grad(w))*identity()/2
species:
  w: {kind: vector, rate: "div(stress) - dot(w, grad(w)) + c*drift", initial: "vec(W1, W2)"}
  c: {rate: "div(dot(identity() + outer(f, f), grad(c))) + w[2]*abs(w)", initial: W3}
""",
        """
definitions: {swell: (ddx(u) + ddy(v))/2, shear: ddy(u) + ddx(v), a: 1 + cos(y)^2, b: sin(2*y)/2}
species:
  u: {rate: ddx(2*ddx(u) + swell) + ddy(shear) - u*ddx(u) - v*ddy(u) + 0.3*c, initial: W1}
  v: {rate: ddx(shear) + ddy(2*ddy(v) + swell) - u*ddx(v) - v*ddy(v) - 0.2*c, initial: W2}
  c: {rate: ddx(a*ddx(c) + b*ddy(c)) + ddy(b*ddx(c) + (3 - a)*ddy(c)) + v*sqrt(u^2 + v^2), initial: W3}
""",
        PLANE,
    ),
    "energies": (
        """
parameters: {kappa: 0.1}
definitions:
  s: 1 + c^2
  h: s^3
  F: >-
    c^4/4 + p*h + kappa/2*abs(grad(c))^2 + (1 + c)/2*abs(grad(p))^2 + lap(p)^2/20 + (mean(p) - 1)^2
    + p*convolve(exp(-9*(x - 0.2)^2 - 9*y^2), p)
species:
  c: {rate: "lap(vardiff(F, c))/50", initial: W1}
  p: {rate: "-vardiff(F, p)/10", initial: W2}
  H: {rate: "ddt(h + t^2) + diff(h, s)", initial: W3}
""",
        """
definitions:
  flow: lap(c^3 + 6*p*c*(1 + c^2)^2 - 0.1*lap(c) + (ddx(p)^2 + ddy(p)^2)/2)/50
  around: convolve(exp(-9*(x - 0.2)^2 - 9*y^2), p) + convolve(exp(-9*(x + 0.2)^2 - 9*y^2), p)
species:
  c: {rate: flow, initial: W1}
  p: {rate: -((1 + c^2)^3 - div((1 + c)*grad(p)) + lap(lap(p))/10 + 2*(mean(p) - 1) + around)/10, initial: W2}
  H: {rate: 6*c*(1 + c^2)^2*flow + 2*t + 3*(1 + c^2)^2, initial: W3}
""",
        PLANE,
    ),
    "a complex energy round an axis": (
        """
definitions: {E: abs(grad(psi))^2*(1 + x) + abs(psi)^4/2}
species:
  psi: {kind: complex, rate: "-(1 + 1i)*vardiff(E, conj(psi))/10", initial: W1 + 1i*W2}
""",
        """
definitions: {a: (u^2 + v^2)*u - div((1 + x)*grad(u)), b: (u^2 + v^2)*v - div((1 + x)*grad(v))}
species:
  u: {rate: (b - a)/10, initial: W1}
  v: {rate: -(a + b)/10, initial: W2}
""",
        PLANE.replace("12]", "12], symmetry: cylindrical"),
    ),
}


def with_waves(text, seed):
    def wave(match):
        a, b, c, d = np.random.default_rng([seed, int(match[1])]).uniform(0.1, 0.3, 4)
        return f"({0.5 + a} + {b}*cos(x + {9 * c})*cos(y) + {d}*sin(2*y - x))"

    return re.sub(r"W(\d)", wave, text)


def plan_of(work):
    return json.loads(work.dapple("check", "model.yaml", "--json").stdout)


@pytest.mark.parametrize("name", TWINS)
def test_a_form_agrees_with_its_twin_and_takes_the_same_passes(work, name):
    *models, domain = TWINS[name]
    states, plans = [], []
    for model in models:
        work.write(with_waves(model, seed=30) + domain + "output: {every: never}\n")
        plans.append(plan_of(work))
        work.run("--fresh")
        states.append(np.array([work.state()[species] for species in plans[-1]["species"]]))
    assert np.ptp(states[0], axis=(1, 2)).min() > 0.01
    assert states[0] == pytest.approx(states[1], abs=1e-10)
    for key in ("method", "scheme", "passes_per_step"):
        assert plans[0][key] == plans[1][key]


def test_check_prints_the_rates_and_the_conserved_sums(work):
    work.write(
        "species: {ES: {}, E: {}, S: {}, P: {}, M: {}, D: {}, idle: {}}\n"
        "reactions: {E + S <-> ES: [2, 3], ES -> E + P: 4, 2 M <-> D: [5, 6]}\n" + LINE
    )
    printed = work.dapple("check", "model.yaml").stdout
    assert "react     E + S <-> ES, at 2*E*S - 3*ES\n" in printed
    sums = {frozenset(own.split(" + ")) for own in re.findall("conserved (.*), by", printed)}
    assert sums == {frozenset(own) for own in (["ES", "E"], ["ES", "S", "P"], ["M", "2*D"])}


def test_complex_functions_have_their_principal_values(work):
    z, w = -0.7 + 0.4j, 0.3 - 1.2j
    expected = {f"{name}(a)": getattr(np, name)(z) for name in "exp log sqrt sin cos sinh cosh".split()}
    expected |= {"a^b": z**w, "a^-3": z**-3, "a^2.5": z**2.5, "2^a": 2**z, "1/a": 1 / z, "a²": z * z}
    expected |= {"arg(a) + 0i": np.angle(z), "product(j, a + j)": (z + 1) * (z + 2)}
    expected["diff(a^3*conj(a), a)"] = 3 * z**2 * z.conjugate()
    values = {f"c{i}": formula for i, formula in enumerate(expected)}
    work.write(
        "indices: {j: 2}\nparameters: {a: -0.7 + 0.4i, b: 0.3 - 1.2i}\nspecies: {u: {rate: 0}}\n"
        + LINE
        + yaml.safe_dump({"diagnostics": {"values": values}})
    )
    work.run()
    row = work.rows()[-1]
    found = [complex(float(row[f"re({name})"]), float(row[f"im({name})"])) for name in values]
    assert found == pytest.approx(list(expected.values()), abs=1e-14)


def test_a_model_may_keep_the_names_of_new_functions(work):
    names = ["i", "sum", "product", "re", "im", "arg", "trace", "vec", "outer", "identity", "ddt", "kind", "indices"]
    work.write(
        yaml.safe_dump({"parameters": dict.fromkeys(names, 1), "species": {"conj": {"rate": " + ".join(names)}}})
        + LINE
        + 'diagnostics: {values: {"conj[mM]": mean(conj)}}'
    )
    work.run()
    assert float(work.rows()[-1]["conj[mM]"]) == pytest.approx(0.1 * len(names))


def test_members_draw_their_own_random_numbers_and_components_share_theirs(work):
    work.write(
        "indices: {i: 2}\nspecies:\n  A[i]: {kind: complex, rate: 0, initial: exp(2i*pi*rand())}\n"
        + LINE
        + "diagnostics:\n  values:\n    off[i]: maximum(abs(abs(A[i]) - 1))\n    apart: mean(abs(A[1] - A[2]))\n"
    )
    work.run()
    row = work.rows()[-1]
    assert float(row["off[1]"]) + float(row["off[2]"]) < 1e-15
    assert float(row["apart"]) > 0.5


def test_a_vector_is_read_whole_written_whole_and_survives_a_restart(work):
    flow = np.random.default_rng(1).uniform(size=(12, 16, 2))
    np.save(work.path / "flow.npy", flow)
    work.write(
        "inputs: {f: {file: flow.npy}}\nspecies:\n  w: {kind: vector, rate: f, initial: 2*f}\n"
        + PLANE
        + "diagnostics: {values: {net: mean(w)}}"
    )
    work.run("--max-steps", "10", code=None)
    (work.path / "flow.npy").unlink()
    work.dapple("resume", work.directory)
    frame = max((work.directory / "fields").iterdir())
    text = re.search(r'Name="w" NumberOfComponents="3"[^>]*>\s*(\S+)', frame.read_text())[1]
    vectors = np.frombuffer(base64.b64decode(text)[8:]).reshape(12, 16, 3)
    assert vectors == pytest.approx(np.dstack([2.1 * flow, np.zeros((12, 16))]))
    assert float(work.rows()[-1]["net[2]"]) == pytest.approx(2.1 * flow[..., 1].mean())

    work.run("--output", "again", *settings(f"inputs.f.file={frame}", "time.end=0"))
    assert work.state(work.path / "again")["w[2]"] == pytest.approx(4.2 * flow[..., 1])


def test_a_picture_sums_up_a_large_family(work):
    work.write("indices: {i: 20}\nspecies:\n  eta[i]: {rate: 0, initial: exp(-(3*x - i)^2)}\n" + LINE)
    work.run()
    report = (work.directory / "report.html").read_text()
    assert all(f"{name}(eta)" in report for name in ("sum", "max", "argmax"))
    assert "eta[7]" not in report


@pytest.mark.parametrize(
    ("method", "transport"),
    [
        ("spectral", "rate: lap(c) - ddx(2*c)"),
        ("spectral", "rate: lap(c), fixed: {x: [1, 0]}"),
        ("finite-volume", "rate: lap(c), fixed: {x: [1, 0]}"),
        ("finite-volume", "rate: div((1 + c)*grad(c))/(1 + x)"),
    ],
)
def test_a_rate_is_the_same_beside_the_walls_wherever_it_stands(work, method, transport):
    work.write(
        f"species:\n  c: {{{transport}, initial: cos(pi*x/2)^2}}\n  H: {{rate: 2*c*ddt(c), initial: cos(pi*x/2)^4}}\n"
        f"domain: {{size: 1, points: 16, boundary: no-flux, method: {method}}}\ntime: {{end: 0.05, tolerance: 1e-6}}\n"
    )
    work.run()
    assert work.state()["H"] == pytest.approx(work.state()["c"] ** 2, abs=1e-3)
    assert (
        "would not meet the walls"
        in work.run(
            *settings("species.c.fixed={}", "species.c.influx.x=[1, 0]", "domain.method=finite-volume"), code=2
        ).stderr
    )


FAMILY = "indices: {i: 3, j: 3}\nspecies:\n  u[i]:\n    rate: "
MISTAKES = [
    ("species: {A: {}}\nreactions:\n  A + Bee -> A: 1", 3, "unknown species 'Bee'"),
    ("species: {A: {}, B: {}}\nreactions:\n  A <-> B -> A: 1", 3, "has one arrow"),
    ("species:\n  A: {}\n  p: {solve: p = A}\nreactions: {A -> p: 1}", 3, "changes p, which has no rate"),
    (FAMILY + "sum(j != i, u[j])", 4, "the condition belongs in the term"),
    ("species:\n  A: {kind: complex, rate: 2j*A}", 2, "or 1i for the imaginary unit"),
    ("species:\n  u: {rate: grad(u)^2}", 2, "write abs(w)^2"),
    ("species:\n  u: {rate: div(identity()*grad(u))}", 2, "their product is dot(a, b)"),
    ("parameters: {k: 1}\nspecies: {A: {}}\nreactions:\n  A -> k: 1", 4, "this is no species"),
    ("species: {A: {}, B: {}}\nreactions:\n  A B -> A: 1", 3, "join species with '+'"),
    ("species: {A: {}}\nreactions:\n  A + -> A: 1", 3, "expected a species"),
    ("species: {A: {}}\nreactions:\n  A = A: 1", 3, "expected an equation"),
    ("species: {A: {}}\nreactions:\n  A <-> 2 A: 1", 3, "takes two constants"),
    ("species: {A: {}}\nreactions:\n  A ->: rand()", 3, "rand() can stand only"),
    ("species: {A: {}}\nmolecules: 5\nreactions:\n  A <->: {rate: A}", 4, "needs both rates"),
    (FAMILY + "u[i + 1]", 4, "the subscript 4 is outside 1 to 3 (at i = 3)"),
    (FAMILY + "u[j]", 4, "the index 'j' has no value here"),
    (FAMILY + "u", 4, "'u' needs a subscript"),
    (FAMILY + "u[i, j]", 4, "has no value here"),
    (FAMILY + "u[i, 1]", 4, "takes 1 subscript, not 2"),
    (FAMILY + "u[x]", 4, "must be a whole number"),
    (FAMILY + "sum(k, 1)", 4, "'k' is no index"),
    (FAMILY + "0\n  u[4]: {rate: 0}", 5, "no such member"),
    (FAMILY.replace("3", "300") + "0", 3, "limit of 256"),
    (FAMILY.replace("j: 3", "j: 9000") + "sum(j, sum(j, sum(j, 1)))", 4, "over the limit"),
    (FAMILY.replace("j: 3", "j: 1e12") + "0", 1, "over the limit"),
    ("parameters:\n  m:\n    - [1, 2]\n    - [3]\nspecies: {u: {rate: 0}}", 4, "this is a list of 1"),
    ("parameters:\n  k[2]: 1\nspecies: {u: {rate: 0}}", 2, "k[1] is missing"),
    ("species:\n  u: {rate: 1i*u}", 2, "this is a complex number"),
    ("species:\n  A: {kind: complex, rate: A < 1}", 2, "'<' cannot take a complex number"),
    ("species:\n  w: {kind: vector, rate: div(w)}", 2, "this is a real number, and a vector is needed"),
    ("species:\n  w: {kind: vector, rate: w*w}", 2, "cannot take a vector"),
    ("species:\n  u:\n    rate: div(vec(1, u))", 3, "one scalar for each axis"),
    ("species:\n  u: {rate: ddt(v)}\n  v: {rate: 1 + ddt(u)}", 3, "cycle: ddt(u) -> ddt(v) -> ddt(u)"),
    ("definitions: {a: ddt(u)}\nspecies:\n  u: {rate: a}", 3, "cycle"),
    ("species:\n  u:\n    rate: vardiff(integral(u^2), u)", 3, "leave out the integral()"),
    ("species:\n  u:\n    rate: vardiff(u^2, 2*u)", 3, "and a species"),
]


@pytest.mark.parametrize(("model", "line", "cause"), MISTAKES, ids=[cause for *_, cause in MISTAKES])
def test_a_mistake_gets_its_line_and_its_cause(work, model, line, cause):
    work.write(f"{model}\n{LINE}")
    message = work.dapple("check", "model.yaml", code=2).stderr
    assert f"model.yaml:{line}:" in message
    assert cause in message


def test_256_grains_share_one_sum(work):
    work.write(
        "indices: {i: 256}\ndefinitions:\n  S: sum(i, eta[i]^2)\nspecies:\n  eta[i]:\n"
        "    rate: lap(eta[i]) + eta[i] - eta[i]^3 - 3*eta[i]*(S - eta[i]^2)\n" + PLANE
    )
    plan = plan_of(work)
    assert len(plan["species"]) == 256
    assert plan["species"]["eta[256]"]["reaction"].endswith("(S - eta[256]^2)")


def test_the_slopes_of_a_large_family_follow_their_closed_form(work):
    work.write(
        """
indices: {i: 70}
species:
  u[i]: {rate: "i/70*lap(u[i])", initial: cos(y)}
domain: {size: [1, 2*pi], points: [2, 2048]}
time: {dt: 0.1, end: 0.2}
diagnostics:
  values:
    error: maximum(sum(i, abs(ddy(u[i]) + exp(-i/70*t)*sin(y))))
    middle: at(argmax(i, -abs(u[i] - exp(-t/2))), 0, 0)
"""
    )
    work.run()
    assert [float(work.rows()[row]["middle"]) for row in (0, -1)] == pytest.approx([1, 35])
    assert float(work.rows()[-1]["error"]) < 1e-9


def test_a_condensate_in_a_trap_is_no_invasion(work):
    work.write(
        """
definitions: {E: abs(grad(psi))^2/2 + x^2/2*abs(psi)^2}
species:
  psi: {kind: complex, rate: "-1i*vardiff(E, conj(psi))", initial: exp(-(x - 1)^2/2)/pi^0.25}
domain: {size: 16, origin: -8, points: 48}
time: {end: 2}
diagnostics: {values: {energy: integral(E), centre: integral(x*abs(psi)^2)}}
"""
    )
    work.run()
    assert [float(work.rows()[-1][name]) for name in ("energy", "centre")] == pytest.approx([1, np.cos(2)], abs=2e-4)


def test_a_part_that_is_only_rounding_is_not_called_rough(work):
    work.write(
        "species: {A: {kind: complex, rate: lap(A)/1e6 + 1e-12i*sign(sin(7*x + 0.1)), initial: cos(x)}}\n" + LINE
    )
    assert "resolves" not in work.run("--set", "time.end=1").stderr


def test_solved_species_may_be_complex_vectors_or_families(work):
    work.write(
        """
indices: {k: 2}
species:
  A:
    kind: complex
    solve: lap(A) - 1i*A = exp(1i*x)
  w:
    kind: vector
    solve: lap(w) + grad(div(w)) = vec(sin(x), sin(x))
  u[k]:
    solve: u[k] - lap(u[k]) = cos(k*y)
domain: {size: [2*pi, 2*pi], points: [8, 8]}
diagnostics:
  values:
    complex: maximum(abs(A + exp(1i*x)/(1 + 1i)))
    vector: maximum(abs(w + vec(1/2, 1)*sin(x)))
    family: maximum(sum(k, abs(u[k] - cos(k*y)/(1 + k^2))))
"""
    )
    work.run()
    assert [float(work.rows()[-1][name]) for name in ("complex", "vector", "family")] == pytest.approx(
        [0] * 3, abs=1e-6
    )
