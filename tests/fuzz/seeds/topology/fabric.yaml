defaults: {rate: 1 Gbit, mtu: 1500, delay: 1ms, queue: 5ms}
nodes:
  - {name: h0, address: 10.0.0.2, compute: 4}
  - {name: h1, address: 10.0.0.3}
  - {name: h2, address: 10.0.1.2}
  - {name: l0, kind: router, address: 10.0.0.1, ports: 1, agent: yes}
  - {name: l1, kind: router, address: 10.0.1.1}
  - {name: s0, kind: router, address: 10.1.0.1}
  - &second {name: "s1", kind: router, address: "fd00::1"}
links:
  - ends: [h0, l0]
  - ends: [h1, l0]
  - ends: [h2, l1]
  - {ends: [l0, s0], addresses: [10.1.0.0, 10.1.0.1]}
  - {ends: [l1, s0], addresses: [10.1.1.0, 10.1.1.1]}
  - {ends: [l0, s1], addresses: [10.2.0.0, none], rate: none}
  - {ends: [l1, s1]}
  - {ends: [l0, l1], addresses: [10.3.0.0, 10.3.0.1], switchable: true}
