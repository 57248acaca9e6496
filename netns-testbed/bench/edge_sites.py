"""Public maps of sites, as topologies with switchable links. A unit of bandwidth is 1 Mbit/s."""

import csv
import json
import math
import random
import re
from dataclasses import dataclass
from pathlib import Path

PORTS = 2
SWITCHABLE_TO = 8  # of a site's nearest
SWITCHABLE_MBIT = 75
FIXED_TO = 3
LEAST, MOST = 50, 100  # compute and bandwidth, where the data has none

Pair = tuple[int, int]


@dataclass(frozen=True)
class Sites:
    positions: list[tuple[float, float]]
    computes: list[int]
    links: dict[Pair, int]

    def length(self, pair: Pair) -> float:
        return math.dist(*(self.positions[site] for site in pair))

    def pairs_with_nearest(self, count: int) -> list[Pair]:
        sites = range(len(self.positions))
        near = (sorted(((a, b) for b in sites if a != b), key=self.length)[:count] for a in sites)
        return sorted({(min(pair), max(pair)) for pairs in near for pair in pairs})

    def write(self, target: Path) -> None:
        nodes: list[object] = []
        links: list[object] = []
        for site, compute in enumerate(self.computes):
            nodes += [{"name": f"h{site}", "compute": compute}]
            nodes += [{"name": f"site{site}", "kind": "router", "ports": PORTS}]
            links += [{"ends": [f"h{site}", f"site{site}"], "rate": "none"}]
        switchable = self.pairs_with_nearest(SWITCHABLE_TO)
        random.Random(1).shuffle(switchable)  # for the baselines, the first that fit are wired
        listed = [(pair, mbit, False) for pair, mbit in self.links.items()]
        for pair, mbit, flag in listed + [(pair, SWITCHABLE_MBIT, True) for pair in switchable]:
            ends = [f"site{site}" for site in pair]
            links += [{"ends": ends, "rate": f"{mbit}mbit", "switchable": flag}]
        target.write_text(json.dumps({"nodes": nodes, "links": links}))


def from_gml(source: Path) -> Sites:
    text = source.read_text()
    nodes = re.findall(r"pos (\S+)\s+pos (\S+)\s+cpu (\d+)", text)
    edges = re.findall(r"source (\d+)\s+target (\d+)\s+bw (\d+)", text)
    return Sites(
        [(float(x), float(y)) for x, y, _ in nodes],
        [int(cpu) for *_, cpu in nodes],
        {(int(a), int(b)): int(bandwidth) for a, b, bandwidth in edges},
    )


def from_positions(source: Path) -> Sites:
    """Fixed links make the shortest spanning tree, and join each site to its nearest."""
    with source.open(encoding="utf-8-sig", newline="") as lines:
        degrees = [(float(r["LATITUDE"]), float(r["LONGITUDE"])) for r in csv.DictReader(lines)]
    narrowing = math.cos(math.radians(degrees[0][0]))
    dice = random.Random(1)
    positions = [(north, east * narrowing) for north, east in degrees]
    sites = Sites(positions, [dice.randint(LEAST, MOST) for _ in positions], {})
    pairs, joined = set(sites.pairs_with_nearest(FIXED_TO)), {0}
    while others := set(range(len(positions))) - joined:
        pair = min(((a, b) for a in joined for b in others), key=sites.length)
        pairs.add((min(pair), max(pair)))
        joined.add(pair[1])
    sites.links.update({pair: dice.randint(LEAST, MOST) for pair in sorted(pairs)})
    return sites
