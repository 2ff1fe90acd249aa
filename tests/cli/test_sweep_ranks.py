"""A sweep under mpirun."""

import os
import signal
from pathlib import Path

from driver import ENDLESS, MODEL, Workspace, wait_for
from ranks import finish, needs_mpi, run_ranks, start_ranks
from test_sweep import VARY, results, sweep, table

pytestmark = needs_mpi


def test_it_continues_on_any_count_of_ranks_to_the_same_bits(tmp_path):
    automatic = MODEL.replace("dt: 0.5, ", "").replace(" steps}", "}").replace("7 steps", "7")
    work, straight = Workspace(tmp_path / "ranks", automatic), Workspace(tmp_path / "straight", automatic)
    sweep(straight, *VARY)
    assert "rank 2, with 2 members" in run_ranks(work, 3, *VARY, "--max-steps", "5", command="sweep", code=75)
    assert [(row["status"], row["step"]) for row in table(work)] == [("stopped", "5")] * 6
    sweep(work, *VARY, "--max-steps", "3", code=75)
    run_ranks(work, 2, *VARY, command="sweep")
    assert table(work) == table(straight)
    for row in table(work):
        assert results(work, Path(row["directory"]).name) == results(straight, Path(row["directory"]).name)
    assert "0 to run" in run_ranks(work, 2, *VARY, command="sweep")


def test_a_signal_to_any_rank_stops_all_members(work):
    launcher = start_ranks(work, 2, *VARY, *ENDLESS, command="sweep")
    try:
        wait_for(lambda: len(list(work.path.glob("runs/*/members/*/fields/*.vti"))) == 6)
        ranks = Path(f"/proc/{launcher.pid}/task/{launcher.pid}/children").read_text().split()
        os.kill(int(ranks[-1]), signal.SIGTERM)
        assert "6 stopped" in finish(launcher, 75)
    finally:
        launcher.terminate()


def test_a_full_disk_on_one_rank_exits_5(work):
    faulty = {"under": work.path / "runs/model-sweep", "full": 3}
    message = run_ranks(work, 2, *VARY, command="sweep", faulty=faulty, code=5)
    assert "rank 1: " in message and "No space left" in message
    assert "3 to run" in sweep(work, *VARY).stderr
