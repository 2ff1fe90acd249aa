"""Inputs mean what their files say, in every kind of file."""

import json
import shutil

import h5py
import netCDF4
import numpy as np
import pytest
import tifffile
from driver import settings
from PIL import Image

MODEL = """\
inputs: {f: {file: f.npy}}
species: {u: {rate: 0, initial: f}}
domain: {size: [4, 3], points: [4, 3], boundary: no-flux}
time: {dt: 1, steps: 0}
output: {pictures: false}
"""
RAMP = np.arange(12).reshape(3, 4)
Y, X = np.mgrid[0.5:3, 0.5:4]


@pytest.fixture(autouse=True)
def model(work):
    work.write(MODEL)


def read(work, entry, *changes):
    """The field that a run starts from, which its stored copy must give again."""
    shutil.rmtree(work.path / "runs", ignore_errors=True)
    work.run(*settings(f"inputs.f={{file: {entry}}}", *changes))
    values = work.state()["u"]
    work.dapple("resume", work.directory, "--fresh")
    assert np.array_equal(work.state()["u"], values)
    return values


def refusal(work, entry, *changes):
    return work.refused(*settings(f"inputs.f={{file: {entry}}}", *changes))


def write_vti(path, values, origin, spacing, direction="1 0 0 0 1 0 0 0 1", cells=False, components=1):
    """The values are [z, y, x], then components."""
    extent = " ".join(f"0 {n if cells and n > 1 else n - 1}" for n in values.shape[2::-1])
    kind = "CellData" if cells else "PointData"
    path.write_text(
        f'<VTKFile type="ImageData" version="1.0"><ImageData WholeExtent="{extent}" Origin="{origin}" '
        f'Spacing="{spacing}" Direction="{direction}"><Piece Extent="{extent}"><{kind}><DataArray type="Float64" '
        f'Name="f" NumberOfComponents="{components}" format="ascii">{" ".join(map(str, values.ravel()))}'
        f"</DataArray></{kind}></Piece></ImageData></VTKFile>"
    )


def test_numpy_arrays_of_every_type_and_order(work):
    for array in [RAMP.astype(kind) for kind in ("f2", ">f4", "i1", ">i8", "u2")] + [
        np.asfortranarray(RAMP),
        RAMP[None, :, None, :, None],
    ]:
        np.save(work.path / "f.npy", array)
        assert np.array_equal(read(work, "f.npy"), RAMP), array.dtype
    np.save(work.path / "f.npy", RAMP.astype("i2") - 5)
    assert np.array_equal(read(work, "f.npy"), RAMP - 5)
    np.save(work.path / "f.npy", RAMP[:1] > 1)
    assert np.array_equal(read(work, "f.npy"), [[0, 0, 1, 1]] * 3)
    np.save(work.path / "f.npy", RAMP * 1j)
    assert "real numbers" in refusal(work, "f.npy")


def test_one_component_of_several(work):
    for axis in (0, -1):
        stack = np.stack([0 * RAMP, RAMP], axis=axis)
        np.save(work.path / "c.npy", stack)
        np.save(work.path / "f.npy", np.asfortranarray(stack))
        with h5py.File(work.path / "f.h5", "w") as file:
            file.create_dataset("d", data=stack[None], chunks=True)
        for entry in ("c.npy", "f.npy", "f.h5, dataset: d"):
            assert "this is a vector; take a component" in refusal(work, entry)
            assert np.array_equal(read(work, entry + ", component: 1"), RAMP)
    write_vti(work.path / "f.vti", stack[None], "0.5 0.5 0", "1 1 1", components=2)
    assert "2 components" in refusal(work, "f.vti, component: 2")
    assert np.array_equal(read(work, "f.vti, component: 1"), RAMP)


def test_tiffs_of_every_layout(work):
    levels = np.random.default_rng(1).integers(256, size=(35, 40), dtype="u1")
    grid = ["domain.points=[40, 35]"]
    rgb = np.stack([levels] * 3)
    for array, options in [
        (levels.astype(">u2") * 257, {"rowsperstrip": 4}),
        (levels, {"tile": (16, 32), "compression": "zlib"}),
        (255 - levels, {"photometric": "miniswhite"}),
        ((levels / 255).astype("f4"), {"bigtiff": True}),
        (rgb, {"photometric": "rgb", "planarconfig": "separate"}),
        (rgb.transpose(1, 2, 0), {"photometric": "rgb"}),
        (255 - levels, {"colormap": np.tile(np.arange(255, -1, -1, dtype="u2") * 257, (3, 1))}),
    ]:
        tifffile.imwrite(work.path / "f.tif", array, **options)
        assert np.allclose(read(work, "f.tif", *grid), levels[::-1] / 255, atol=1e-7), options
    turns = {
        2: levels[:, ::-1],
        3: levels[::-1, ::-1],
        4: levels[::-1],
        5: levels.T,
        6: np.rot90(levels),
        8: np.rot90(levels, -1),
    }
    for orientation, stored in turns.items():
        tifffile.imwrite(work.path / "f.tif", stored, extratags=[(274, "H", 1, orientation)])
        assert np.allclose(read(work, "f.tif", *grid), levels[::-1] / 255), orientation
    Image.fromarray(levels > 99).save(work.path / "f.tif", compression="group4")
    assert np.array_equal(read(work, "f.tif", *grid), levels[::-1] > 99)
    tifffile.imwrite(work.path / "f.tif", np.stack([levels // 2, levels]), photometric="minisblack")
    assert np.allclose(read(work, "f.tif, component: 1", *grid), levels[::-1] / 255)
    assert np.allclose(read(work, "f.tif", "domain={size: [1, 1, 1], points: [40, 35, 2]}")[1], levels[::-1] / 255)
    tifffile.imwrite(work.path / "f.tif", RAMP.astype("f4"), extratags=[(42113, "s", 0, "7")])
    assert "1 missing value" in refusal(work, "f.tif")


def write_netcdf(path, values, axes, kind="f8", fill=None, form="NETCDF4", **attributes):
    with netCDF4.Dataset(path, "w", format=form) as file:
        for (name, coordinates), count in zip(axes.items(), values.shape, strict=True):
            file.createDimension(name, count)
            if coordinates is not None:
                file.createVariable(name, "f8", name)[:] = coordinates
        variable = file.createVariable("d", kind, tuple(axes), fill_value=fill)
        variable.setncatts(attributes)
        variable[:] = values


def test_netcdf_packing_missing_values_and_coordinates(work):
    path, entry, plain = work.path / "f.nc", "f.nc, dataset: d", {"row": None, "column": None}
    write_netcdf(path, RAMP[None] / 4 + 7, {"time": [0], **plain}, "i2", scale_factor=0.25, add_offset=8.0)
    assert np.array_equal(read(work, entry), RAMP / 4 + 7)
    for options in ({}, {"fill": -9}, {"kind": "i4"}, {"missing_value": 1e20}):
        write_netcdf(path, np.ma.masked_equal(RAMP.astype(options.get("kind", "f8")), 5), plain, **options)
        assert "1 missing value" in refusal(work, entry)
        assert np.array_equal(read(work, entry + ", missing: -1"), np.where(RAMP == 5, -1, RAMP))
    write_netcdf(path, RAMP, plain, valid_range=[0, 9])
    assert "2 missing values" in refusal(work, entry)
    write_netcdf(path, RAMP[::-1], {"lat": [52, 51, 50], "lon": [7, 8, 9, 10]})
    assert np.array_equal(read(work, entry), RAMP)
    x, y = np.linspace(-1, 2.1, 23) ** 2 * np.sign(np.linspace(-1, 2.1, 23)), np.array([3, 1.9, 0.2, 0])
    write_netcdf(path, x[:, None] + 10 * y, {"x": x, "y": y})
    assert np.allclose(read(work, entry), X + 10 * Y, rtol=1e-13)
    write_netcdf(path, RAMP, plain, form="NETCDF3_CLASSIC")
    assert "nccopy" in refusal(work, entry)


def test_the_coordinates_of_an_image_place_its_values(work):
    path = work.path / "f.vti"
    for count in (3, 5, 12):
        y, x = np.meshgrid(np.linspace(0, 3, count), np.linspace(0, 4, count), indexing="ij")
        write_vti(path, (x + 10 * y)[None], "0 0 0", f"{4 / (count - 1)} {3 / (count - 1)} 1")
        assert np.allclose(read(work, "f.vti"), X + 10 * Y, rtol=1e-13), count
    for values, geometry in [
        (RAMP[None, :, ::-1], ("3.5 0.5 0", "-1 1 1")),
        (RAMP[None, ::-1], ("70 0 0", "0.1 0.1 1", "1 0 0 0 -1 0 0 0 1")),
        (RAMP.T[None], ("0.5 0.5 0", "1 1 1", "0 1 0 1 0 0 0 0 1")),
        (RAMP[:, None], ("0 0 0", "1 1 1")),
        (RAMP[None], ("0 0 0", "1 1 1", "1 0 0 0 1 0 0 0 1", True)),
    ]:
        write_vti(path, values, *geometry)
        assert np.array_equal(read(work, "f.vti"), RAMP), geometry
    write_vti(path, RAMP[None], "0 0 0", "1 1 1", "0.6 0.8 0 -0.8 0.6 0 0 0 1")
    assert "oblique" in refusal(work, "f.vti")
    write_vti(path, np.tile([0, 1, 0, 3, 0], (1, 4, 1)), "0 0 0", "1 1 1")
    assert np.array_equal(read(work, "f.vti", "domain.boundary=periodic"), [[0, 1, 0, 3]] * 3)
    write_vti(path, RAMP[None], "1 1 0", "2 2 1")
    assert np.allclose(read(work, "f.vti")[1], [1, 1.25, 1.75, 2.25])
    assert np.array_equal(read(work, "f.vti, stretch: true"), RAMP)


@pytest.mark.parametrize("boundary", ["periodic", "no-flux"])
def test_a_coarser_grid_keeps_the_mean_and_the_range(work, boundary):
    random = np.random.default_rng(3)
    for shape in [(90, 120), (31, 47), (4, 5)]:
        values = random.random(shape) ** 9
        np.save(work.path / "f.npy", values)
        found = read(work, "f.npy", f"domain.boundary={boundary}")
        assert found.mean() == pytest.approx(values.mean(), rel=1e-12)
        assert values.min() <= found.min() < found.max() <= values.max()


def test_check_and_run_describe_each_input(work):
    np.save(work.path / "f.npy", np.arange(16).reshape(2, 8))
    for text in (work.dapple("check", "model.yaml").stdout, work.run().stderr):
        assert "f: 8 x 2 values from 0 to 15, averaged along x and interpolated along y to 4 x 3 points" in text
        assert "its proportions, 8 : 2, are not the domain's, 4 : 3" in text
    np.save(work.path / "f.npy", np.ones((6, 8)))
    described = json.loads(work.dapple("check", "model.yaml", "--json").stdout)["inputs"]["f"]
    assert described == {
        "points": [8, 6],
        "range": [1, 1],
        "resampling": "averaged to 4 x 3 points",
        "distortion": None,
    }


def write_pieces(work):
    for number, (extent, rows) in enumerate([("0 3 0 1 0 0", RAMP[:2]), ("0 3 1 2 0 0", RAMP[1:])]):
        data = rows.astype("<f8").tobytes()
        (work.path / f"{number}.vti").write_bytes(
            f'<VTKFile type="ImageData" version="1.0" byte_order="LittleEndian">'
            f'<ImageData WholeExtent="{extent}" Origin="0.5 0.5 0" Spacing="1 1 1"><Piece Extent="{extent}">'
            '<PointData><DataArray type="Float64" Name="f" format="appended" offset="0"/>'
            '</PointData></Piece></ImageData><AppendedData encoding="raw">_'.encode()
            + len(data).to_bytes(4, "little")
            + data
            + b"</AppendedData></VTKFile>"
        )
    (work.path / "f.pvti").write_text(
        '<VTKFile type="PImageData"><PImageData WholeExtent="0 3 0 2 0 0">'
        '<Piece Source="0.vti"/><Piece Source="1.vti"/></PImageData></VTKFile>'
    )


def test_a_truncated_file_is_refused_at_every_length(work):
    write_pieces(work)
    assert np.array_equal(read(work, "f.pvti"), RAMP)
    np.save(work.path / "f.npy", RAMP)
    tifffile.imwrite(work.path / "f.tif", RAMP.astype("u1"))
    Image.fromarray(RAMP.astype("u1")).save(work.path / "lzw.tif", compression="tiff_lzw")
    write_netcdf(work.path / "f.nc", RAMP, {"y": None, "x": None})
    for name, entry in [
        ("1.vti", "f.pvti"),
        ("f.pvti",) * 2,
        ("f.npy",) * 2,
        ("f.tif",) * 2,
        ("lzw.tif",) * 2,
        ("f.nc", "f.nc, dataset: d"),
    ]:
        whole = (work.path / name).read_bytes()
        for length in (0, 9, len(whole) // 2, len(whole) - 40, len(whole) - 7):
            (work.path / name).write_bytes(whole[:length])
            assert "damaged" in refusal(work, entry), (name, length)
        (work.path / name).write_bytes(whole)
    (work.path / "1.vti").unlink()
    assert "1.vti: No such file" in refusal(work, "f.pvti")


def test_another_kind_or_compression_is_named(work):
    for name, advice in [
        ("f.jpg", "as PNG"),
        ("f.npz", "numpy.save"),
        ("f.vtu", "Resample To Image"),
        ("f.nii.gz", "unpack"),
    ]:
        assert advice in refusal(work, name)
    with h5py.File(work.path / "f.h5", "w") as file:
        file.create_dataset("d", data=RAMP, compression="lzf")
    assert "compression 'lzf'" in refusal(work, "f.h5, dataset: d")
