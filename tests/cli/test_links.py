"""Exchanges from card to card, on PoCL with a stand-in for CUDA's driver."""

import json
import os
import subprocess

import pytest
from driver import DAPPLE, Workspace, settings
from ranks import needs_mpi, run_ranks

CARDS = {"LD_PRELOAD": str(DAPPLE.with_name("libcuda_stand_in.so")), "POCL_DEVICES": "pthread pthread"}
DIRECT, BY_HOST = "exchanges go directly from card to card", "exchanges go through the host's memory"
DIFFUSION = """\
species: {u: {rate: lap(u), initial: rand()}}
time: {dt: 0.1, steps: 3}
diagnostics: {values: {level: mean(u)}}
"""


@pytest.fixture(autouse=True)
def only_pocl(work):
    if any(
        not device["platform"].startswith("Portable") for device in json.loads(work.dapple("devices", "--json").stdout)
    ):
        pytest.skip("the stand-in would hide a real driver")


def run(work, devices, *options, code=0, **faults):
    message = work.run("--fresh", "--devices", devices, *options, env=CARDS | faults, code=code).stderr
    assert "not given back" not in message
    return message


@pytest.mark.parametrize("devices", ["0,1", "0,1,1,0,1"])
def test_direct_links_give_the_bits_of_one_device(work, uninterrupted, devices):
    assert DIRECT in run(work, devices)
    assert work.results() == uninterrupted


def test_linked_fields_go_in_slots_and_bands():
    cases = ":".join(f"*/Transposed.*/{name}" for name in ("space", "lopsided", "subgraphs"))
    command = [DAPPLE.with_name("solver_tests"), f"--gtest_filter={cases}"]
    done = subprocess.run(command, env=os.environ | CARDS, capture_output=True, text=True, check=False)
    assert "PASSED  ] 3 tests" in done.stdout, done.stdout


@pytest.mark.parametrize("call", ["cuMemCreate:25", "cuMemcpyDtoDAsync_v2:35"])
def test_fields_that_cannot_be_linked_go_in_messages(work, uninterrupted, call):
    assert DIRECT in run(work, "0,1", CUDA_FAIL=call)
    assert work.results() == uninterrupted


def test_stencils_get_their_planes(tmp_path):
    work = Workspace(tmp_path, DIFFUSION)
    grid = settings("domain.size=[8, 8, 8]", "domain.points=[8, 28, 28]", "domain.shape=x + y < 12")
    work.run(*grid)
    alone = work.results()
    assert DIRECT in run(work, ",".join("0101010"), *grid)
    assert work.results() == alone


def test_check_tries_the_links(work):
    check = ["check", "model.yaml", "--devices", "0,1"]
    assert "exchange  directly from card to card" in work.dapple(*check, env=CARDS).stdout
    assert (
        "exchange  through the host's memory, since cuInit"
        in work.dapple(*check, env=CARDS | {"CUDA_FAIL": "cuInit:2"}).stdout
    )
    assert (
        json.loads(work.dapple(*check, "--json", env={"POCL_DEVICES": "pthread pthread"}).stdout)["exchange"]
        == "through the host's memory"
    )


@pytest.mark.parametrize(
    "call",
    [
        *("cuInit:1", "cuDeviceGetUuid_v2:2", "cuDevicePrimaryCtxRetain:2", "cuMemCreate:11", "cuMemAddressReserve:3"),
        *("cuMemMap:9", "cuMemExportToShareableHandle:2", "clCreateBufferWithProperties:16", "cuStreamCreate:5"),
    ],
)
def test_a_card_that_fails_leaves_the_host(work, uninterrupted, call):
    assert f"{BY_HOST}, since {call.split(':')[0]} failed" in run(work, "0,1", CUDA_FAIL=call)
    assert work.results() == uninterrupted


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (
            {"CUDA_SPOIL": "1"},
            "on 4 of 6 links, and else through the host's memory, since a known pattern arrived changed",
        ),
        ({"CUDA_FAIL": "cuMemSetAccess:26"}, "on 5 of 6 links"),
        ({"CUDA_FAIL": "cuMemcpyDtoDAsync_v2:12"}, "on 5 of 6 links"),
    ],
)
def test_only_a_bad_link_goes_through_the_host(work, uninterrupted, fault, words):
    assert words in run(work, "0,1,1", **fault)
    assert work.results() == uninterrupted


def test_a_link_that_fails_later_ends_a_run_that_continues(work, uninterrupted):
    assert "cuMemcpyDtoDAsync_v2 failed" in run(work, "0,1", code=4, CUDA_FAIL="cuMemcpyDtoDAsync_v2:90")
    work.run()
    assert work.results() == uninterrupted


@needs_mpi
@pytest.mark.parametrize(
    ("ranks", "devices", "fault", "words"),
    [
        (3, "0,1", "", DIRECT),
        (2, "0,1,1,0", "", DIRECT),
        (3, "0,1", "cuMemImportFromShareableHandle:2", "on 3 of 6 links"),
        (2, "0,1", "cuMemExportToShareableHandle:10", f"{BY_HOST}, since cuMemExportToShareableHandle"),
    ],
)
def test_ranks_of_one_machine_link_their_cards(work, uninterrupted, ranks, devices, fault, words):
    assert words in run_ranks(work, ranks, "--devices", devices, environment=CARDS | {"CUDA_FAIL": fault})
    assert work.results() == uninterrupted
