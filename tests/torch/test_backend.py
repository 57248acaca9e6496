"""The PyTorch backend, run as a user's job is."""

import json
import subprocess
from pathlib import Path

import pytest

from cluster import STEADY, TORCH_PYTHON, eventually

pytestmark = pytest.mark.xdist_group("torch")

RANKS = Path(__file__).with_name("ranks")


def play(cluster, scenarios, hosts="h0,h1,h2", **options):
    script = [TORCH_PYTHON, RANKS / "forked.py", hosts, RANKS / "scenarios.py", *scenarios.split()]
    return cluster.command("run", "--hosts", "h0", "--", *script, **options)


def test_collectives(router, path):
    scenarios = """dtypes_and_ops exact_sums_and_means shapes futures coalesced_and_functional
        other_collectives tensors_that_gloo_frees subgroups impatient_wait ddp"""
    assert f"path: {path}" in play(router(plain=True), scenarios).stdout


def test_training(up):
    scenarios = """exact_sums_and_means ddp no_sync unused_parameters uneven_inputs mixed_precision
        stock_hooks calls_from_callbacks sharding staging our_hook our_hook_on_sparse_gradients
        errors_are_fed_back"""
    cluster = up("router --hosts 4 --rate none", plain=True)
    assert "path: xdp" in play(cluster, scenarios, "h0,h1,h2,h3").stdout


@pytest.mark.parametrize(("setting", "path"), [("0", "xdp"), ("1", "gloo")])
def test_the_hook_beside_another_backend(up, setting, path):
    env = {"BACKEND": "gloo", "WIRESUM_DISABLE": setting}
    scenarios = "our_hook our_hook_on_sparse_gradients"
    done = play(up("router --hosts 2", plain=True), scenarios, "h0,h1", env=env)
    assert (done.stdout, done.stderr) == (f"path: {path}\n", "")


def test_disabled_on_one_rank_is_gloo_on_all(up):
    script = f"WIRESUM_DISABLE=$((RANK == 1)) exec {TORCH_PYTHON} {RANKS}/scenarios.py shapes ddp"
    done = up("router --hosts 2", plain=True).command("run", "--", "sh", "-c", script)
    assert (done.stdout, done.stderr) == ("path: gloo\n", "")


def test_two_groups_of_one_job_share_too_few_slots(up):
    cluster = up("router --hosts 3 --rate none --no-agents", plain=True)
    cluster.start_agent("r0", "--pool", "256KiB")
    assert "out of slots" in play(cluster, "more_groups_than_slots", env=cluster.settings).stderr


def test_an_elastic_job_restarts(up, tmp_path):
    launch = f"""export MARKER={tmp_path}/died
        exec {TORCH_PYTHON} -m torch.distributed.run --nnodes 2 --max-restarts 1 \\
        --rdzv-backend c10d --rdzv-endpoint $MASTER_ADDR:$MASTER_PORT \
        --rdzv-conf is_host=$((!RANK)) \\
        --local-addr $(ip -br -4 address show eth0 | awk -F'[ /]+' '{{print $3}}') \\
        {RANKS / "scenarios.py"} first_attempt_dies"""
    done = up("router --hosts 2", plain=True).command("run", "--", "sh", "-c", launch)
    assert done.stdout.count("finished") == 2 and "path: xdp" in done.stdout


def test_a_failed_all_reduce_raises(router):
    done = play(
        router(plain=True),
        "unequal_calls deadline deadline_set_later death_in_backward",
        check=False,
    )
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
    first = cluster.start_agent("leaf0", "--userspace", *STEADY.split())
    argv = cluster.argv("run", *script, 3)
    with subprocess.Popen(
        argv, env=cluster.env | cluster.settings | env, stdout=subprocess.PIPE
    ) as run:
        eventually(lambda: any(job["chunks"] for job in cluster.show()["jobs"]), 60)
        second = cluster.start_agent("spine0", "--slots", 16)
        eventually(lambda: cluster.show()["aggregators"][1]["served"]["reduced"], 60)
        first.kill()
        second.kill()
        stormy = json.loads(run.stdout.read())
    assert stormy == {**json.loads(calm.stdout), "plans": 3}


@pytest.mark.parametrize("mode", ["bf16", "int8"])
def test_an_inf_survives_compression(up, mode):
    cluster = up("router --hosts 2 --rate none", plain=True)
    done = play(cluster, "mixed_precision", "h0,h1", env={"WIRESUM_COMPRESS": mode})
    assert "path: xdp" in done.stdout


def test_with_our_tcp_ports_blocked_the_job_runs_on_gloo(up):
    cluster = up("router --hosts 2 --no-agents", plain=True)
    cluster.drop_udp("h0", "tcp dport 7500-7599")
    env = {"WIRESUM_PORTS": "7500-7599", "SECONDS_TO_WAIT": "5"}
    done = play(cluster, "shapes", "h0,h1", env=env)
    assert "path: gloo" in done.stdout and done.stderr.count("this job runs on Gloo") == 1
