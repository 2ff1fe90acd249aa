"""What a run asks of OpenCL, and what it does when a call fails, seen through the preloaded shim."""

import json
import os
import shutil

import pytest
from driver import Workspace, settings

STRIDE = int(os.environ.get("DAPPLE_FAULT_STRIDE", "1"))

LINE = """\
species: {u: {rate: lap(u) - u*sin(t), initial: rand()}}
domain: {size: 8, points: 8}
time: {dt: 0.1, steps: 3}
output: {every: 2 steps}
checkpoint: {every: 2 steps}
diagnostics: {values: {mean: mean(u)}}
"""


def opencl_calls(work, *options, code=0):
    log = work.path / "log"
    log.unlink(missing_ok=True)
    work.run(*options, shim={"log": log}, code=code)
    calls = [line.split() for line in log.read_text().splitlines()]
    return [(name, int(detail)) for name, detail in calls if name.startswith("cl")]


def exit_code(done):
    """VkFFT 1.2.26 leaks when its own set-up fails, and the leak sanitizer then replaces the exit code."""
    leaks = done.stderr.split(" leak of ")[1:]
    if leaks and "VkFFT could not prepare" in done.stderr and all("initializeVkFFT" in leak for leak in leaks):
        return 4
    return done.returncode


@pytest.mark.parametrize(
    ("points", "scheme", "stride"), [(8, "strang", 1), (4099, "etdrk2", 19)], ids=["fused", "library"]
)
def test_a_failure_of_any_call_is_recovered_or_exits_4(tmp_path, points, scheme, stride):
    work = Workspace(tmp_path, LINE.replace("points: 8", f"points: {points}").replace("dt:", f"scheme: {scheme}, dt:"))
    work.run("--max-steps", "1", code=75)
    stopped = shutil.copytree(work.directory, tmp_path / "stopped")
    untouched = work.results()
    calls = opencl_calls(work)
    expected = work.results()
    outcomes = set()
    # Each kind of call fails at least once, so a wide stride cannot miss all those that a run survives.
    last_of_kind = {name: number for number, (name, _) in enumerate(calls, 1)}
    for number in sorted({*range(1, len(calls) + 1, stride * STRIDE), *last_of_kind.values()}):
        shutil.rmtree(work.directory)
        shutil.copytree(stopped, work.directory)
        name = calls[number - 1][0]
        done = work.run(shim={"fail_cl": number}, code=None)
        code = exit_code(done)
        outcomes.add(code)
        assert code in (0, 4), (number, name, done.stderr)
        assert code == 0 or name != "clEnqueueMapBuffer"
        if code == 4 and work.results() == untouched:
            continue
        if code == 4:
            assert "damaged" not in work.run().stderr
        assert work.results() == expected, (number, name)
    assert outcomes == {0, 4}


@pytest.mark.parametrize("points", ["[12, 9]", "[4099, 17]"], ids=["fused", "library"])
def test_the_plan_knows_every_byte_and_the_loop_allocates_nothing(work, points):
    grid = settings(f"domain.points={points}")
    planned = json.loads(work.dapple("check", "model.yaml", "--json", *grid).stdout)["device_bytes"]
    setup, whole = opencl_calls(work, *grid, "--max-steps", "0", code=75), opencl_calls(work, *grid, "--fresh")

    def created(calls):
        return [call for call in calls if call[0].startswith("clCreate")]

    assert created(whole) == created(setup)
    assert all(event == 0 for name, event in whole if name == "clEnqueueNDRangeKernel")
    # A buffer that is mapped at once is host memory.
    following = zip(whole, whole[1:], strict=False)
    allocated = sum(size for (name, size), (then, _) in following if name == "clCreateBuffer" and "Map" not in then)
    assert 0.5 * planned < allocated <= planned


def test_a_problem_too_large_is_refused_before_step_1(work):
    message = work.refused("--set", "domain.points=[2^20, 2^20]", code=4)
    assert "needs 8.0 TiB" in message
    assert "the device has" in message
    assert "points would fit" in message
