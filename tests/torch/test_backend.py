"""The PyTorch backend, run as a user's job is."""

from pathlib import Path

from cluster import TORCH_PYTHON

RANKS = Path(__file__).with_name("ranks")


def play(cluster, scenarios, **options):
    script = [TORCH_PYTHON, RANKS / "scenarios.py", *scenarios.split()]
    return cluster.command("run", "--hosts", "h0,h1,h2", "--", *script, **options)


def test_collectives_and_training(router, path):
    scenarios = "dtypes_and_ops exact_sums_and_means shapes futures other_collectives subgroups ddp"
    assert f"path: {path}" in play(router(plain=True), scenarios).stdout


def test_a_failed_all_reduce_raises(router):
    done = play(router(plain=True), "unequal_calls deadline death_in_backward", check=False)
    assert done.stdout.count("rank 2 died") == 2, done.stdout + done.stderr


def test_with_udp_blocked_the_job_runs_on_gloo(up):
    cluster = up("router --hosts 3 --no-agents", plain=True)
    cluster.drop_udp("h1")
    done = play(cluster, "shapes futures ddp")
    assert "path: gloo" in done.stdout
    assert done.stderr.count("this job runs on Gloo") == 1


def test_200_short_jobs_exit_cleanly(up, tmp_path):
    cluster = up("router --hosts 2", plain=True)
    script = [TORCH_PYTHON, RANKS / "short_jobs.py", 200, tmp_path]
    done = cluster.command("run", "--", *script, timeout=600)
    assert done.stdout.split() == ["0"] * 400, done.stderr
