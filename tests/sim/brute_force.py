"""
The best rate on a small leaf-spine fabric: every tree of up to three levels of agents, with every
shortest way for each hop, shared out by GLPK. It has no code in common with the planner.
"""

import itertools
from functools import cache

from glpk import solve


class Fabric:
    """`rates` is by link, a pair of names in order: hosts, then leaves, then spines."""

    def __init__(self, rates, agents):
        self.rates, self.agents = rates, agents
        self.links = list(rates)
        self.hosts = [low for low, _ in rates if low.startswith("h")]

    def ways(self, start, end):
        paths = [(start,)]
        while not (found := [path for path in paths if path[-1] == end]):
            paths = [
                (*path, other)
                for path in paths
                for link in self.links
                if path[-1] in link
                for other in link
                if other not in path
            ]
        steps = [{tuple(sorted(step)) for step in itertools.pairwise(path)} for path in found]
        return [tuple(int(link in taken) for link in self.links) for taken in steps]


def added(ones, others):
    return {tuple(map(sum, zip(a, b, strict=True))) for a in ones for b in others}


def lightest(loads):
    kept = []
    for load in sorted(loads, key=sum):
        if not any(all(a <= b for a, b in zip(one, load, strict=True)) for one in kept):
            kept.append(load)
    return kept


def all_loads(fabric):
    ways = cache(fabric.ways)
    nothing = [(0,) * len(fabric.links)]

    @cache
    def gathering(senders):
        """By the set of agents that they send to, the loads of one level."""
        if not senders:
            return {frozenset(): nothing}
        found = {}
        for parents, loads in gathering(senders[1:]).items():
            for parent in fabric.agents:
                more = added(loads, ways(senders[0], parent))
                found.setdefault(parents | {parent}, set()).update(more)
        return {parents: lightest(loads) for parents, loads in found.items()}

    @cache
    def above(senders, levels):
        found = set()
        for parents, loads in gathering(senders).items():
            if len(parents) == 1:
                found.update(loads)
            elif levels > 1:
                found |= added(loads, above(tuple(sorted(parents)), levels - 1))
        return lightest(found)

    return above(tuple(fabric.hosts), 3)


def best_rate(fabric, loads, folder):
    def sum_of(factors):
        return " + ".join(f"{factor} x{tree}" for tree, factor in enumerate(factors))

    rows = [
        f"{sum_of(load[i] for load in loads)} <= {fabric.rates[link]}"
        for i, link in enumerate(fabric.links)
    ]
    lines = ["maximize", sum_of([1] * len(loads)), "subject to", *rows, "end", ""]
    return solve(lines, folder)[1]
