"""Jobs of unequal rates on a leaf-spine, and the best that any routing can do for them."""

import json
import random
from dataclasses import dataclass

from glpk import solve


@dataclass
class Instance:
    rates: dict  # Mbit/s, by leaf and spine
    rings: list  # each is a rate and its hosts' leaves

    @classmethod
    def draw(cls, seed, equal_links):
        dice = random.Random(seed)
        leaves, spines = dice.randint(3, 6), dice.randint(2, 4)
        rates = {
            (leaf, spine): 100 if equal_links else dice.choice([50, 100, 200])
            for leaf in range(leaves)
            for spine in range(spines)
        }
        rings = [
            (dice.randint(10, 100), dice.sample(range(leaves), dice.randint(2, leaves)))
            for _ in range(dice.randint(2 * spines, 3 * spines))
        ]
        return cls(rates, rings)

    def simulated(self, folder):
        """The arguments for `wiresum sim routes`."""
        links = {(f"l{leaf}", f"s{spine}"): rate for (leaf, spine), rate in self.rates.items()}
        nodes = [{"name": name, "kind": "router"} for name in sorted(set().union(*links))]
        arguments = [folder / "fabric.yaml"]
        for job, (rate, leaves) in enumerate(self.rings):
            hosts = [f"j{job}l{leaf}" for leaf in leaves]
            nodes += [{"name": host} for host in hosts]
            links |= {(f"j{job}l{leaf}", f"l{leaf}"): rate for leaf in leaves}
            arguments += ["--job", ",".join(hosts)]
        listed = [{"ends": ends, "rate": f"{rate}mbit"} for ends, rate in links.items()]
        arguments[0].write_text(json.dumps({"nodes": nodes, "links": listed}))
        return arguments

    def _lowest_alone(self, leaf, rates):
        """Of one leaf's links, were its flows free to take any spine."""
        spines = [spine for one, spine in self.rates if one == leaf]
        loads = {(0,) * len(spines)}
        for rate in rates:
            loads = {(*one[:i], one[i] + rate, *one[i + 1 :]) for one in loads for i in spines}
        return min(max(one[i] / self.rates[leaf, i] for i in spines) for one in loads)

    def optimum(self, folder, seconds):
        """The highest link's least load, by glpsol, or a bound below that. Says which."""
        flows = [
            (rate, leaf, leaves[(i + 1) % len(leaves)])
            for rate, leaves in self.rings
            for i, leaf in enumerate(leaves)
        ]
        spines = sorted({spine for _, spine in self.rates})
        rows = [" + ".join(f"x{i}_{s}" for s in spines) + " = 1" for i in range(len(flows))]
        for (leaf, spine), capacity in self.rates.items():
            for side in (1, 2):
                terms = [f"{f[0]} x{i}_{spine}" for i, f in enumerate(flows) if f[side] == leaf]
                rows += [f"{' + '.join(terms)} - {capacity} t <= 0"] * bool(terms)
        bound = max(
            self._lowest_alone(leaf, [rate for rate, source, _ in flows if source == leaf])
            for leaf in {flow[1] for flow in flows}
        )
        binaries = [f"x{i}_{s}" for i in range(len(flows)) for s in spines]
        lines = ["minimize", "t", "subject to", *rows, f"t >= {bound}", "binary", *binaries, "end"]
        status, value = solve(lines, folder, "--tmlim", str(seconds))
        return (value, True) if status == "o" else (bound, False)
