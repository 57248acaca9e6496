"""`wiresum sim slots`, and through it the schedulers."""

import pytest

from cluster import ROOT
from test_sim import lines_of, run

EXAMPLE = ROOT / "docs/examples/jobs.txt"
SECOND_BYTES = 10e9 / 8 * 1440 / 1514
NEED = 49  # at 10 Gbit/s and 20 us


def serve(path, slots, *options):
    rows = lines_of("slots", path, "--rate", "10gbit", "--slots", slots, *options)
    return {row["scheduler"]: row for row in rows}


def save(folder, *jobs):
    """Each is its arrival, its seconds of computing and of sending, and its steps."""
    rows = [f"{at} 8 {pause} {send * SECOND_BYTES} {steps}" for at, pause, send, steps in jobs]
    (folder / "jobs").write_text("\n".join(rows))
    return folder / "jobs"


def test_with_ample_slots_no_scheduler_slows_any_job():
    for row in serve(EXAMPLE, 6 * NEED).values():
        assert (row["worst_slowdown"], row["leases"]) == (pytest.approx(1, abs=1e-4), 6)


def test_two_jobs_that_fit_together_in_time_share_one_need(tmp_path):
    found = serve(save(tmp_path, (0, 3, 1, 100), (2, 3, 1, 100)), NEED)
    one_on_hosts = (1 + 0.75 * 5 / 6 / 4 + 1) / 2  # until the other ends
    wanted = {"leases": 1, "dynaina": 1, "first-come": 1, "equal": 1 + (NEED / 24 - 1) / 4}
    wanted |= {"fixed": one_on_hosts, "equal-or-hosts": one_on_hosts}
    for name, slowdown in wanted.items():
        assert found[name]["slowdown"] == pytest.approx(slowdown, abs=0.005), name
    assert found["leases"]["seconds"] < found["first-come"]["seconds"]  # it asks ahead


def test_dynaina_shares_no_pool_between_jobs_that_do_not_fit(tmp_path):
    found = serve(save(tmp_path, (0, 0.4, 0.6, 9), (0.5, 0.45, 0.55, 9)), NEED)
    assert found["dynaina"]["leases"] == found["fixed"]["leases"] < 9 < found["leases"]["leases"]


@pytest.mark.parametrize("scheduler", ["leases", "dynaina"])
def test_no_job_starves(tmp_path, scheduler):
    """Three that never pause, and room for one: all end within a few turns of each other."""
    path = save(tmp_path, *[(0, 0, 1000, 1)] * 3)
    found = serve(path, NEED, "--scheduler", f"{scheduler},fixed")
    assert found[scheduler]["worst_slowdown"] < 1.02 * found[scheduler]["slowdown"]
    assert found["fixed"]["worst_slowdown"] > 1.15 * found["fixed"]["slowdown"]


def test_no_scheduler_is_much_better_than_the_default_on_a_third_of_the_need():
    found = serve(EXAMPLE, 2 * NEED)
    assert found["leases"]["seconds"] < 1.005 * min(row["seconds"] for row in found.values())
    assert all(0 <= row["utilisation"] <= 1 for row in found.values())


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffarrival,hosts,compute,bytes,steps\r\n\r\n0,8,0.5,1e9,10\r\n",
        '# mine\n"0";"8";" 0.5";1000000000;10;\n;;;;\n',
        "Jobs\rat\thosts\r0\t8\t.5\t1E+09\t10 # one\r",
        "Steps,Bytes,Hosts,Arrival,Compute\n\n10,1e9,8,0,0.5\n",
    ],
)
def test_files_as_people_save_them(tmp_path, text):
    (tmp_path / "saved").write_bytes(text.encode())
    (tmp_path / "clean").write_text("0 8 0.5 1e9 10\n")
    assert serve(tmp_path / "saved", 30) == serve(tmp_path / "clean", 30)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "has no numbers"),
        ("n/a 8 1 1 1\n0 8 1 1 1", ":1: 'n/a' is not a number"),
        ("0;8;0,5;1e9;10", ":1: '0,5' is not a number"),
        ("0 8 0,5 1e9 10", ":1: '0 8 0' is not a number"),
        ("0 8 1 1 1\r\n0 8 1 1", ":2: it has 4 numbers, and the rows before it 5"),
        ("0,8,1,1,1\n#DIV/0!,8,1,1,1", ":2: '#DIV/0!' is not a number"),
        ("0 8 1 1", "has 4 columns"),
        ("0 8 1 1 1\n0 1 1 1 1", "job 2 has 1 hosts"),
        ("0 8 1e9 1 1", "job 1 would end after the limit"),
    ],
)
def test_a_bad_file_is_named(tmp_path, text, cause):
    (tmp_path / "jobs").write_text(text)
    done = run("slots", tmp_path / "jobs")
    assert done.returncode == 1 and cause in done.stderr, done.stderr
