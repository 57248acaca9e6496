"""The topology format, through the command that reads one."""

import codecs
import json

import pytest

GOOD = """\
defaults: {rate: 1Gbit}
nodes:
  - name: h0
  - name: h1
  - {name: r0, kind: router}
links:
  - ends: [h0, r0]
  - ends: [h1, r0]
    rate: 2.5 mbit
    delay: 1ms
"""


def test_files_as_people_save_them_read_alike(up, tmp_path):
    commented = "# ours\n\n---\n" + GOOD.replace("\n", "  # note\n\n").replace("router", "'Router'")
    saved = [GOOD.encode(), codecs.BOM_UTF8 + GOOD.replace("\n", "\r\n").encode()]
    saved += [GOOD.encode("utf-16"), GOOD.strip().encode(), commented.encode()]
    built = []
    for number, content in enumerate(saved):
        (tmp_path / str(number)).write_bytes(content)
        cluster = up(f"{tmp_path / str(number)} --no-agents")
        built.append(json.loads((cluster.folder / "topology.yaml").read_text()))
    assert built == [built[0]] * len(saved)
    links = [(link["rate"], link["delay"]) for link in built[0]["links"]]
    assert links == [("1000000.000kbit", 0), ("2500.000kbit", 0.001)]


@pytest.mark.parametrize(
    ("old", "new", "error"),
    [
        ("1Gbit", "fast", ":1: rate is 'fast', not a rate"),
        ("name: h1", "name: h0", ":4: two nodes are named 'h0'"),
        ("name: h1", "nmae: h1", ":4: a node has no key 'nmae': try name, kind"),
        ("name: h1", "h1", ":4: a node must be a mapping"),
        ("name: h1", "{name: h1, address: 10.0.0}", ":4: address is '10.0.0'"),
        ("router", "hub", ":5: kind is 'hub'"),
        ("[h1, r0]", "[h1, r9]", ":8: there is no node 'r9'"),
        ("[h1, r0]", "[h1]", ":8: a link needs two ends"),
        ("[h1, r0]", "[h1, h1]", ":8: a link joins a node to itself"),
        ("delay: 1ms", "rate: 1gbit", ":10: 'rate' is given twice"),
        ("delay: 1ms", "mtu: [1]", ":10: mtu is 'a list or a mapping'"),
        ("    delay", "\tdelay", ":10: found a tab character"),
        ("h1\n", "h\udcff\n", ":4: invalid"),
        ("1ms", "[" * 100_000, ":10: nested too deeply"),
        ("1ms\n", "1ms\n---\nnodes: []\n", ":12: a file holds one topology"),
        (GOOD, "", ":1: the file is empty"),
        (GOOD, "nodes: []", "the file needs 'links'"),
        ("kind: router", "kind: sidecar", "no fixed way through routers and switches joins h1"),
        ("h1", "h 1", "cannot have a node named 'h 1'"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_a_bad_file_gets_its_line_and_the_cause(up, tmp_path, old, new, error):
    file = tmp_path / "net.yaml"
    file.write_text(GOOD.replace(old, new), errors="surrogateescape")
    done = up().command("up", file, check=False)
    assert done.returncode == 1 and error in done.stderr
