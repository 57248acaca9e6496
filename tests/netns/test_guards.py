"""What the controller allows without a token and with a job's, and its limits."""

import json
import re
import time
from pathlib import Path

from test_agent import bpftool, programs_on

from cluster import Job, eventually

FOR_OPERATORS = ["enlist", "grant", "route", "unroute", "place", "release"]


def grant(cluster, *arguments):
    file = cluster.folder / f"token-{time.monotonic_ns()}"
    file.write_text(cluster.exec("h0", "wiresum", "token", *arguments).stdout)
    return file


def job_with(cluster, token, hosts):
    under = f"env WIRESUM_TOKEN_FILE={token}"
    return Job(cluster, [f"h{i} {under}" for i in range(hosts)]).join(name="any")


def plan(cluster, token, number=1):
    members = [{"address": cluster.node(host)["address"], "mtu": 1500} for host in ("h0", "h1")]
    fields = {"job": 7, "number": number, "demand": {"ranks": 2, "members": members}}
    return {"request": "plan", "token": token.read_text().strip(), **fields}


def stages(cluster):
    program = bpftool("prog", "show", "id", programs_on(cluster, "r0")[0])
    (id_,) = [i for i in program["map_ids"] if bpftool("map", "show", "id", i)["name"] == "stages"]
    return [entry["formatted"] for entry in bpftool("map", "dump", "id", id_)]


def test_bad_requests_are_refused_and_harm_no_job(up):
    cluster = up("router --hosts 2")
    job = cluster.job(2)
    cases = [
        ("GET / HTTP/1.0", "JSON object"),
        ('{"a":' * 3000 + "1" + "}" * 3000, "nested at most 2048 deep"),
        ({"request": "show", "padding": "x" * 5_000_000}, "at most 2 MiB"),
        ({"request": "show", "version": 99}, "this client version 99"),
        ({"request": "dance"}, "no request 'dance'"),
        *(({"request": verb}, "wrong token") for verb in ["check", "plan", *FOR_OPERATORS]),
        *(
            ({"request": verb}, "only an agent")
            for verb in ["counters", "loads", "flows", "carriers"]
        ),
    ]
    replies = cluster.talk(*(request for request, _ in cases), idlers=1100)
    for (_, reason), reply in zip(cases, replies, strict=True):
        assert reason in reply["message"]
    job.reduce(1000)
    assert job.statistics("plans") == [1, 1] and job.path() == "xdp"


def test_a_flood_is_refused_and_keeps_no_job_out(up):
    cluster = up("router --hosts 2", plain=True)
    for request in ({"request": "reservations"}, "not JSON"):
        replies = cluster.talk(*[request] * 10_000)
        messages = [one.get("message", "") for one in replies]
        assert sum("at most 500 requests a second" in message for message in messages) > 1000
    assert job_with(cluster, grant(cluster, "a"), 2).path() == "xdp"


def test_a_jobs_token_runs_it_within_its_quota(up):
    cluster = up("router --hosts 3 --rate none")
    token = grant(cluster, "m\u00fcde.1", "--ranks=2", "--groups=1", "--slots=24")
    too_large = job_with(cluster, token, 3)
    eventually(lambda: "its token allows 2" in too_large[0].log())
    assert too_large.path() == "hosts"
    too_large.end()
    first, second = job_with(cluster, token, 2), job_with(cluster, token, 2)
    eventually(lambda: "allows 1 groups at once" in second[0].log())
    assert second.path() == "hosts"
    for job in (first, second):
        job.reduce(500_000)
    assert first.path() == "xdp"
    shown = cluster.show()
    assert [job["name"] for job in shown["jobs"]] == ["m\u00fcde.1"]
    assert 0 < shown["aggregators"][0]["slots_leased"] <= 2 * 24  # while it changes plans
    first.end()
    eventually(lambda: not cluster.show()["jobs"])
    assert job_with(cluster, token, 2).path() == "xdp"


def test_asking_again_gathers_no_slots(up):
    cluster = up("router --hosts 2")
    token = grant(cluster, "a", "--slots=24")
    *_, shown = cluster.talk(*(plan(cluster, token, n) for n in range(1, 9)), {"request": "show"})
    assert 0 < shown["aggregators"][0]["slots_leased"] <= 24
    (reply,) = cluster.talk(plan(cluster, token, -1) | {"current": -2})
    assert "numbers rise from 1" in reply["message"]


def test_commands_refuse_no_time_and_say_if_their_output_is_lost(up):
    cluster = up("router --hosts 2")
    for command in ("token a", "route add a --hosts=h0,h1", "place a --count=2"):
        assert "--for is 0" in cluster.wiresum(*command.split(), "--for=0", check=False).stderr
    done = cluster.exec("h0", "sh", "-c", "wiresum place a --count=2 >/dev/full", check=False)
    assert done.returncode == 1 and "cannot write the output" in done.stderr
    refusal = cluster.wiresum("route", "del", "a\x1b[2J\x9b", check=False).stderr
    assert "no job 'a\\x1b[2J\\x9b'" in refusal


def test_a_jobs_token_reaches_nothing_else(up):
    cluster = up("router --hosts 2")
    mine, brief = grant(cluster, "mine", "--ranks=8"), grant(cluster, "brief", "--for=1ms")
    text = mine.read_text().strip()
    for reply in cluster.talk(*({"request": verb, "token": text} for verb in FOR_OPERATORS)):
        assert "needs the operator's token" in reply["message"]
    forgeries = [text.replace(".8.", ".9."), text.replace(".8.", ".08."), text + "A", text[:-1]]
    for reply in cluster.talk(*({"request": "check", "token": one} for one in forgeries)):
        assert reply["message"] == "wrong token"
    check = {"request": "check", "token": brief.read_text().strip()}
    eventually(lambda: "has expired" in cluster.talk(check)[0].get("message", ""))
    for owner in (cluster.folder / "token", grant(cluster, "theirs")):
        _, reply = cluster.talk(plan(cluster, owner), plan(cluster, mine))
        assert reply["message"] == "that is not this token's job"

    cluster.place("theirs", "--count=2")
    job = job_with(cluster, mine, 2)
    assert not cluster.show()["reservations"][0]["running"]
    job.end()
    job = job_with(cluster, grant(cluster, "theirs"), 2)
    assert cluster.show()["reservations"][0]["running"]


def test_no_secret_is_shown_logged_or_on_a_command_line(up):
    cluster = up("router --hosts 2")
    token = grant(cluster, "a")
    job = job_with(cluster, token, 2)
    job.reduce(1000)
    key = stages(cluster)[0]["key"]["key"]
    secrets = [str(key), str(key - 2**64), f"{key:x}", token.read_text().split(".")[-1].strip()]
    secrets.append((cluster.folder / "token").read_text().strip())
    fetch = "import urllib.request as r; print(r.urlopen('http://[::1]:7472/metrics').read())"
    seen = [
        json.dumps(cluster.talk({"request": "show"}, {"request": "reservations"})),
        cluster.exec("r0", "env", "no_proxy=*", "python3", "-c", fetch).stdout,
        (cluster.folder / "r0.log").read_text(),
        job[0].log(),
    ]
    for pid in (cluster.node("r0")["daemon"], job[0].process.pid):
        seen += [Path(f"/proc/{pid}/{file}").read_text() for file in ("cmdline", "environ")]
    assert "wiresum_job_ranks" in seen[1]
    assert not re.search("|".join(map(re.escape, secrets)), "".join(seen))
