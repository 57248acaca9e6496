"""Testbeds, and jobs of puppet ranks on them."""

import contextlib
import itertools
import json
import os
import queue
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

ROOT = Path(__file__).parents[2]
BUILD = ROOT / os.environ.get("WIRESUM_BUILD", "build")
SANITIZED = BUILD / os.environ.get("WIRESUM_SANITIZED", "sanitized")
TORCH_PYTHON = ROOT / ".venv/python"
PATIENCE = int(os.environ.get("PATIENCE", "120"))
CHUNK_BYTES = 1440
PROFILE = ROOT / "docs/examples/perceptron.txt"
FAULTS = "--loss 5% --duplicate 5% --reorder 5% --corrupt 5%"
# For agents: no job earns a larger window or another tree when busy cores delay its packets.
STEADY = "--scheduler equal --slots 16 --planner stripe-blind"

_names = itertools.count()
_ports = itertools.cycle(range(10000, 30000, 2))


def eventually(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


def assert_no_sanitizer_report(log):
    assert "Sanitizer" not in log and "runtime error" not in log, log


class Cluster:
    """`wiresum testbed`, under a name of its own."""

    def __init__(self, build=SANITIZED):
        self.build = build
        self.name = f"test{os.getpid()}-{next(_names)}"
        self.folder = Path("/run/wiresum-testbed", self.name)
        self.env = {k: v for k, v in os.environ.items() if not k.startswith("WIRESUM_")}
        self.env["WIRESUM_TESTBED"] = self.name
        self.processes = []
        self.settings = {}  # that lead to a controller that the test has started

    def argv(self, *arguments):
        return [str(part) for part in (self.build / "wiresum", "testbed", *arguments)]

    def command(self, *arguments, check=True, env=None, timeout=PATIENCE, stdin=None):
        done = subprocess.run(
            self.argv(*arguments),
            env=self.env | (env or {}),
            input=stdin,
            capture_output=True,
            text=True,
            timeout=timeout,
            check=False,
        )
        assert_no_sanitizer_report(done.stderr)
        assert not check or done.returncode == 0, done.stdout + done.stderr
        return done

    def up(self, arguments):
        self.command("up", *str(arguments).split())
        return self

    def exec(self, node, *command, **options):
        return self.command("exec", node, "--", *command, **options)

    def spawn(self, node, *command, env=None, **options):
        argv = self.argv("exec", node, "--", *command)
        process = subprocess.Popen(argv, env=self.env | (env or {}), text=True, **options)
        self.processes.append(process)
        return process

    def mpirun(self, family, *command, hosts="h0,h1,h2,h3", env=None, **options):
        if family == "openmpi":
            return self.command("mpirun", "--hosts", hosts, "--", *command, env=env, **options)
        enter = f'exec wiresum testbed exec "$(echo {hosts} | cut -d, -f$((PMI_RANK + 1)))" -- "$@"'
        hydra = ["mpirun.mpich", "-n", hosts.count(",") + 1, "sh", "-c", enter, "-"]
        # Over UCX's TCP, MPICH 4.0 now and then hangs in MPI_Finalize, with no shim too.
        env = {"UCX_TLS": "posix,self", "MPIR_CVAR_NOLOCAL": "1", **(env or {})}
        return self.exec("h0", *hydra, *command, env=env, **options)

    def node(self, name):
        nodes = json.loads((self.folder / "state.json").read_text())["nodes"]
        return next(node for node in nodes if node["name"] == name)

    def show(self):
        return json.loads(self.exec("h0", "wiresum", "show", "--json", env=self.settings).stdout)

    def talk(self, *lines, idlers=0):
        """Gives the controller's reply to each line, or to each request as a dict."""
        texts = [
            one if isinstance(one, str) else json.dumps({"version": 3, **one}) for one in lines
        ]
        caller = [sys.executable, ROOT / "tests/netns/ranks/caller.py", len(lines), idlers]
        done = self.exec("r0", *caller, stdin="\n".join(texts) + "\n")
        return [json.loads(line) for line in done.stdout.splitlines()]

    def wiresum(self, *arguments, env=None, **options):
        settings = map("=".join, (self.settings | (env or {})).items())
        return self.exec("h0", "env", *settings, "wiresum", *arguments, **options)

    def place(self, *arguments, **options):
        return self.wiresum("place", *arguments, **options)

    @contextlib.contextmanager
    def capture(self, one, other, file):
        argv = self.argv("link", one, other, "capture", file)
        with subprocess.Popen(argv, env=self.env, stderr=subprocess.PIPE) as tcpdump:
            try:
                assert b"listening" in tcpdump.stderr.readline()
                yield
            finally:
                tcpdump.terminate()

    def reserved(self):
        return [one["name"] for one in self.show()["reservations"]]

    def served(self, name):
        return next(box["served"] for box in self.show()["aggregators"] if box["name"] == name)

    def ip(self, node, command):
        return json.loads(self.exec(node, "ip", "-j", *command.split()).stdout or "[]")

    def port(self, node, towards):
        (link,) = self.ip(node, f"address show to-{towards} scope global")
        return next(one["local"] for one in link["addr_info"] if one)

    def sent_bytes(self, node, interface="eth0"):
        (link,) = self.ip(node, f"-s link show {interface}")
        return link["stats64"]["tx"]["bytes"]

    def start_agent(self, node, *arguments, under=()):
        """For a testbed without agents. The first node to get one has the controller."""
        address = self.node(node)["address"]
        token = str(self.folder / "token")
        self.settings = self.settings or {
            "WIRESUM_CONTROLLER": address,
            "WIRESUM_TOKEN_FILE": token,
        }
        if self.settings["WIRESUM_CONTROLLER"] != address:
            arguments = ("--controller", self.settings["WIRESUM_CONTROLLER"], *arguments)
        before = self._count_agents()
        log = (self.folder / f"{node}.log").open("a")
        command = [*under, "wiresum", "agent", *arguments]
        with log:
            agent = self.spawn(node, *command, env=self.settings, stderr=log)
        eventually(lambda: self._count_agents() > before)
        return agent

    def _count_agents(self):
        done = self.exec("h0", "wiresum", "show", "--json", env=self.settings, check=False)
        return 0 if done.returncode else len(json.loads(done.stdout)["aggregators"])

    def drop_udp(self, node, match="meta l4proto udp"):
        chain = "chain input { type filter hook input priority 0; " + match + " drop; }"
        self.exec(node, "nft", "table inet blocked { " + chain + "; }")

    def cut_bundles(self, *nodes):
        """So that captures and filters see frames."""
        for node in nodes:
            for link in self.ip(node, "link show type veth"):
                self.exec(node, "ip", "link", "set", link["ifname"], "gso_max_segs", 1)

    def job(self, hosts, **options):
        return Job(self, hosts, **options).join()

    def down(self):
        for process in self.processes:
            process.kill()
            process.wait()
        logs = [path.open() for path in self.folder.glob("*.log")]
        self.command("down")
        for log in logs:
            with log:
                assert_no_sanitizer_report(log.read())


class Rank:
    def __init__(self, cluster, host, env):
        self._log = tempfile.TemporaryFile("w+")  # noqa: SIM115
        self._answers = queue.SimpleQueue()
        puppet = cluster.build / "tests/netns/ranks/puppet"
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": self._log}
        host, *under = host.split()
        self.process = cluster.spawn(host, *under, puppet, env=env, **pipes)
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        with self.process.stdout as lines:
            for line in lines:
                self._answers.put(json.loads(line))
        self._answers.put(None)

    def tell(self, verb, **fields):
        if verb in ("reduce", "start"):
            fields = {"type": "float32", "op": "sum", **fields}
        self.process.stdin.write(json.dumps({"do": verb, **fields}) + "\n")
        self.process.stdin.flush()

    def answer(self, seconds=PATIENCE):
        answer = self._answers.get(timeout=seconds)
        assert answer is not None, self.log()
        return answer

    def ask(self, verb, **fields):
        self.tell(verb, **fields)
        return self.answer()

    def is_silent(self):
        return self._answers.empty()

    def log(self):
        return os.pread(self._log.fileno(), 1 << 20, 0).decode()

    def end(self):
        self.process.stdin.close()
        assert self.process.wait(PATIENCE) == 0, self.log()
        assert_no_sanitizer_report(self.log())


class Job(list):
    """
    `hosts` is how many, or a host for each rank, perhaps followed by a command to run it under.
    `claims` is what each gives as its rank.
    """

    def __init__(self, cluster, hosts, env=None, claims=None, size=None):
        hosts = [f"h{i}" for i in range(hosts)] if isinstance(hosts, int) else hosts
        env = {
            "WORLD_SIZE": str(size or len(hosts)),
            "MASTER_ADDR": cluster.node(hosts[0].split()[0])["address"],
            "MASTER_PORT": str(next(_ports)),
            **cluster.settings,
            **(env or {}),
        }
        ranks = zip(hosts, claims or itertools.count(), strict=False)
        super().__init__(Rank(cluster, host, {"RANK": str(r), **env}) for host, r in ranks)

    def tell(self, verb, **fields):
        for rank in self:
            rank.tell(verb, **fields)

    def answers(self):
        return [rank.answer() for rank in self]

    def ask(self, verb, **fields):
        self.tell(verb, **fields)
        return self.answers()

    def join(self, **fields):
        assert [answer["error"] for answer in self.ask("join", **fields)] == [""] * len(self)
        return self

    def right(self):
        """Takes one call's answers, and returns the digest of the bits that all ranks have."""
        answers = self.answers()
        first = {"errno": 0, "error": "", "wrong": 0, "digest": answers[0].get("digest")}
        assert answers == [first] * len(self)
        return first["digest"]

    def reduce(self, count, **fields):
        self.tell("reduce", count=count, **fields)
        return self.right()

    def start_in_xdp(self, **fields):
        """Returns when each rank has a result of the job's first call."""
        self.ask("start", **fields)
        eventually(lambda: min(self.statistics("xdp_chunks")))

    def statistics(self, field):
        return [answer[field] for answer in self.ask("statistics")]

    def path(self):
        """None while it changes plans, which its ranks do not do at one moment."""
        paths = set(self.statistics("path"))
        return paths.pop() if len(paths) == 1 else None

    def reduce_until(self, condition):
        eventually(lambda: self.reduce(50_000, in_place=True, tame=True) and condition(), 40)

    def discard(self):
        """Frees what is held for ranks that have ended or been killed."""
        for rank in self:
            rank.process.wait()
            with contextlib.suppress(BrokenPipeError):
                rank.process.stdin.close()
            rank._log.close()

    def end(self):
        for rank in self:
            rank.process.stdin.close()
        for rank in self:
            rank.end()
