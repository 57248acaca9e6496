"""`wiresum place` for hosts. test_edge.py has links, and `make bench` what the learning gains."""

import json
import signal

import pytest

from cluster import PROFILE, eventually

ROUTER = "router --hosts 4 --rate none"


def hosts_for(cluster, job, *arguments, **options):
    return cluster.place(job, "--format", "slurm", *arguments, **options).stdout.strip().split(",")


def test_hosts_are_reserved_once_and_printed_for_each_launcher(up):
    cluster = up(ROUTER)
    hostfile = cluster.place("a\x1b", "--count", 2, "--among", "h[1-2]", "--ranks-per-host", 3)
    assert hostfile.stdout == "h1 slots=3\nh2 slots=3\n"
    assert cluster.place("a\x1b", "--format", "torchrun").stdout.split() == [
        *("PET_NNODES=2", "PET_NPROC_PER_NODE=1", "PET_RDZV_BACKEND=c10d"),
        *("PET_RDZV_ENDPOINT=h1:29400", "HOSTS=h1,h2"),
    ]
    assert hosts_for(cluster, "b", "--count", 1, env={"SLURM_JOB_NODELIST": "h[2-3]"}) == ["h3"]
    assert "reservation: a\\x1b\n  h1,h2, for " in cluster.exec("h0", "wiresum", "show").stdout
    for arguments, complaint in {
        "c --count 2": "hosts are short: the job needs 2, and 1 of 4 are free",
        "c --count 1 --compute 2": "compute is short: the job needs 2 on 1 hosts, and 0 of 4",
        "c --count 1 --among h9": "no host 'h9'",
        "c --count 1 --rate 5mbit": "a job with a rate has 2 to 32 hosts",
        "c --count 2000": "1 to 1024 hosts",
        "b --count 1": "has a reservation already",
        "c --keep": "--keep needs --count",
        "c --release": "no job 'c' has a reservation",
        "b --format yaml": "try hostfile, slurm, torchrun, json",
    }.items():
        done = cluster.place(*arguments.split(), check=False)
        assert done.returncode and complaint in done.stderr and not done.stdout
    (cluster.folder / "wrong").write_text("wrong")
    wrong = {"WIRESUM_TOKEN_FILE": str(cluster.folder / "wrong")}
    for arguments in (["c", "--count", 1], ["b", "--release"]):
        assert "wrong token" in cluster.place(*arguments, env=wrong, check=False).stderr
    cluster.place("b", "--release")
    assert hosts_for(cluster, "c", "--count", 2) == ["h0", "h3"]


def test_a_reservation_ends_with_its_job_or_its_lease_and_never_under_a_job(up):
    cluster = up(ROUTER)
    kept = hosts_for(cluster, "kept", "--count", 2, "--keep")
    cluster.job(kept).end()
    job = cluster.job(hosts_for(cluster, "once", "--count", 2))
    assert "its job is running" in cluster.place("once", "--release").stdout
    assert "hosts are short" in cluster.place("next", "--count", 2, check=False).stderr
    job.end()
    eventually(lambda: cluster.reserved() == ["kept"])
    cluster.place("brief", "--count", 2, "--for", "1s")
    eventually(lambda: cluster.reserved() == ["kept"])


def train(cluster, hosts, slow, folder):
    (folder / "jitter").write_text(" ".join("2" if host in slow else "1" for host in hosts))
    replay = ["--replay", PROFILE, "--bytes", 4096, "--compute", "100ms", "--steps", 4]
    command = ["wiresum", "bench", *replay, "--no-overlap", "--jitter", folder / "jitter"]
    cluster.command("run", "--hosts", ",".join(hosts), "--", *command, env=cluster.settings)


def test_slow_hosts_are_learnt_and_that_outlasts_the_controller(up, tmp_path):
    cluster = up(f"{ROUTER} --no-agents", plain=True)
    options = ["--topology", cluster.folder / "topology.yaml"]
    agent = cluster.start_agent("r0", *options)
    for _ in range(2):
        hosts = hosts_for(cluster, "job", "--count", 4, "--kind", "net")
        train(cluster, hosts, ("h0", "h2"), tmp_path)
    cluster.place("held", "--count", 1, "--among", "h2")
    agent.send_signal(signal.SIGTERM)
    agent.wait()
    cluster.start_agent("r0", *options)
    speeds = json.loads(cluster.place("--format", "json").stdout)["speeds"]
    for kind in ("net", ""):
        assert [speeds[kind][f"h{i}"]["speed"] for i in range(4)] == pytest.approx(
            [0.5, 1, 0.5, 1], abs=0.25
        )
    assert "speeds for the kind net\n  h0: 0." in cluster.place().stdout
    assert cluster.reserved() == ["held"]
    assert hosts_for(cluster, "job", "--count", 2, "--kind", "net") == ["h1", "h3"]


def test_files_of_version_1_are_read_and_others_are_left_alone(up):
    cluster = up(f"{ROUTER} --no-agents")
    options = ["--topology", cluster.folder / "topology.yaml"]
    speeds, reservations = cluster.folder / "speeds.json", cluster.folder / "reservations.json"
    for text, complaint in (('{"version": 2}', "is of version 2"), ('{"kinds"', "mend the file")):
        speeds.write_text(text)
        done = cluster.exec(
            "r0",
            "wiresum",
            "agent",
            "--userspace",
            *options,
            check=False,
            env={"WIRESUM_TOKEN_FILE": str(cluster.folder / "token")},
        )
        assert complaint in done.stderr and speeds.read_text() == text
    belief = {"jobs": 9.0, "squares": 0.0, "rise": 0.0, "fall": 0.0, "last_job": 9}
    hosts = {f"h{i}": belief | {"mean": mean} for i, mean in enumerate([0.2, 0.9, 0.3, 0.6, 0.7])}
    lore = {"jobs": 9, "noise": 0.001, "samples": 30.0, "usual": 1e6, "hosts": hosts}
    speeds.write_text(json.dumps({"version": 1, "kinds": {"": lore}}))
    record = {"kind": "", "compute": 0, "rate_bps": 0, "meter": 1, "keep": False}
    records = [record | {"name": host, "tree": [{"node": host}]} for host in ("h1", "h4")]
    reservations.write_text(json.dumps({"version": 1, "reservations": records}))
    cluster.start_agent("r0", "--userspace", "--learner", "highest-utility", *options)
    assert hosts_for(cluster, "job", "--count", 1) == ["h3"]
    assert "the topology has no node 'h4'" in cluster.place().stdout
    assert json.loads(reservations.read_text())["reservations"][:2] == records
