"""Drivers that build the kernels wrongly, slowly or not at all, as the shim makes them."""

import json

import numpy as np
import pytest
from driver import settings

TWO_DEVICES = {"POCL_DEVICES": "pthread pthread"}
WRONG_PRODUCT = "-(a.y * b.y)=>(a.y * b.y)"


@pytest.mark.parametrize(
    ("fault", "changes", "culprit"),
    [
        (WRONG_PRODUCT, [], "the diffusion"),
        (WRONG_PRODUCT, ["time.scheme=etdrk2"], "a pass along"),
        ("fma(h, slope[s]=>fma(-h, slope[s]", [], "the reaction"),
        (
            "lines[index] = weigh_mirrored=>lines[index] = -weigh_mirrored",
            ["time.scheme=etdrk2", "domain.points=[8191, 4]"],
            "VkFFT",
        ),
        ("width = REDUCTION_GROUP / 2=>width = REDUCTION_GROUP / 64", [], "a sum"),
        ("op_atan atan=>op_atan sin", ["species.u.initial=atan(x)"], "a pointwise pass"),
    ],
)
def test_a_miscompiled_kernel_never_takes_a_step(work, fault, changes, culprit):
    options = [*settings(*changes), "--devices", work.best_device()]
    done = work.run(*options, shim={"spoil": fault}, code=4)
    assert "with the driver" in done.stderr
    assert f"computes wrong numbers: {culprit}" in done.stderr
    assert not work.directory.exists()


@pytest.mark.parametrize("command", [["run"], ["sweep", "--vary", "seed=1,2"]])
def test_a_slow_build_says_so(work, command):
    assert "building kernels" in work.dapple(command[0], "model.yaml", *command[1:], shim={"stall": 3}).stderr


def test_amds_real_size_of_work_group_is_used(work):
    devices = json.loads(work.dapple("devices", "--json", shim={"rocm": 1}).stdout)
    assert {device["largest_work_group"] for device in devices} == {1024}


def test_a_miscompiled_batch_is_found_too(work):
    fault = "members[get_global_id(2)];=>members[get_global_id(2)]; state += 8;"
    done = work.dapple(
        "sweep", "model.yaml", "--vary", "seed=1,2", "--devices", work.best_device(), shim={"spoil": fault}, code=4
    )
    assert "computes wrong numbers" in done.stderr


@pytest.mark.parametrize(
    ("fault", "cause"),
    [(WRONG_PRODUCT, "wrong numbers"), ("typedef float real;=>typedef float real; nonsense word;", "nonsense")],
)
def test_auto_passes_over_a_device_that_fails(work, fault, cause):
    done = work.run("--json", "--quiet", shim={"spoil": fault}, env=TWO_DEVICES)
    assert cause in done.stderr
    assert "taking another device" in done.stderr
    assert json.loads(done.stdout)["status"] == "finished"
    work.run("--output", "sound")
    assert np.allclose(work.state()["u"], work.state(work.path / "sound")["u"], atol=1e-5)


def test_the_host_stores_nothing_that_is_not_finite(work):
    both_species = 2 * 12 * 9 * 4
    for changes in ([], ["output.every=never"]):
        assert "not finite" in work.run("--fresh", *settings(*changes), shim={"nan": both_species}, code=4).stderr
        assert work.checkpoints() == work.frames() == []


@pytest.mark.parametrize(("scheme", "points"), [("etdrk2", "[22, 8]"), ("strang", "[64, 48]")])
def test_the_driver_gives_the_closed_form(work, scheme, points):
    """tools/check-portability runs this on other drivers."""
    work.write(
        "species: {u: {rate: lap(u) - ddy(u), initial: cos(x)*sin(y)}}\nprecision: single\n"
        f"domain: {{size: [2*pi, 2*pi], points: {points}}}\ntime: {{dt: 0.1, end: 0.5, scheme: {scheme}}}\n"
        "diagnostics: {values: {error: maximum(abs(u - exp(-2*t)*cos(x)*sin(y - t)))}}"
    )
    work.run()
    assert float(work.rows()[-1]["error"]) < 2e-6
