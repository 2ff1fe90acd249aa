import csv
import json
import math
import re
import resource
import shlex
import signal

import numpy as np
import pytest
from driver import ENDLESS, ROOT, Workspace, settings, wait_for
from pages import commands
from PIL import Image

VARY = ["--vary", "parameters.F=0.02:0.04:3", "--vary", "seed=1,2"]
GROWTH = """\
parameters: {a: 1, start: 1}
species: {u: {rate: lap(u) + a*u^2, initial: sqrt(start*(x > -1))}}
domain: {size: [4, 4], points: [4, 4]}
time: {dt: 0.01, end: 1}
output: {every: 0.5}
"""


def sweep(work, *arguments, **options):
    return work.dapple("sweep", "model.yaml", *arguments, **options)


def table(work, directory="runs/model-sweep"):
    with (work.path / directory / "sweep.csv").open() as file:
        return list(csv.DictReader(file))


def results(work, name):
    work.directory = work.path / "runs/model-sweep/members" / name
    return work.results()


def test_each_member_is_the_run_that_it_would_be_alone(work, tmp_path):
    summary = json.loads(sweep(work, *VARY, "--json").stdout)
    assert (summary["members"]["finished"], summary["largest_batch"]) == (6, 6)
    rows = table(work)
    assert [(row["parameters.F"], row["seed"]) for row in rows] == [
        (f, s) for f in ("0.02", "0.03", "0.04") for s in "12"
    ]
    assert len({row["mass"] for row in rows}) == 6

    alone = Workspace(tmp_path / "alone")
    alone.run(*settings("parameters.F=0.03", "seed=2"))
    assert results(work, "F=0.03,seed=2") == alone.results()
    row, v = rows[3], alone.state()["v"]
    assert (row["directory"], row["status"], row["time"]) == ("members/F=0.03,seed=2", "finished", "20")
    assert row["mass"] == alone.rows()[-1]["mass"]
    assert [float(row[f"{name}(v)"]) for name in ("minimum", "mean", "maximum")] == pytest.approx(
        [v.min(), v.mean(), v.max()]
    )
    work.dapple("resume", str(work.directory), *settings("time.end=21"))


def test_a_sweep_continues_and_widens_to_the_same_bits(work, tmp_path):
    straight = Workspace(tmp_path / "straight")
    sweep(straight, *VARY)
    sweep(work, "--vary", "seed=1,2", "--vary", "parameters.F=3e-2", "--max-steps", "13", code=75)
    assert [(row["status"], row["step"]) for row in table(work)] == [("stopped", "13")] * 2
    assert "repeat" in work.dapple("resume", "runs/model-sweep", code=2).stderr
    sweep(work, *VARY, *work.contexts(2))
    assert len(list(work.path.glob("runs/*/members/*"))) == 6
    assert table(work) == table(straight)
    for name in ("F=0.03,seed=1", "F=0.04,seed=2"):
        assert results(work, name) == results(straight, name)

    before = {path: state for path, state in work.snapshot().items() if "members" in path.parts}
    assert "0 to run" in sweep(work, *VARY).stderr
    assert before.items() <= work.snapshot().items()


def test_a_killed_sweep_is_finished_by_the_same_command(work, tmp_path):
    longer = [*VARY, *settings("time.end=300", "output.every=50", "checkpoint.every=97 steps")]
    straight = Workspace(tmp_path / "straight")
    sweep(straight, *longer)
    with work.start("sweep", "model.yaml", *longer) as process:
        wait_for(lambda: list(work.path.glob("runs/*/members/*/checkpoints/*.h5")))
        process.kill()
    sweep(work, *longer)
    assert table(work) == table(straight)
    assert results(work, "F=0.02,seed=1") == results(straight, "F=0.02,seed=1")


def test_a_signal_checkpoints_every_member_and_a_second_sweep_is_kept_out(work):
    with work.start("sweep", "model.yaml", *VARY, *ENDLESS) as process:
        try:
            wait_for(lambda: len(list(work.path.glob("runs/*/members/*/fields/*.vti"))) == 6)
            assert "another process" in sweep(work, *VARY, *ENDLESS, code=5).stderr
        finally:
            process.send_signal(signal.SIGTERM)
        assert process.wait(60) == 75
    assert [row["status"] for row in table(work)] == ["stopped"] * 6
    assert len(list(work.path.glob("runs/*/members/*/checkpoints/*.h5"))) == 6


def test_a_member_that_diverges_ends_no_other(work):
    work.write(GROWTH)
    vary = ["--vary", "parameters.a=0.5,3,-1.5"]
    assert "a=3: species u stopped being finite at t = 0.3" in sweep(work, *vary, code=3).stderr
    rows = table(work)
    assert [row["status"] for row in rows] == ["finished", "diverged", "finished"]
    assert [float(rows[i]["mean(u)"]) for i in (0, 2)] == pytest.approx([1 / (1 - 0.5), 1 / (1 + 1.5)], abs=1e-4)
    assert rows[1]["message"].startswith("species u")
    assert rows[1]["mean(u)"] == ""

    # Tiles in a row, on one scale: the largest value is yellow, the smallest dark, and the lost member grey.
    sheet = np.asarray(Image.open(work.path / "runs/model-sweep/sweep.png").convert("RGB")).astype(int)
    large, lost, small = sheet[90, [70, 206, 342]]
    assert large[0] - large[2] > 100 and small.sum() < 250 and len(set(lost)) == 1

    assert "0 to run" in sweep(work, *vary, code=3).stderr
    assert table(work) == rows
    sweep(work, *vary, "--fresh", *settings("time.end=0.2"))
    assert table(work, "runs/model-sweep.earlier-1") == rows
    sweep(work, "--vary", "parameters.start=-1,0.01", "--output", "roots", code=3)
    assert [row["status"] for row in table(work, "roots")] == ["refused", "finished"]


def test_a_member_that_diverges_as_it_catches_up_ends_no_other(work):
    work.write(GROWTH.replace("time: {", "time: {tolerance: none, "))
    step = re.search(r"step (\d+)", work.run("--set", "parameters.a=3", code=3).stderr)[1]
    sweep(work, "--vary", "parameters.a=0.5", "--max-steps", step, code=75)
    sweep(work, "--vary", "parameters.a=0.5,3", code=3)
    assert [row["status"] for row in table(work)] == ["finished", "diverged"]


def test_a_member_that_does_not_fit_is_refused_before_any_runs(work):
    message = sweep(work, "--vary", "domain.points=[12, 9],[2^20, 2^20]", code=4).stderr
    assert "in the member with domain.points=[2^20, 2^20]" in message
    assert not (work.path / "runs").exists()


def test_a_member_whose_formula_alone_does_not_fit_is_refused_before_any_runs(work):
    work.write(GROWTH.replace(" + a*u^2", ""))
    grid = settings("domain.points=[256, 256]", "time.steps=1", "time.scheme=etdrk4", "domain.method=spectral")
    needed = json.loads(work.dapple("check", "model.yaml", "--json", *grid).stdout)["device_bytes"]
    large = "lap(u^3) + ddx(u)*ddy(u^2)"
    done = sweep(work, "--vary", f"species.u.rate=lap(u),{large}", *grid, code=4, shim={"memory": needed * 5 // 4})
    assert f"in the member with species.u.rate={large}" in done.stderr
    assert not (work.path / "runs").exists()


def test_only_a_changed_problem_is_told_what_from_would_do(work):
    assert "In a sweep" not in sweep(work, "--vary", "species.u.initial=--from", code=2).stderr
    sweep(work, "--vary", "seed=1")
    assert "In a sweep, --from" in sweep(work, "--vary", "seed=1", *settings("parameters.F=0.05"), code=2).stderr


def test_each_member_reads_its_own_input(work):
    work.write(GROWTH.replace("a*u^2", "a*source") + "inputs: {source: {file: 51.png}}")
    for grey in (51, 204):
        Image.new("L", (4, 4), grey).save(work.path / f"{grey}.png")
    summary = sweep(work, "--vary", "inputs.source.file=51.png,204.png", "--vary", "parameters.a=2,3", "--json")
    assert json.loads(summary.stdout)["largest_batch"] == 4
    assert [float(row["mean(u)"]) for row in table(work)] == pytest.approx([1.4, 1.6, 2.6, 3.4])


def test_members_may_differ_in_grid_step_and_formula(work):
    work.write(GROWTH)
    vary = ["domain.points=[4, 4],[4, 11]", "time.dt=1/100,0.005", 'species.u.initial=0.5,"max(1/4, 0)"']
    summary = json.loads(sweep(work, *(word for text in vary for word in ("--vary", text)), "--json").stdout)
    assert summary["largest_batch"] > 1
    rows = table(work)
    assert [float(row["mean(u)"]) for row in rows] == pytest.approx([1, 1 / 3] * 4, abs=1e-4)
    assert [row["step"] for row in rows] == ["100", "100", "200", "200"] * 2
    assert rows[1]["species.u.initial"] == '"max(1/4, 0)"'
    assert len(list((work.path / "runs/model-sweep/members").glob("*/config.yaml"))) == 8


def test_a_member_that_is_not_resolved_stays_marked(work):
    work.write((ROOT / "configs/nagumo-front.yaml").read_text())
    for _ in range(2):
        done = sweep(work, "--vary", "domain.points=32,96", *settings("time.scheme=strang"))
        assert "too coarse for 1 of the members" in done.stderr
        assert [row["message"][:27] for row in table(work)] == ["the grid no longer resolves", ""]


def test_many_members_take_turns_within_few_open_files(work):
    work.write(GROWTH)
    few = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128))}
    vary = ["--vary", "parameters.a=-0.3:0.6:4,1e-3:1e-1:15:log"]
    assert json.loads(sweep(work, *vary, "--json", **few).stdout)["largest_batch"] == 8
    values = [float(row["parameters.a"]) for row in table(work)]
    assert values[:4] == [-0.3, 0, 0.3, 0.6]
    assert np.diff(np.log(values[4:])) == pytest.approx([math.log(100) / 14] * 14)
    assert [float(row["mean(u)"]) for row in table(work)] == pytest.approx([1 / (1 - a) for a in values], abs=2e-4)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--vary", "seed"], "expected KEY=VALUES"),
        (["--vary", "seed=1:10"], "FIRST:LAST:COUNT"),
        (["--vary", "parameters.F=0.01:0.06:0.01"], "count of values"),
        (["--vary", "parameters.F=0:1:3:log"], "one sign"),
        (["--vary", "parameters.F=0:one:3"], "'one' in the range"),
        (["--vary", "seed=1,,2"], "missing"),
        (["--vary", "seed=1,2,1"], "comes twice"),
        (["--vary", "seed=1", "--vary", "seed=2"], "varied twice"),
        (["--vary", "time.end=1,2", "--vary", "time.steps=10,20"], "the first time as time.end"),
        (["--vary", "parameters.F=0.4-0.8"], "would be a difference"),
        (["--vary", "parameters.F=0.4,0.40"], "comes twice"),
        (["--vary", "F=1,2"], "parameters.F"),
        (["--vary", "parameters.f=1,2"], "did you mean 'F'"),
        (["--vary", "time.dt=0.5,0.3"], "in the member with time.dt=0.3"),
        (["--vary", "output.directory=a,b"], "--output"),
        (["--vary", "seed=1:1000:1000", "--vary", "parameters.F=0:1:101"], "at most 100000"),
        (["--vary", "seed=1", "--show", "w"], "no species 'w'"),
        (["--vary", "seed=1", "--output", "."], "not a sweep's"),
    ],
)
def test_a_mistake_is_refused_before_anything_runs(work, arguments, message):
    before = work.snapshot()
    assert message in sweep(work, *arguments, code=2).stderr
    assert work.snapshot() == before


def test_the_map_in_the_manual(work):
    (command,) = (line for line in commands("sweeps.md", "dapple") if "sweep pearson" in line)
    assert command.split("pearson.yaml")[1] in (ROOT / "configs/pearson.yaml").read_text()
    work.dapple("new", "pearson")
    work.dapple(*shlex.split(command)[1:], *settings("time.end=2", "domain.points=[8, 8]", "output.every=never"))
    assert len(table(work, "runs/pearson-sweep")) == 256
