# Three hosts on a Linux bridge, whose ports do the sums.
nodes:
  - {name: h0}
  - {name: h1}
  - {name: h2}
  - {name: switch, kind: switch, agent: true}
links:
  - ends: [h0, switch]
  - ends: [h1, switch]
  - ends: [h2, switch]
