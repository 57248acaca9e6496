"""Jobs come, go and are killed for SOAK_SECONDS, and the agents must end as they began."""

import os
import random
import re
import time
from pathlib import Path

from cluster import eventually

SECONDS = int(os.environ.get("SOAK_SECONDS", "8"))
MOST_GROWTH_KIB = 1024


def footprint(cluster, pids):
    """Of the agents together, at rest. The slots' pages are mapped files, and are not counted."""
    eventually(lambda: not cluster.show()["jobs"])
    slots = sum(box["slots_leased"] for box in cluster.show()["aggregators"])
    time.sleep(0.3)
    statuses = "".join(Path(f"/proc/{pid}/status").read_text() for pid in pids)
    links = [os.readlink(one) for pid in pids for one in Path(f"/proc/{pid}/fd").iterdir()]
    maps = links.count("anon_inode:bpf-map")  # one for each stage that has ever run at once
    memory_kib = sum(map(int, re.findall(r"RssAnon:\s*(\d+)", statuses)))
    return {"slots": slots, "descriptors": len(links) - maps, "maps": maps, "kib": memory_kib}


def churn(cluster, dice, seconds):
    running, count, end = [], 0, time.monotonic() + seconds
    while time.monotonic() < end or running:
        if time.monotonic() < end and len(running) < 3:
            running.append(
                cluster.job([f"h{dice.randrange(4)}" for _ in range(dice.randint(2, 4))])
            )
            count += 1
            continue
        dice.choice(running).reduce(dice.randrange(100_000), tame=True)
        job = running.pop(dice.randrange(len(running)))
        if dice.random() < 0.5:
            job.end()
        else:
            job.tell("reduce", count=100_000, tame=True)
            for rank in dice.sample(job, len(job)):
                rank.process.kill()
                time.sleep(dice.random() / 100)
        job.discard()
    return count


def test_memory_descriptors_and_slots_stay_flat(up):
    cluster = up("leaf-spine --hosts 4 --leaves 2 --spines 2", plain=True)
    pids = [cluster.node(name)["daemon"] for name in ("leaf0", "leaf1", "spine0", "spine1")]
    dice, marks = random.Random(1), []
    for quarter in range(1, 5):
        jobs = churn(cluster, dice, SECONDS / 4)
        marks.append(footprint(cluster, pids))
        print(f"after {quarter * SECONDS // 4} s and {jobs} more jobs: {marks[-1]}")
    assert {(mark["slots"], mark["descriptors"]) for mark in marks} == {
        (0, marks[0]["descriptors"])
    }
    assert marks[-1]["kib"] < marks[0]["kib"] + MOST_GROWTH_KIB
