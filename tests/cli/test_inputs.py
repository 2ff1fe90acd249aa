import csv
import functools
import json
import shutil
import struct
import zlib

import h5py
import numpy as np
import pytest
from driver import settings

MODEL = """\
inputs:
  mask: {file: data/mask.h5, dataset: group/mask}
species:
  u: {rate: mask, initial: mask}
domain: {size: [4, 3], points: [4, 3], boundary: no-flux}
time: {dt: 0.5, end: 1}
"""
RAMP = np.arange(12).reshape(3, 4)
# The first row and column of each interlaced pass, and the steps to the next.
ADAM7 = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2), (1, 0, 2, 1)]


def write_png(path, rows, depth=8, colour_type=0, interlaced=False):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    lines = [row for y, x, dy, dx in ADAM7 for row in rows[y::dy, x::dx] if row.size] if interlaced else rows
    pixels = b"".join(b"\0" + row.astype(">u2" if depth == 16 else "u1").tobytes() for row in lines)
    header = struct.pack(">IIBBBBB", rows.shape[1], rows.shape[0], depth, colour_type, 0, 0, interlaced)
    chunks = chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(pixels)) + chunk(b"IEND", b"")
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + chunks)


def write_mask(work, values):
    with h5py.File(work.path / "data/mask.h5", "w") as file:
        file["group/mask"] = values


@pytest.fixture
def masked(work):
    work.write(MODEL)
    (work.path / "data").mkdir()
    write_mask(work, RAMP)
    return work


def test_an_input_travels_with_its_run(masked):
    masked.run("--max-steps", "1", code=75)
    write_mask(masked, RAMP + 1)
    assert "inputs.mask changed" in masked.refused()
    shutil.rmtree(masked.path / "data")
    masked.directory = masked.directory.rename(masked.path / "moved")
    masked.dapple("resume", "moved")
    assert np.array_equal(masked.state()["u"], 2 * RAMP)


def test_each_format_gives_the_same_field(masked):
    masked.run()
    shutil.copy(masked.directory / "fields/000000000000.vti", masked.path / "data/mask.vti")
    write_png(masked.path / "data/8.png", RAMP[::-1] * 17)
    write_png(masked.path / "data/16.PNG", RAMP[::-1] * 4369, depth=16)
    write_png(masked.path / "data/rgb.png", np.repeat(RAMP[::-1, :, None] * 17, 3, axis=2), colour_type=2)
    for source, scale in (("mask.vti, array: u", 1), ("8.png", 15), ("16.PNG", 15), ("rgb.png", 15)):
        masked.run("--fresh", "--set", f"inputs.mask={{file: data/{source}}}")
        assert np.allclose(masked.state()["u"] * scale, 2 * RAMP, rtol=1e-15)


@pytest.mark.parametrize("shape", [(3, 4), (19, 21)])
def test_an_interlaced_picture_gives_the_same_field(masked, shape):
    levels = np.random.default_rng(1).integers(256, size=shape)
    write_png(masked.path / "mask.png", levels[::-1], interlaced=True)
    masked.run(*settings("inputs.mask={file: mask.png}"))
    with h5py.File(masked.directory / "inputs/mask.h5") as copy:
        assert np.allclose(copy["values"][...] * 255, levels, rtol=1e-15)


def test_the_checksum_of_an_input_is_that_of_stored_runs(masked):
    def combine(before, value):
        bits = ((before + 1) * 0x9E3779B97F4A7C15 + int(value)) % 2**64
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
            bits = (bits ^ bits >> shift) * factor % 2**64
        return bits

    checksum = functools.reduce(combine, [4, 3, 1, *RAMP.astype(float).ravel().view("u8")], 0)
    masked.run()
    assert f"{checksum:016x}" in (masked.directory / "config.yaml").read_text()


def test_an_input_too_large_for_memory_passes_through_a_file(masked):
    values = np.random.default_rng(2).integers(1000, size=(3 * 701, 4 * 525), dtype="i2")
    with h5py.File(masked.path / "data/mask.h5", "w") as file:
        file.create_dataset("group/mask", data=values, chunks=(1100, 800), compression="gzip", compression_opts=1)
    (masked.path / "scratch").mkdir()
    masked.run(env={"TMPDIR": str(masked.path / "scratch")})
    assert np.allclose(masked.state()["u"], 2 * values.reshape(3, 701, 4, 525).mean(axis=(1, 3)), rtol=1e-12)
    with h5py.File(masked.directory / "inputs/mask.h5") as copy:
        assert np.array_equal(copy["values"], values)
    assert not list((masked.path / "scratch").iterdir())


def test_another_grid_is_resampled(masked):
    y, x = np.meshgrid((np.arange(7) + 0.5) * 3 / 7, (np.arange(9) + 0.5) * 4 / 9, indexing="ij")
    write_mask(masked, x + 10 * y)
    masked.run()
    assert np.allclose(masked.state()["u"], 2 * (RAMP % 4 + 0.5 + 10 * (RAMP // 4 + 0.5)), rtol=1e-14)


@pytest.mark.parametrize(
    ("values", "cause"),
    [(RAMP.T, "transpose it"), (np.ones(4), "the domain is 2D"), (RAMP * np.nan, "not finite"), ([b"a"], "numbers")],
)
def test_a_misshapen_input_is_refused(masked, values, cause):
    write_mask(masked, values)
    message = masked.refused()
    assert "model.yaml:2: inputs.mask.file" in message
    assert cause in message


def test_a_missing_or_damaged_input_is_refused(masked):
    masked.run("--output", "first")
    write_png(masked.path / "data/whole.png", RAMP)
    originals = {"h5": "data/mask.h5", "vti": "first/fields/000000000000.vti", "png": "data/whole.png"}
    for kind, original in originals.items():
        source = f"inputs.mask={{file: cut.{kind}{', dataset: group/mask' * (kind == 'h5')}}}"
        assert "No such file" in masked.refused("--set", source)
        data = (masked.path / original).read_bytes()
        for length in (0, len(data) // 2, len(data) * 3 // 4):
            (masked.path / f"cut.{kind}").write_bytes(data[:length])
            assert "damaged" in masked.refused("--set", source)
    assert "no such dataset" in masked.refused("--set", "inputs.mask.dataset=other")


def test_a_stop_on_an_event_neither_loses_nor_repeats_it(work):
    work.write(
        "species: {u: {rate: 0, initial: cos(x)}}\nevents: [{at: 1, every: 1, set: {u: 2*u}}]\n"
        "domain: {size: pi, points: 4, boundary: no-flux}\ntime: {dt: 0.5, end: 3}\n"
        "diagnostics: {every: 1, spectrum: [u]}"
    )
    work.run("--max-steps", "2", code=75)
    work.run("--from", work.checkpoints()[-1], "--output", "finer", *settings("domain.points=6"))
    work.run()
    for directory, count in ((work.directory, 4), (work.path / "finer", 6)):
        assert np.allclose(work.state(directory)["u"], 8 * np.cos((np.arange(count) + 0.5) * np.pi / count), atol=1e-14)
    with (work.directory / "spectrum.csv").open() as file:
        powers = [float(row["u"]) for row in csv.DictReader(file) if row["wavenumber"] == "1"]
    assert powers == pytest.approx([0.5, 2, 8, 32])


def test_check_explains_the_split(work):
    work.write(
        "species: {u: {rate: div((1 + u^2)*grad(u)) + u*ddx(u) - 2*u}}\n"
        "domain: {size: 1, points: 8, boundary: no-flux}\ntime: {dt: 1, steps: 1}"
    )
    plan = json.loads(work.dapple("check", "model.yaml", "--json").stdout)
    assert plan["scheme"] == "etdrk4"
    assert "strang cannot take species.u.rate" in plan["scheme_reason"]
    assert plan["species"]["u"]["linear"] == "-2*u"
    notes = plan["species"]["u"]["notes"]
    assert all(word in note for word, note in zip(("flux", "plain", "stabilised"), notes, strict=True))
