# Two sites, each with a router, and a long, thin link between them.
defaults:
  rate: 200mbit
nodes:
  - {name: h0, address: 10.1.0.10}
  - {name: h1, address: 10.1.0.11}
  - {name: h2, address: 10.2.0.10}
  - {name: h3, address: 10.2.0.11}
  - {name: west, kind: router, address: 10.1.0.1}
  - {name: east, kind: router, address: 10.2.0.1}
links:
  - ends: [h0, west]
  - ends: [h1, west]
  - ends: [h2, east]
  - ends: [h3, east]
  - ends: [west, east]
    rate: 50mbit
    mtu: 1420
    delay: 5ms
