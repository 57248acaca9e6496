"""Checks each tree in the log of `wiresum sim edge`, and prices it beside a MILP's optimum."""

import json
import random
from collections import Counter
from dataclasses import dataclass, field
from itertools import combinations

from glpk import solve

FULL_PRICE, PORT_PRICE = 16, 0.125
PORTS = 2


def price(wanted, used, capacity):
    return wanted / capacity * FULL_PRICE ** (used / capacity)


@dataclass
class Sites:
    """Link i, with no limit, joins host i to its site. Others are (site, site, Mbit, switched)."""

    computes: list
    links: list
    guests: list = field(default_factory=list)

    @classmethod
    def draw(cls, seed, count=12):
        dice = random.Random(seed)
        pairs = dice.sample(list(combinations(range(count), 2)), 2 * count)
        fixed = [(i, dice.randrange(i)) for i in range(1, count)] + pairs[: count // 2]
        links = [(a, b, dice.randint(50, 100), False) for a, b in fixed]
        links += [(a, b, 75, True) for a, b in pairs[count // 2 :]]
        return cls([dice.randint(50, 100) for _ in range(count)], links)

    def write(self, path):
        sites = range(len(self.computes))
        nodes = [{"name": f"h{i}", "compute": self.computes[i]} for i in sites]
        nodes += [{"name": f"s{i}", "kind": "router", "ports": PORTS} for i in sites]
        links = [{"ends": [f"h{i}", f"s{i}"], "rate": "none"} for i in sites]
        for a, b, mbit, flag in self.links:
            links += [{"ends": [f"s{a}", f"s{b}"], "rate": f"{mbit}mbit", "switchable": flag}]
        path.write_text(json.dumps({"nodes": nodes, "links": links}))
        return path

    def _parts(self, job):
        hosts = [int(name[1:]) for name, *_ in job["tree"] if name[0] == "h"]
        return hosts, [k - len(self.computes) for *_, k in job["tree"] if k >= len(self.computes)]

    def _use(self):
        computes, mbit = Counter(), Counter()
        for job in self.guests:
            hosts, links = self._parts(job)
            computes.update(dict.fromkeys(hosts, job["compute"]))
            for link in links:
                mbit[link] += job["rate_bps"] / 1e6
        ports = Counter(site for k in mbit if self.links[k][3] for site in self.links[k][:2])
        return computes, mbit, ports

    def advance(self, now):
        self.guests = [job for job in self.guests if job["until"] > now]

    def admit(self, job):
        tree = job["tree"]
        children = Counter(parent for _, parent, _ in tree)
        levels = []
        for i, (name, parent, link) in enumerate(tree):
            assert (name[0] == "h") == (children[i] == 0) and parent < i
            levels.append(levels[parent] + (children[i] > 1) if i else 1)
            ends = {name[1:], tree[parent][0][1:]}
            k = link - len(self.computes)
            assert not i or ends == set(map(str, self.links[k][:2] if k >= 0 else [link]))
        sums = [name for i, (name, *_) in enumerate(tree) if children[i] > 1]
        assert max(levels) <= 3 and len(sums) == len(set(sums))
        assert len(set(self._parts(job)[0])) == len(self._parts(job)[0]) == job["hosts"]
        self.guests.append(job)
        computes, mbit, ports = self._use()
        assert all(used <= self.computes[host] for host, used in computes.items())
        assert all(used <= self.links[link][2] + 1e-6 for link, used in mbit.items())
        assert max(ports.values(), default=0) <= PORTS

    def _prices(self, job):
        """Of what has room: hosts, a stream on each link, and bringing each link up."""
        computes, mbit, ports = self._use()
        wanted, rate = job["compute"], job["rate_bps"] / 1e6
        hosts = {
            host: price(wanted, computes[host], most)
            for host, most in enumerate(self.computes)
            if computes[host] + wanted <= most
        }
        links = {
            k: price(rate, mbit[k], most)
            for k, (_, _, most, _) in enumerate(self.links)
            if mbit[k] + rate <= most + 1e-6
        }
        dark = [k for k in links if self.links[k][3] and not mbit[k]]
        ups = {k: sum(price(PORT_PRICE, ports[s], PORTS) for s in self.links[k][:2]) for k in dark}
        return hosts, links, ups, ports

    def cost(self, job):
        hosts, links, ups, _ = self._prices(job)
        taken, crossed = self._parts(job)
        streams = sum(links[k] for k in crossed)
        return sum(hosts[h] for h in taken) + streams + sum(ups.get(k, 0) for k in set(crossed))

    def optimum(self, job, folder):
        """Of any tree, however deep: a root sends each host a unit along chosen arcs. Or None."""
        hosts, links, ups, ports = self._prices(job)
        if len(hosts) < job["hosts"]:
            return None
        sites = range(len(self.computes))
        arcs = {
            f"{k}_{side}": (k, self.links[k][side], self.links[k][1 - side])
            for k in links
            for side in (0, 1)
        }
        costs = {f"y{h}": cost for h, cost in hosts.items()}
        costs |= {f"x{a}": links[k] + ups.get(k, 0) for a, (k, _, _) in arcs.items()}
        rows = [" + ".join(f"y{h}" for h in hosts) + f" = {job['hosts']}"]
        rows += [" + ".join(f"r{h}" for h in hosts) + " = 1"]
        for h in hosts:
            rows += [f"f{h}_{a} - x{a} <= 0" for a in arcs]
            rows += [f"g{h}_{s} - r{s} <= 0" for s in hosts if s <= h]  # the root is the first host
            for s in sites:
                terms = [f"+ f{h}_{a}" for a, (_, _, to) in arcs.items() if to == s]
                terms += [f"- f{h}_{a}" for a, (_, start, _) in arcs.items() if start == s]
                terms += [f"+ g{h}_{s}"] * (s in hosts and s <= h) + [f"- y{h}"] * (s == h)
                rows += [" ".join(terms) + " = 0"] * bool(terms)
        for s in sites:
            terms = [f"x{a}" for a, (k, *ends) in arcs.items() if k in ups and s in ends]
            rows += [" + ".join(terms) + f" <= {PORTS - ports[s]}"] * bool(terms)
        goal = " + ".join(f"{cost:.9f} {name}" for name, cost in costs.items())
        whole = [*costs, *(f"r{h}" for h in hosts)]
        lines = ["minimize", goal, "subject to", *rows, "binary", *whole, "end", ""]
        status, value = solve(lines, folder)
        return value if status == "o" else None
