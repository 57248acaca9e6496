"""The PyTorch backend, run as a user's job is."""

import json
import subprocess
from pathlib import Path

import pytest

from cluster import TORCH_PYTHON, eventually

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


@pytest.mark.parametrize("hosts", [1, 3])
def test_torchrun_needs_no_agent_and_no_setting(up, hosts):
    cluster = up(f"lan --hosts {hosts} --no-agents", plain=True)
    launch = f"""exec {TORCH_PYTHON} -m torch.distributed.run \\
        --nnodes $WORLD_SIZE --node-rank $RANK \\
        --master-addr $MASTER_ADDR --master-port $MASTER_PORT --nproc-per-node {3 // hosts} \\
        {RANKS / "scenarios.py"} exact_sums_and_means ddp"""
    assert "path: hosts" in cluster.command("run", "--", "sh", "-c", launch).stdout


def test_a_reproducible_run_survives_a_plan_change_and_a_failover(up):
    script = ["--ranks-per-host", 2, "--", TORCH_PYTHON, RANKS / "reproducible.py"]
    env = {"WIRESUM_REPRODUCIBLE": "1"}
    calm = up("lan --hosts 2 --no-agents", plain=True).command("run", *script, 1, env=env)

    cluster = up("leaf-spine --hosts 2 --leaves 2 --spines 1 --no-agents", plain=True)
    first = cluster.start_agent("leaf0", "--userspace")
    argv = cluster.argv("run", *script, 3)
    with subprocess.Popen(
        argv, env=cluster.env | cluster.settings | env, stdout=subprocess.PIPE
    ) as run:
        eventually(lambda: any(job["chunks"] for job in cluster.show()["jobs"]), 60)
        second = cluster.start_agent("spine0")
        eventually(lambda: cluster.show()["aggregators"][1]["served"]["reduced"], 60)
        first.kill()
        second.kill()
        stormy = json.loads(run.stdout.read())
    assert stormy == {**json.loads(calm.stdout), "plans": 3}
