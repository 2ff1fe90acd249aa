"""Compartments, membranes and curved surfaces, against closed forms."""

import csv
import json
import math
import struct

import numpy as np
import pytest
from driver import Workspace, settings
from PIL import Image
from scipy.optimize import brentq
from scipy.spatial import ConvexHull
from scipy.special import spherical_jn
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkIOXML import vtkXMLImageDataReader, vtkXMLPolyDataReader

QUIET = settings("output.pictures=false")
NESTED = "shape: r < 1, compartments: {core: r < 0.5, ring: r >= 0.5}"


def in_a_box(dimensions, points, keys="shape: r < 1"):
    """Off the centre, so that no symmetry hides an error."""
    radius = f"hypot({', '.join('xyz'[:dimensions])})"
    axes = f"size: {[2.4] * dimensions}, origin: {[-1.21, -1.17, -1.19][:dimensions]}, points: {[points] * dimensions}"
    return f'definitions: {{r: "{radius}"}}\ndomain: {{{axes}, {keys}}}\n'


def last_values(work, model, formulas, *arguments):
    work.write(f"{model}\ndiagnostics: {json.dumps({'values': {f'v{i}': own for i, own in enumerate(formulas)}})}\n")
    work.run("--fresh", *QUIET, *arguments)
    return [float(work.rows()[-1][f"v{i}"]) for i in range(len(formulas))]


def binding_mode(axis):
    """The slowest mode of a unit ball that is odd along an axis, with the formula of its error on the membrane."""

    def bound(k):
        return 2 * spherical_jn(1, k) / (1.2 - k**2)

    k = brentq(lambda k: k * spherical_jn(1, k, True) + 2 * spherical_jn(1, k) - bound(k), 0.2, 1.09)
    species = f"""\
parameters: {{k: {k}}}
species:
  c: {{rate: lap(c), initial: (sin(k*r)/(k*r) - cos(k*r))*{axis}/(k*r^2), influx: {{shape: a - 2*c}}}}
  a: {{surface: shape, rate: 0.1*lap(a) + 2*c - a, initial: {bound(k)}*{axis}}}
"""
    return species, f"a - {bound(k)}*{axis}*exp(-k^2*t)"


BINDING, BINDING_ERROR = binding_mode("z")
# Each has its dimensions, the keys of its domain, its species, an error, and the most that it may be on the finer grid.
ORDERS = {
    "circle": (
        2,
        "shape: r < 1",
        "species: {u: {surface: shape, rate: lap(u)/9, initial: x^3 - 3*x*y^2}}",
        "u - (x^3 - 3*x*y^2)*exp(-t)",
        2e-4,
    ),
    "sphere": (
        3,
        "shape: r < 1",
        "species: {u: {surface: shape, rate: lap(u)/12, initial: 5*x*y*z}}",
        "u - 5*x*y*z*exp(-t)",
        5e-4,
    ),
    "torus": (
        3,
        'shape: "hypot(hypot(x, y) - 0.7, z) < 0.35"',
        'species: {u: {surface: shape, rate: "0.1*(lap(u) + z/0.35^2*(2 - 0.7/hypot(x, y)))", initial: z}}',
        "u - z",
        3e-4,
    ),
    "binding in a ball": (3, "shape: r < 1", BINDING, BINDING_ERROR, 6e-5),
    "a leaking core": (
        2,
        NESTED,
        "species:\n"
        "  n: {compartment: core, rate: lap(n) + 4, initial: 7/12 - r^2, influx: {core: 3*(c - n)}}\n"
        "  c: {compartment: ring, rate: lap(c), initial: -log(2*r)/2, influx: {core: 3*(n - c)},\n"
        "      fixed: {shape: -log(2)/2}}",
        "n - 7/12 + r^2",
        2e-3,
    ),
}


@pytest.mark.parametrize("name", ORDERS)
def test_the_order_is_two(work, name):
    dimensions, keys, species, error, allowed = ORDERS[name]
    coarse, fine = (
        last_values(
            work,
            f"{species}\n{in_a_box(dimensions, points, keys)}time: {{end: 0.5, tolerance: 1e-6}}",
            [f"sqrt(mean(({error})^2))"],
        )[0]
        for points in ((32, 64) if dimensions == 2 else (20, 40))
    )
    assert fine < allowed
    assert math.log2(coarse / fine) > 1.7


REVOLVED, REVOLVED_ERROR = binding_mode("y")
# Each has its model, and the right value and the allowed error of each diagnostic.
PROBLEMS = {
    "a partition coefficient": (
        "species:\n  a: {compartment: water, rate: lap(a), initial: 1, influx: {oil: 1e6*(b - 5*a)}}\n"
        "  b: {compartment: oil, rate: 0.25*lap(b), influx: {oil: 1e6*(5*a - b)}}\n"
        "domain: {size: 4, origin: -2.013, points: 200, boundary: no-flux, compartments: {water: x < 0, oil: x >= 0}}\n"
        "time: {end: 0.1}",
        {"integral(b)": (20 / 7 * math.sqrt(0.025 / math.pi), 4e-4), "integral(a) + integral(b)": (2.013, 1e-10)},
    ),
    "a fast sigmoidal pump, and a potential that changes its sign at the wall": (
        "definitions: {pump: 20*c^4/(0.1^4 + c^4)}\nspecies:\n"
        "  c: {compartment: cell, rate: 0.1*lap(c), initial: 1, fixed: {x: [1, no-flux]}, influx: {cell: -pump}}\n"
        "  m: {surface: cell, rate: pump - m}\n"
        "  p: {compartment: cell, rate: lap(p), initial: 1 - x/0.8, fixed: {x: [1, no-flux]},\n"
        "      influx: {cell: -100*sinh(p + 0.02)}}\n"
        "domain: {size: 1, points: 20, boundary: no-flux, compartments: {cell: x < 0.81}}\ntime: {end: 30}",
        {"mean(m)": (0.1200155, 1e-5), "influx(p, x_low)": (1.02 / 0.82, 1e-4)},  # from the root of the steady flux
    ),
    "a ball as a body of revolution": (
        f'{REVOLVED}definitions: {{r: "hypot(x, y)"}}\ntime: {{end: 1}}\n'
        "domain: {size: [1.2, 2.4], origin: [0, -1.2], points: [24, 48], symmetry: cylindrical, shape: r < 1}",
        {f"maximum(abs({REVOLVED_ERROR}))": (0, 1e-3), "integral(1 + 0*a)": (4 * math.pi, 5e-3)},
    ),
    "a cell in an electric field": (
        "species:\n  inner: {compartment: core, solve: lap(inner) = 0, influx: {core: 100*(V - inner + outer)}}\n"
        "  outer: {compartment: ring, solve: lap(outer) = 0, influx: {core: 100*(inner - outer - V)},\n"
        "          fixed: {shape: -x}}\n"
        f"  V: {{surface: core, rate: 100*(inner - outer - V)}}\n{in_a_box(2, 48, NESTED)}time: {{end: 10}}",
        {"at(V, 0.5, 0)": (0.8, 4e-3)},
    ),
    "drift, a fourth derivative, an event and a history on a circle": (
        'species:\n  d: {surface: shape, rate: "-div(d*vec(-y, x))", initial: 2 + x}\n'
        "  h: {surface: shape, rate: -0.01*lap(lap(h))}\n"
        f"{in_a_box(2, 32)}events: [{{at: 0.5, set: {{h: x^2 - y^2}}}}]\ntime: {{end: 1}}",
        {
            "2*mean(d*y)": (math.sin(1), 4e-3),
            "2*mean(h*(x^2 - y^2))": (math.exp(-0.08), 1e-3),
            "at(time_integral(h), 1, 0)": ((1 - math.exp(-0.08)) / 0.16, 4e-3),
        },
    ),
    "separate cells": (
        "species:\n  c: {compartment: cells, rate: 5*lap(c), initial: x, influx: {cells: -0.1*c}}\n"
        "  m: {surface: cells, rate: lap(m) + 0.1*c}\ntime: {end: 1}\ndomain:\n  size: [3, 1]\n  points: [48, 16]\n"
        '  compartments: {cells: "hypot(mod(x, 1) - 0.5, y - 0.5) < 0.3"}',
        {
            "at(c, 2.5, 0.5)": (2.5 * math.exp(-2 / 3), 0.01),
            "at(m, 0.8, 0.5)": (0.075 * (1 - math.exp(-2 / 3)), 4e-4),
            "regions(m > 0)": (3, 0),
        },
    ),
    "a hemisphere on a wall": (
        "species: {u: {surface: shape, rate: lap(u), initial: x}}\ntime: {end: 0.5}\ndomain:\n  size: [2.4, 2.4, 1.2]\n"
        '  origin: [-1.2, -1.2, 0]\n  points: [32, 32, 16]\n  boundary: no-flux\n  shape: "hypot(x, y, z) < 1"',
        {"maximum(abs(u - x*exp(-1)))": (0, 4e-4), "integral(1)": (2 * math.pi, 0.01)},
    ),
}


@pytest.mark.parametrize("name", PROBLEMS)
def test_a_problem_has_its_value(work, name):
    model, expected = PROBLEMS[name]
    found = last_values(work, model, list(expected))
    assert found == [pytest.approx(value, abs=error) for value, error in expected.values()]


def lumpy_cell(dimensions, points):
    """Its parameters change the shapes, and no kernel."""
    lumps = "0.12*sin(3*x + p)*cos(2*y + q)" + ("*cos(2*z + p*q)" if dimensions == 3 else "")
    keys = f"shape: r < 0.95 + {lumps}, compartments: {{core: r < 0.5 + {lumps}, ring: r >= 0.5 + {lumps}}}"
    return f"""\
parameters: {{p: 0, q: 0, k: 3}}
species:
  free: {{compartment: ring, rate: 0.2*lap(free), initial: 1 + x/2}}
  docked: {{surface: core, rate: 0.1*lap(docked), initial: rand()}}
  stored: {{compartment: core, rate: 0.1*lap(stored)}}
reactions:
  free -> docked: k/(1 + docked)
  docked <-> stored: [2, 0.5]
{in_a_box(dimensions, points, keys)}time: {{end: 0.5}}
output: {{every: 0.25}}
diagnostics:
  values: {{total: integral(free) + integral(docked) + integral(stored), inside: integral(stored)}}
"""


CELL = lumpy_cell(2, 32)


@pytest.fixture(scope="module")
def cell(tmp_path_factory):
    work = Workspace(tmp_path_factory.mktemp("cell"), CELL)
    work.run()
    return work


def surfaces_of(work):
    return {path.name: path.read_bytes() for path in work.directory.glob("surfaces/*")}


@pytest.mark.parametrize(("model", "shapes"), [(CELL, 6), (lumpy_cell(3, 24), 2)], ids=["2D", "3D"])
def test_what_one_side_loses_the_other_gains(work, model, shapes):
    work.write(model)
    for p, q in np.random.default_rng(1).uniform(0, 6, (shapes, 2)):
        work.run("--fresh", *QUIET, *settings(f"parameters.p={p}", f"parameters.q={q}"))
        first, *_, last = work.rows()
        assert float(last["total"]) == pytest.approx(float(first["total"]), rel=1e-13)
        assert float(last["inside"]) > 0.1 * float(last["total"])


def test_a_restart_changes_no_bit(work, cell):
    work.write(CELL)
    work.run("--max-steps", "7", code=75)
    work.run()
    assert (work.results(), surfaces_of(work)) == (cell.results(), surfaces_of(cell))


def test_two_devices_change_no_bit(work, cell):
    work.write(CELL)
    assert json.loads(work.run("--json", *work.contexts(2)).stdout)["shards"] == 2
    assert (work.results(), surfaces_of(work)) == (cell.results(), surfaces_of(cell))


def test_a_sweep_over_shapes_keeps_each_member(work, cell):
    work.write(CELL)
    work.dapple("sweep", "model.yaml", "--output", "sweep", "--vary", "parameters.p=1,0", "--vary", "parameters.k=1,3")
    with (work.path / "sweep/sweep.csv").open() as file:
        inside = [row["inside"] for row in csv.DictReader(file)]
    assert len(set(inside)) == 4
    assert inside[-1] == cell.rows()[-1]["inside"]


def read_with_vtk(reader, path):
    reader.SetFileName(str(path))
    reader.Update()
    return reader.GetOutput()


def test_vtk_reads_the_membrane_and_the_compartments(cell):
    mesh = read_with_vtk(vtkXMLPolyDataReader(), max(cell.directory.glob("surfaces/*.vtp")))
    x, y, _ = vtk_to_numpy(mesh.GetPoints().GetData()).T
    assert np.hypot(x, y) == pytest.approx(0.5 + 0.12 * np.sin(3 * x) * np.cos(2 * y), abs=1e-6)
    assert mesh.GetNumberOfLines() == len(x)
    assert (cell.directory / "surfaces.pvd").read_text().count("<DataSet") == 3

    image = read_with_vtk(vtkXMLImageDataReader(), max(cell.directory.glob("fields/*.vti")))
    radius = np.array([math.hypot(*image.GetPoint(i)) for i in range(image.GetNumberOfPoints())])
    free, stored = (vtk_to_numpy(image.GetPointData().GetArray(name)) for name in ("free", "stored"))
    assert np.isnan(free[radius < 0.3]).all()
    assert np.isfinite(stored[radius < 0.3]).all()
    assert np.isnan(stored[radius > 0.7]).all()
    assert np.isfinite(free[abs(radius - 0.7) < 0.05]).all()


def write_sphere(path, missing=0):
    """Points along a spiral, whose triangles have no common orientation."""
    turns = np.arange(600) + 0.5
    z, angle = 1 - turns / 300, turns * math.pi * (1 + math.sqrt(5))
    points = np.stack([np.sqrt(1 - z**2) * np.cos(angle), np.sqrt(1 - z**2) * np.sin(angle), z], 1).astype("<f4")
    faces = ConvexHull(points).simplices[missing:]
    lines = [" ".join(f"{own:.17g}" for own in point) for point in points]
    corners = [" ".join(map(str, face)) for face in faces]
    if path.suffix == ".stl":
        facets = b"".join(bytes(12) + points[face].tobytes() + bytes(2) for face in faces)
        path.write_bytes(b"solid".ljust(80) + struct.pack("<I", len(faces)) + facets)
    elif path.suffix == ".obj":
        path.write_text("\n".join([f"v {line}" for line in lines] + [f"f {a} {b} {c}" for a, b, c in faces + 1]))
    else:
        header = ["ply", "format ascii 1.0", "element vertex 600", *(f"property float {axis}" for axis in "xyz")]
        header += [f"element face {len(faces)}", "property list uchar int vertex_indices", "end_header"]
        path.write_text("\n".join(header + lines + [f"3 {own}" for own in corners]))


def on_a_file(name, condition, points):
    return (
        f"inputs: {{body: {{file: {name}}}}}\nspecies: {{u: {{surface: shape, rate: lap(u), initial: z}}}}\n"
        f"{in_a_box(3, points, f'boundary: no-flux, shape: {condition}')}time: {{end: 0.5}}"
    )


ON_THE_SPHERE = {"integral(1)": 4 * math.pi, "3*mean(u*z)": math.exp(-1)}


def test_each_kind_of_mesh_gives_its_surface(work):
    found = []
    for name in ("sphere.stl", "sphere.obj", "sphere.ply"):
        write_sphere(work.path / name)
        found.append(last_values(work, on_a_file(name, "body < 0", 24), list(ON_THE_SPHERE)))
    assert found[0] == found[1] == found[2] == pytest.approx(list(ON_THE_SPHERE.values()), rel=0.025)

    (work.path / "own.vtp").write_bytes(max(work.directory.glob("surfaces/*.vtp")).read_bytes())
    again = last_values(work, on_a_file("own.vtp", "body < 0", 24), list(ON_THE_SPHERE))
    assert again == pytest.approx(found[0], rel=0.025)


def test_a_surface_alone_resumes_without_its_mesh_file(work):
    write_sphere(work.path / "sphere.stl")
    last_values(work, on_a_file("sphere.stl", "body < 0", 24), list(ON_THE_SPHERE))
    whole = surfaces_of(work), work.rows()
    work.run("--fresh", "--max-steps", "7", *QUIET, code=75)
    (work.path / "sphere.stl").unlink()
    work.dapple("resume", work.directory)
    assert (surfaces_of(work), work.rows()) == whole


def test_a_mask_gives_the_smooth_surface_of_its_pixels(work):
    z, y, x = np.ix_(*(start + (np.arange(32) + 0.5) * 2.4 / 32 for start in (-1.19, -1.17, -1.21)))
    np.save(work.path / "mask.npy", x**2 + y**2 + z**2 < 1)
    found = last_values(work, on_a_file("mask.npy", "body == 1", 32), list(ON_THE_SPHERE))
    assert found == pytest.approx(list(ON_THE_SPHERE.values()), rel=0.005)


def test_an_open_mesh_is_refused(work):
    write_sphere(work.path / "open.obj", missing=1)
    work.write(on_a_file("open.obj", "body < 0", 8))
    assert "open.obj is not closed, so it has no inside: 3 edges" in work.refused()


def test_a_mesh_that_leaves_a_periodic_box_is_refused(work):
    write_sphere(work.path / "ball.obj")
    work.write(on_a_file("ball.obj", "body < 0", 8))
    assert "and the periodic box from 0 to" in work.refused(
        *settings("domain.origin=[0,0,0]", "domain.boundary=periodic")
    )


def test_a_contact_sheet_shows_a_species_only_where_it_lives(work):
    species = "species: {c: {compartment: ring, rate: 0, initial: a}, u: {surface: core, rate: 0, initial: a}}\n"
    work.write(f"parameters: {{a: 1}}\n{species}{in_a_box(2, 24, NESTED)}time: {{dt: 1, steps: 0}}")
    for shown, radii in (("c", [False, False, True]), ("u", [False, True, False])):
        work.dapple("sweep", "model.yaml", "--vary", "parameters.a=1,2", "--show", shown)
        sheet = np.asarray(Image.open(work.path / "runs/model-sweep/sweep.png").convert("RGB"))
        coloured = sheet[:, :136].max(2) - sheet[:, :136].min(2) > 40
        y, x = np.argwhere(coloured).mean(0).round().astype(int)
        assert [coloured[y, x + step - 2 : x + step + 3].any() for step in (0, 27, 40)] == radii
        # The lower value is the bottom of the scale, where a 0 outside would put it in the middle.
        assert sheet[:, :136][coloured][:, 1].max() < 60


INNER, OUTER = "n: {compartment: core, rate: lap(n)}", "c: {compartment: ring, rate: lap(c)}"
COAT = "u: {surface: shape, rate: lap(u)}"


@pytest.mark.parametrize(
    ("species", "keys", "more", "cause"),
    [
        (INNER, "compartments: {core: r < 0.5, ring: r > 0.45}", "", "ring overlaps core"),
        (INNER, "compartments: {core: r < -1}", "", "core: this compartment is empty"),
        (INNER, "compartments: {cores: r < 1}", "", "'core' is no compartment; did you mean 'cores'"),
        (COAT, "shape: abs(r - 1) < 0.02", "", "thinner than the grid can hold"),
        (COAT, "shape: abs(r - 1) < 2e-4", "", "thinner than the grid can hold"),
        (
            "n: {compartment: core, rate: lap(n), influx: {core: c}}, " + OUTER,
            "compartments: {core: r < 0.5, ring: r >= 0.5 and r < 0.52}",
            "",
            "ring: this has a sheet or a gap that is thinner",
        ),
        ("a: {initial: 1}, " + INNER, NESTED, "reactions: {a -> n: 1}", "would change a, which fills the whole domain"),
        (COAT, "shape: r < 100", "", "has no edge inside the box"),
        (f"{OUTER}, n: {{compartment: core, rate: c}}", NESTED, "", "c lives in ring, and n in core"),
        (f"{INNER}, {OUTER}", NESTED, "diagnostics: {values: {v: mean(c + n)}}", "no place has both"),
        (f"{COAT}, c: {{rate: lap(c) + u}}", "shape: r < 1", "", "They can meet only in an influx"),
        (f"{INNER}, u: {{surface: shape, rate: n}}", NESTED, "", "which it does not touch"),
        ("c: {rate: lap(c), influx: {core: 1}}", NESTED, "", "passes freely through the edge of core"),
        (COAT, "shape: r < 1", "diagnostics: {spectrum: [u]}", "a spectrum needs a field that fills a volume"),
        (COAT, "shape: r < 1", "diagnostics: {tips: [u, u - 1]}", "tips need a field that fills a volume"),
        ('u: {surface: shape, rate: "-fraclap(u, 0.5)"}', "shape: r < 1", "", "there are compartments or surfaces"),
    ],
)
def test_a_mistake_is_named(work, species, keys, more, cause):
    work.write(f"species: {{{species}}}\n{in_a_box(2, 24, keys)}time: {{end: 1}}\n{more}")
    assert cause in work.refused()
