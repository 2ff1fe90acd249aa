"""Stacks, display tables, missing values and calibrations mean what the programs that wrote them mean."""

import itertools
import json
import shutil

import h5py
import numpy as np
import pytest
import tifffile
import yaml
from driver import settings
from PIL import Image
from test_input_files import RAMP, refusal, write_netcdf

MODEL = """\
inputs: {f: {file: f.tif}}
species: {u: {rate: 0, initial: f}}
domain: {like: f, boundary: no-flux}
time: {dt: 1, steps: 0}
output: {pictures: false}
"""
BYTES = RAMP.astype("u1")
STACK = np.arange(2 * 3 * 5 * 12, dtype="u2").reshape(2, 3, 5, 3, 4)  # frames, channels, slices
GREEN = np.outer([0, 257, 0], np.arange(256)).astype("u2")
NO_DATA, MAP_KEYS = 42113, (34735, "H", 12, (1, 1, 0, 2, 1024, 0, 1, 1, 3076, 0, 1, 9001))
MAP = [(33550, "d", 3, (30, 20, 0)), (33922, "d", 6, (0, 0, 0, 500000, 4100000, 0)), MAP_KEYS]


@pytest.fixture
def work(work):
    work.write(MODEL)
    return work


def read(work, entry, *changes):
    """The values in the run's copy of the input."""
    shutil.rmtree(work.path / "runs", ignore_errors=True)
    work.run(*settings(f"inputs.f={{file: {entry}}}", *changes))
    with h5py.File(work.directory / "inputs/f.h5") as copy:
        return copy["values"][...]


def rows(work, entry, *changes):
    """The same, in a picture's order."""
    return read(work, entry, *changes)[..., ::-1, :]


def box(work, entry, *changes):
    read(work, entry, *changes)
    domain = yaml.safe_load((work.directory / "config.yaml").read_text())["domain"]
    return [[float(value) for value in domain[key]] for key in ("points", "size", "origin")]


def described(work, entry, *changes):
    printed = work.dapple("check", "model.yaml", "--json", *settings(f"inputs.f={{file: {entry}}}", *changes))
    return json.loads(printed.stdout)["inputs"]["f"]


def write_tiff(work, values, **options):
    tifffile.imwrite(work.path / "f.tif", values, **{"photometric": "minisblack", **options})


@pytest.mark.parametrize("order", ["".join(order) for order in itertools.permutations("TCZ")])
def test_channels_and_frames_are_never_slices(work, order):
    stored = STACK.transpose(["TCZ".index(letter) for letter in order] + [3, 4])
    for writer in [{"ome": True}, {}] + [{"imagej": True}] * (order == "TZC"):
        write_tiff(work, stored, metadata={"axes": order + "YX"}, **writer)
        assert np.array_equal(rows(work, "f.tif, component: 2, frame: 1, raw: true"), STACK[1, 2])
        assert "3 channels; 'component'" in refusal(work, "f.tif, frame: 0")
        assert "2 frames; 'frame'" in refusal(work, "f.tif, component: 0")
    assert np.array_equal(rows(work, "f.tif, component: 1, frame: 0, slice: 3, raw: true"), STACK[0, 1, 3])


def test_pages_that_may_be_no_slices_are_refused_in_3d(work):
    write_tiff(work, STACK[0])
    assert "which axes" in refusal(work, "f.tif")
    assert np.array_equal(rows(work, "f.tif, component: 6, raw: true"), STACK[0, 1, 1])
    with tifffile.TiffWriter(work.path / "f.tif", ome=True) as file:
        for image in STACK[:, 0]:
            file.write(image, photometric="minisblack", metadata={"axes": "ZYX"})
    assert "2 images" in refusal(work, "f.tif")
    write_tiff(work, STACK[0, 0], imagej=True, metadata={"axes": "TYX"})
    assert "If they are slices" in refusal(work, "f.tif", "domain.size=[1, 1, 1]")
    write_netcdf(work.path / "f.nc", STACK[0, :, 0], {"band": None, "y": None, "x": None})
    assert "dimension 'band'" in refusal(work, "f.nc, dataset: d")


def test_ome_planes_are_where_the_description_puts_them(work):
    def plane(page, channel, z, file):
        return f'<TiffData IFD="{page}" FirstC="{channel}" FirstZ="{z}"><UUID>urn:{file}</UUID></TiffData>'

    planes = plane(0, 0, 0, "other") + plane(1, 0, 1, "other") + plane(1, 1, 0, "own") + plane(0, 1, 1, "own")
    pixels = f'<Pixels DimensionOrder="XYZCT" SizeZ="2" SizeC="2" SizeT="1">{planes}</Pixels>'
    write_tiff(work, STACK[0, 0, :2], description=f'<OME UUID="urn:own"><Image>{pixels}</Image></OME>', metadata=None)
    assert np.array_equal(rows(work, "f.tif, raw: true"), STACK[0, 0, 1::-1])


def test_a_display_table_changes_no_value(work):
    imagej = {"description": "ImageJ=1.54f\n", "metadata": None}
    for table in ({"photometric": "palette", "colormap": GREEN}, {"photometric": "miniswhite"}):
        for writer in (imagej, {"ome": True}, {"extratags": MAP}):
            write_tiff(work, BYTES, **table, **writer)
            assert np.array_equal(rows(work, "f.tif"), RAMP / 255), writer
        write_tiff(work, BYTES, **table)
        assert np.array_equal(rows(work, "f.tif, raw: true"), RAMP)
    tifffile.imwrite(work.path / "f.tif", RAMP > 4)
    assert np.array_equal(rows(work, "f.tif"), RAMP > 4)


def test_calibrated_values(work):
    write_tiff(work, (RAMP + 32763).astype("u2"), imagej=True, metadata={"cf": 0, "c0": -32768.0, "c1": 1.0})
    for entry in ("f.tif", "f.tif, raw: true"):
        assert np.array_equal(rows(work, entry), RAMP - 5)
    write_tiff(work, BYTES, imagej=True, metadata={"cf": 4, "c0": 2.0, "c1": 1.0})
    assert "no straight line" in refusal(work, "f.tif")
    items = '<Item sample="0" role="scale">0.5</Item><Item sample="0" role="offset">-3</Item>'
    write_tiff(work, BYTES, extratags=[(42112, "s", 0, f"<GDALMetadata>{items}</GDALMetadata>")])
    assert np.array_equal(rows(work, "f.tif"), RAMP / 2 - 3)
    assert np.array_equal(rows(work, "f.tif, raw: true"), RAMP)


def test_the_stored_numbers_of_a_png(work):
    labels = Image.fromarray(BYTES % 4).convert("P")
    labels.putpalette([0, 0, 0, 255, 0, 0, 0, 255, 0, 9, 9, 9])
    for picture, options, expected in [
        (labels, {"bits": 2, "transparency": 0}, RAMP % 4),
        (Image.fromarray(BYTES).convert("RGB"), {}, RAMP),
        (Image.fromarray(RAMP.astype("u2") * 5000), {}, RAMP * 5000),
        (Image.fromarray(RAMP > 4), {}, RAMP > 4),
    ]:
        picture.save(work.path / "f.png", **options)
        assert np.array_equal(rows(work, "f.png, raw: true"), expected)
    labels.convert("RGB").save(work.path / "f.png")
    assert "needs a 'component'" in refusal(work, "f.png, raw: true")


def test_what_a_map_lacks_is_missing(work):
    expected, shown = np.where(RAMP == 7, -1, RAMP), RAMP != 7
    for values, options in [
        (BYTES, {"photometric": "palette", "colormap": GREEN, "extratags": [(NO_DATA, "s", 0, "7")]}),
        (np.dstack([BYTES] * 3), {"photometric": "rgb", "extratags": [(NO_DATA, "s", 0, "7")]}),
        (np.where(shown, RAMP, -np.inf), {"extratags": [(NO_DATA, "s", 0, "-inf")]}),
        (np.dstack([BYTES] * 3 + [shown * np.uint8(255)]), {"photometric": "rgb", "extratags": MAP}),
    ]:
        write_tiff(work, values, **options)
        assert np.array_equal(rows(work, "f.tif, raw: true, missing: -1"), expected), options
    write_tiff(work, BYTES, extratags=MAP)
    write_tiff(work, shown, photometric="mask", subfiletype=4, append=True, metadata=None)
    assert np.array_equal(rows(work, "f.tif, raw: true, missing: -1"), expected)
    write_tiff(work, BYTES, extratags=MAP)
    tifffile.imwrite(work.path / "f.tif.msk", shown * np.uint8(255))
    assert "1 missing value" in refusal(work, "f.tif")


def test_netcdf_compares_in_the_stored_type(work):
    path, entry, plain = work.path / "f.nc", "f.nc, dataset: d, missing: -1", {"y": None, "x": None}
    limits = {"valid_range": np.array([121, 130], "u1").view("i1"), "missing_value": np.uint8(129).view("i1")}
    write_netcdf(path, (BYTES + 120).view("i1"), plain, "i1", _Unsigned="True", **limits)
    assert np.array_equal(read(work, entry), np.where(np.isin(RAMP, [0, 9, 11]), -1, RAMP + 120))
    write_netcdf(path, RAMP / 4 + 300, plain, "i2", scale_factor=0.25, add_offset=300.0, valid_range=[185.5, 331.5])
    assert np.array_equal(read(work, entry), RAMP / 4 + 300)
    for kind in ("i2", "u4", "f4"):
        write_netcdf(path, np.ma.masked_equal(RAMP.astype(kind), 5), plain, kind, fill=False)
        assert np.array_equal(read(work, entry), np.where(RAMP == 5, -1, RAMP)), kind
    write_netcdf(path, (RAMP > 4) * 255, plain, "u1")
    assert np.array_equal(read(work, entry), (RAMP > 4) * 255)


def write_image(path, extent, point_arrays, cell_arrays):
    def arrays(named):
        texts = {name: " ".join(map(str, np.ravel(values) * 1)) for name, values in named.items()}
        return "".join(f'<DataArray type="UInt8" Name="{key}" format="ascii">{texts[key]}</DataArray>' for key in texts)

    path.write_text(
        f'<VTKFile type="ImageData" version="1.0"><ImageData WholeExtent="{extent}" Origin="1 2 0" Spacing="0.5 2 1">'
        f'<Piece Extent="{extent}"><PointData>{arrays(point_arrays)}</PointData>'
        f"<CellData>{arrays(cell_arrays)}</CellData></Piece></ImageData></VTKFile>"
    )


def test_what_vtk_hides_is_missing(work):
    first = RAMP == 0
    for extent, points, cells in [
        ("0 3 0 2 0 0", {"f": RAMP, "vtkValidPointMask": ~first}, {}),
        ("0 3 0 2 0 0", {"f": RAMP, "vtkGhostType": 1 + first}, {}),
        ("0 4 0 3 0 0", {}, {"f": RAMP, "vtkGhostType": 32 * first}),
        ("0 4 0 3 0 0", {"vtkGhostType": [2] + [0] * 19}, {"f": RAMP}),
    ]:
        write_image(work.path / "f.vti", extent, points, cells)
        assert np.array_equal(read(work, "f.vti, missing: -1"), np.where(first, -1, RAMP)), (points, cells)
    ghosts = np.array([[1] * 4, [0] * 4])
    write_image(work.path / "0.vti", "0 3 0 1 0 0", {"f": RAMP[:2]}, {})
    write_image(work.path / "1.vti", "0 3 1 2 0 0", {"f": RAMP[1:] * (1 - ghosts), "vtkGhostType": ghosts}, {})
    (work.path / "f.pvti").write_text(
        '<VTKFile type="PImageData"><PImageData WholeExtent="0 3 0 2 0 0">'
        '<Piece Source="0.vti"/><Piece Source="1.vti"/></PImageData></VTKFile>'
    )
    assert np.array_equal(read(work, "f.pvti"), RAMP)


def test_a_domain_like_a_microscope_s_picture(work):
    sizes = {"PhysicalSizeX": 0.325, "PhysicalSizeY": 0.5, "PhysicalSizeZ": 400, "PhysicalSizeZUnit": "nm"}
    for options in (
        {"imagej": True, "resolution": (1 / 0.325, 2), "metadata": {"axes": "ZYX", "unit": "um", "spacing": 0.4}},
        {"ome": True, "metadata": {"axes": "ZYX", **sizes}},
    ):
        write_tiff(work, STACK[0, 0], **options)
        assert box(work, "f.tif") == [[4, 3, 5], [1.3, 1.5, 2], [0, 0, 0]]
    assert box(work, "f.tif", "domain.points=[8, 6, 5]", "domain.origin=[1, 1, 1]")[:2] == [[8, 6, 5], [1.3, 1.5, 2]]
    assert described(work, "f.tif")["calibration"] == "0.325 x 0.5 x 0.4 µm apart, 1.3 x 1.5 x 2 µm in all"
    write_tiff(work, STACK[0, 0], resolution=(100, 50), resolutionunit="centimeter")
    assert box(work, "f.tif, slice: 0")[1] == [0.04, 0.06]
    assert "none along z" in refusal(work, "f.tif")
    for dots, size in ((254, [4e-4, 3e-4]), (72, [4, 3])):
        Image.fromarray(BYTES).save(work.path / "f.png", dpi=(dots, dots))
        assert box(work, "f.png")[1] == size
    assert "no field among the inputs" in refusal(work, "f.png", "domain.like=g")


def test_a_domain_like_a_map_has_its_points_at_the_samples(work):
    write_tiff(work, BYTES, extratags=MAP)
    assert box(work, "f.tif") == [[4, 3], [120, 60], [500000, 4099940]]
    assert box(work, "f.tif", "domain.boundary=periodic")[2] == [500015, 4099950]
    south_up = (34264, "d", 16, (30, 0, 0, 5, 0, 20, 0, 7, 0, 0, 0, 0, 0, 0, 0, 1))
    write_tiff(work, BYTES, extratags=[south_up, MAP_KEYS])
    assert box(work, "f.tif")[2] == [5, 7]
    assert np.array_equal(read(work, "f.tif, raw: true"), RAMP)
    write_netcdf(work.path / "f.nc", RAMP[::-1].T, {"lon": [7, 7.5, 8, 8.5], "lat": [54, 52, 50]})
    for boundary, origin in (("no-flux", [6.75, 49]), ("periodic", [7, 50])):
        assert box(work, "f.nc, dataset: d", f"domain.boundary={boundary}") == [[4, 3], [2, 6], origin]
        assert np.array_equal(work.state()["u"], RAMP)
    np.save(work.path / "f.npy", np.stack([RAMP] * 2))
    assert box(work, "f.npy, component: 1") == [[4, 3], [4, 3], [0, 0]]


def test_a_box_that_contradicts_the_calibration_is_warned_of(work):
    write_tiff(work, BYTES, extratags=MAP)
    assert "measures 120 x 60 m" in work.run(*settings("domain.size=[12, 6]", "domain.origin=[0, 0]")).stderr
    assert "shifted" in described(work, "f.tif", "domain.origin=[500060, 4099940]")["distortion"]
    for entry, size in (("f.tif", "[120, 60]"), ("f.tif", "[0.12, 0.06]"), ("f.tif, stretch: true", "[12, 6]")):
        assert described(work, entry, f"domain.size={size}", "domain.origin=[0, 0]")["distortion"] is None


def test_an_empty_shape_names_raw_only_where_that_is_the_cause(work):
    write_tiff(work, BYTES % 2)
    message = refusal(work, "f.tif", "domain.shape=f > 0.5")
    assert "f runs from 0 to 0.00392157. Add 'raw: true' to inputs.f, for its stored numbers from 0 to 1" in message
    message = refusal(work, "f.tif", "domain.shape=f > 2")
    assert "f runs from 0 to 0.00392157" in message
    assert "raw" not in message
    message = refusal(work, "f.tif", "domain.compartments.cell=f == 1")
    assert "this compartment is empty" in message and "Add 'raw: true' to inputs.f" in message


def test_a_run_does_not_go_on_with_an_input_that_is_read_differently(work):
    write_tiff(work, BYTES)
    work.run(*settings("time.steps=2"), "--max-steps", "1", code=75)
    assert "inputs.f changed" in refusal(work, "f.tif, raw: true", "time.steps=2")
    work.dapple("resume", work.directory)
    assert np.array_equal(work.state()["u"], RAMP[::-1] / 255)


def test_booleans_in_any_of_yaml_s_spellings(work):
    write_tiff(work, BYTES)
    for false, true in (("FALSE", "TRUE"), ("False", "True"), ("no", "yes")):
        assert read(work, f"f.tif, raw: {true}, stretch: {false}", f"output.pictures={false}").max() == 11
        assert not (work.directory / "pictures").exists()
        assert read(work, f"f.tif, raw: {false}", f"output.pictures={true}").max() == 11 / 255
        assert (work.directory / "pictures").exists()
    assert "expected true or false" in refusal(work, "f.tif, raw: maybe")
