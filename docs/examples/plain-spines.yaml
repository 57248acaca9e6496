# Two racks whose leaves run agents, under two spines that are ordinary routers. The hosts are as fast
# as both of a leaf's uplinks together, so a job needs a tree over each, and routes hold them there.
defaults:
  rate: 20mbit
nodes:
  - {name: h0}
  - {name: h1}
  - {name: h2}
  - {name: h3}
  - {name: leaf0, kind: router}
  - {name: leaf1, kind: router}
  - {name: spine0, kind: router, agent: false}
  - {name: spine1, kind: router, agent: false}
links:
  - {ends: [h0, leaf0], rate: 40mbit}
  - {ends: [h1, leaf0], rate: 40mbit}
  - {ends: [h2, leaf1], rate: 40mbit}
  - {ends: [h3, leaf1], rate: 40mbit}
  - ends: [leaf0, spine0]
  - ends: [leaf0, spine1]
  - ends: [leaf1, spine0]
  - ends: [leaf1, spine1]
