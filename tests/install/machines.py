"""
A site of machines: a testbed's nodes, with names, a user, and a file system of their own on which
the checkout is missing. What is installed there never reaches this machine.
"""

import re
import shlex
import subprocess

from cluster import PATIENCE, ROOT, TORCH_PYTHON, eventually

HOSTS = ("h0", "h1", "h2")
USER, HOME = "trainer", "/home/trainer"
PATH = f"{HOME}/venv/bin:/usr/local/bin:/usr/bin:/bin:/usr/sbin"
SET_UP = f"""
umask 022
mount --make-rprivate /
mount -t tmpfs none "$scratch"
for folder in usr etc var; do
    mkdir "$scratch/$folder" "$scratch/$folder.work"
    mount -t overlay none "/$folder" \
        -o "lowerdir=/$folder,upperdir=$scratch/$folder,workdir=$scratch/$folder.work"
done
mkdir -p /usr/local/torch /var/site/home /var/site/given
mount --bind "$prefix" /usr/local/torch
cp -r "$checkout/docs/examples" "$given"/. /var/site/given
chmod -R a+rX /var/site
mount -t tmpfs none "$checkout"
mount --bind /var/site/home /home
mount -t tmpfs none /tmp
useradd --create-home --shell /bin/bash --password '*' {USER}
cp /var/site/given/examples/* {HOME}
chown -R {USER} /home/{USER} /var/site/given
echo ready
exec sleep infinity
"""
VENV = """
/usr/local/torch/bin/python -m venv --without-pip venv
(cd venv/lib/*/site-packages; ls -d /usr/local/torch/lib/python3.??/site-packages >torch.pth)
printf '#!/bin/sh\\nexec python -m torch.distributed.run "$@"\\n' >venv/bin/torchrun
chmod +x venv/bin/torchrun
"""
SLURM = """
ClusterName=test
SlurmctldHost=h0
SlurmUser=root
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/linuxproc
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
StateSaveLocation=/var/site/slurm
SlurmctldPidFile=/var/site/slurm/pid
SlurmdSpoolDir=/var/site/slurm/%n
SlurmdPidFile=/var/site/slurm/%n.pid
NodeName=h[0-2] CPUs=2
PartitionName=all Nodes=ALL Default=YES
"""


def commands_of(guide):
    """Its blocks of shell."""
    return re.findall(r"^```sh\n(.*?)^```", (ROOT / "docs" / guide).read_text(), re.S | re.M)


class Site:
    """`given` is a folder whose files the site gets, in /var/site/given."""

    def __init__(self, cluster, scratch, given):
        self.cluster = cluster
        prefix = subprocess.check_output(
            [TORCH_PYTHON, "-c", "import sys; print(sys.prefix)"], text=True
        )
        env = {
            "PATH": PATH,
            "prefix": prefix.strip(),
            "checkout": ROOT,
            "scratch": scratch,
            "given": given,
        }
        argv = ["unshare", "--mount", "sh", "-ec", SET_UP]
        self._keeper = subprocess.Popen(argv, env=env, stdout=subprocess.PIPE, text=True)
        cluster.processes.append(self._keeper)
        with self._keeper.stdout:
            assert self._keeper.stdout.readline() == "ready\n"
        names = [f"{cluster.node(host)['address']} {host}" for host in HOSTS]
        self.write(
            "/etc/hosts",
            "\n".join(["127.0.0.1 localhost", f"{cluster.node('r0')['address']} box", *names]),
        )
        self.run(VENV)

    def start(self, script, node="h0", user=USER, env=None, **options):
        enter = [
            f"--mount=/proc/{self._keeper.pid}/ns/mnt",
            f"--net=/run/netns/{self.cluster.name}-{node}",
        ]
        shell = f"bash -euo pipefail -c {shlex.quote(script)}"
        as_user = f"setpriv --reuid {user} --regid {user} --init-groups"
        script = f"umask 022; hostname {node}; cd {HOME}; exec {as_user} {shell}"
        env = {"PATH": PATH, "HOME": HOME, "USER": user, "OMP_NUM_THREADS": "1", **(env or {})}
        argv = ["nsenter", *enter, "unshare", "--uts", "sh", "-ec", script]
        process = subprocess.Popen(argv, env=env, text=True, stdin=subprocess.DEVNULL, **options)
        self.cluster.processes.append(process)
        return process

    def run_on(self, nodes, script, env=None, **options):
        """Returns what they all printed. Each has its place in the list as NODE."""
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        started = [
            self.start(script, node, env={"NODE": str(place), **(env or {})}, **pipes, **options)
            for place, node in enumerate(nodes)
        ]
        printed = "".join(process.communicate(timeout=PATIENCE)[0] for process in started)
        assert [process.returncode for process in started] == [0] * len(nodes), printed
        return printed

    def run(self, script, node="h0", **options):
        return self.run_on([node], script, **options)

    def as_root(self, script, node="h0"):
        return self.run(script, node, user="root")

    def write(self, path, text):
        self.as_root(f"printf '%s\\n' {shlex.quote(text)} >{path}")

    def _serve(self, command, node):
        self.start(
            f"exec {command}", node, "root", stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )

    def start_ssh(self):
        self.as_root("dropbearkey -t ed25519 -f /var/site/host-key")
        self.run("""mkdir -m 700 .ssh; cd .ssh; ssh-keygen -q -t ed25519 -N '' -f id_ed25519
            cp id_ed25519.pub authorized_keys
            printf 'StrictHostKeyChecking no\\nLogLevel error\\n' >config""")
        for host in HOSTS:
            self._serve("dropbear -F -s -r /var/site/host-key -P /dev/null", host)
        for host in HOSTS:
            self.run(f"until ssh {host} true; do sleep 0.1; done")

    def start_slurm(self):
        self.as_root("mkdir -p /etc/slurm /var/site/slurm")
        self.write("/etc/slurm/slurm.conf", SLURM)
        self._serve("slurmctld -D", "h0")
        for host in HOSTS:
            self._serve("unshare --mount sh -c 'mount -t tmpfs none /tmp; exec slurmd -D'", host)
        eventually(lambda: self.run("sinfo -h -t idle -o %D || true").strip() == "3", 60)
