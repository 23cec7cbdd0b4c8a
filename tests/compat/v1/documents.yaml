# Native documents of version 1, and the shares that they give at 2026-01-01T00:01:00Z.
#
# `shares` is by endpoint name, and what it leaves of 1 is dropped. `within` is the tolerance where a
# hash table decides. Every field of a document must count, unless `same` gives a shorter way to
# write that document.

- name: every field of an endpoint, a client and a place
  document: |
    $schema: nearpick.schema.json
    version: 1
    client: {node: n1, zone: a, region: east, subzone: s1, labels: {rack: r1}, subset: {track: new}}
    demand:
      - {node: n1, zone: a, region: east, subzone: s1, labels: {rack: r1}, subset: {track: new}, amount: 3}
    endpoints:
      - address: 10.0.0.1:80
        identity: u1
        name: a
        createdAt: 2025-12-31T00:00:00Z
        readyAt: 2025-12-31T01:00:00+00:30
        node: n1
        zone: a
        region: east
        subzone: s1
        weight: 3
        labels: {rack: r1, release: 1.10}
        zoneHints: [a, b]
        nodeHints: n1
        hashKey: first
        maxInFlight: 7
      - {name: b, address: "[2001:db8::1]:80"}
      - {name: c, address: "unix:/run/c.sock", health: degraded}
      - {name: d, address: "d.example:80", health: draining}
      - {name: e, address: 10.0.0.5:80, health: unhealthy}
      - {name: f, address: 10.0.0.6:80, priority: 1}
      - {name: g, address: 10.0.0.7:80, weight: 0}
  shares: {a: 3/4, b: 1/4}

- name: JSON
  document: |
    {"version": 1,
     "endpoints": [{"name": "a", "address": "10.0.0.1:80", "weight": 2},
                   {"name": "b", "address": "10.0.0.2:80"}]}
  shares: {a: 2/3, b: 1/3}

- name: every condition
  document: |
    version: 1
    client: {zone: a, region: east}
    endpoints:
      - {name: a, address: 10.0.0.1:80, zone: a, region: east}
      - {name: b, address: 10.0.0.2:80, zone: b, region: east}
      - {name: c, address: 10.0.0.3:80, zone: c, region: east}
      - {name: d, address: 10.0.0.4:80, zone: a, region: west}
      - {name: e, address: 10.0.0.5:80, zone: a, region: east, labels: {track: debug}}
    policy:
      stages:
        - match:
            all:
              - {same: [region]}
              - {client: {in: {region: [east]}}}
              - {any: [{sameGroup: {key: zone, groups: [[a, b], [c]]}}, {not: "*"}]}
        - exclude: {in: {track: debug}}
        - drop: {fraction: 0.2}
  shares: {a: 2/5, b: 2/5}

- name: tiers with stages of their own
  document: |
    version: 1
    client: {zone: a}
    endpoints:
      - {name: a, address: 10.0.0.1:80, zone: a}
      - {name: b, address: 10.0.0.2:80, zone: a, weight: 3, health: unhealthy}
      - {name: c, address: 10.0.0.3:80, zone: b}
      - {name: d, address: 10.0.0.4:80, zone: c}
    policy:
      stages:
        - tiers:
            tiers:
              - {same: [zone]}
              - {when: "*", name: elsewhere, stages: [{exclude: {in: {zone: [c]}}}]}
            overprovisioningFactor: 1.4
            healthByWeight: true
            dropWhenExhausted: true
            panicThreshold: 0.1
            dropOnPanic: true
            stagesInPanic: true
            skipDegraded: true
            spillOn: [unhealthy, retry]
            minEndpoints: 1
            failbackDelay: 30s
  shares: {a: 35/100, c: 65/100}

- name: the short forms of tiers, each with every option
  document: |
    version: 1
    client: {node: n1, zone: a, region: east}
    demand: [{node: n1, zone: a, amount: 1}]
    endpoints:
      - {name: a, address: 10.0.0.1:80, node: n1, zone: a, region: east}
      - {name: b, address: 10.0.0.2:80, node: n2, zone: a, region: east}
      - {name: c, address: 10.0.0.3:80, node: n3, zone: b, region: east}
      - {name: d, address: 10.0.0.4:80, node: n1, zone: a, region: east, priority: 1}
    policy:
      stages:
        - priority:
            <<: &options
              overprovisioningFactor: 1.4
              healthByWeight: true
              dropWhenExhausted: true
              panicThreshold: 0.1
              dropOnPanic: true
              stagesInPanic: true
              skipDegraded: true
              spillOn: [unhealthy, full, warming]
              minEndpoints: 1
              failbackDelay: 1m30s
            levels: [{priority: 0, stages: [{drop: 0.5}]}]
        - topologyKeys: {keys: [[region, zone], "*"], <<: *options}
        - preferSameZone: *options
        - preferSameNode: {coverage: {onAt: 0.8, offBelow: 0.7}, atLeastMean: true, <<: *options}
        - trafficPolicy: {mode: PreferLocal, <<: *options}
  shares: {a: 1/2}

- name: a small tier merges into the next
  document: |
    version: 1
    client: {node: n1, zone: a}
    endpoints:
      - {name: a, address: 10.0.0.1:80, node: n1, zone: a}
      - {name: b, address: 10.0.0.2:80, node: n2, zone: a}
      - {name: c, address: 10.0.0.3:80, node: n3, zone: b}
    policy: {stages: [{preferSameNode: {minEndpoints: 2}}]}
  shares: {a: 1/2, b: 1/2}

- name: panic
  document: |
    version: 1
    endpoints:
      - {name: a, address: 10.0.0.1:80}
      - {name: b, address: 10.0.0.2:80, health: unhealthy}
      - {name: c, address: 10.0.0.3:80, health: unhealthy}
    policy: {stages: [{priority: {overprovisioningFactor: 1.4, panicThreshold: 0.5}}]}
  shares: {a: 1/3, b: 1/3, c: 1/3}

- name: a Local traffic policy fails shut
  document: |
    version: 1
    client: {node: n1}
    endpoints: [{name: a, address: 10.0.0.1:80, node: n2}]
    policy: {stages: [{trafficPolicy: Local}]}
  shares: {}

- name: hints
  document: |
    version: 1
    client: {zone: a}
    endpoints:
      - {name: a, address: 10.0.0.1:80, zone: a, zoneHints: [b]}
      - {name: b, address: 10.0.0.2:80, zone: b, zoneHints: [a]}
    policy: {stages: [{hints: {mode: require, spillOn: unhealthy}}]}
  shares: {b: 1}

- name: a split that drops an empty branch's share
  document: |
    version: 1
    endpoints:
      - {name: a, address: 10.0.0.1:80, zone: a}
      - {name: b, address: 10.0.0.2:80, zone: b}
      - {name: c, address: 10.0.0.3:80, zone: b, labels: {spot: "yes"}}
    policy:
      stages:
        - split:
            branches:
              - {when: {in: {zone: [a]}}, weight: 2, name: first}
              - {when: {in: {zone: [b]}}, weight: 5, stages: [{exclude: {in: {spot: ["yes"]}}}]}
              - {when: "*", weight: 3}
            whenEmpty: drop
  shares: {a: 2/10, b: 5/10}

- name: a split that is scaled by health
  document: |
    version: 1
    endpoints:
      - {name: a, address: 10.0.0.1:80, zone: a}
      - {name: b, address: 10.0.0.2:80, zone: a, health: unhealthy}
      - {name: c, address: 10.0.0.3:80, zone: b}
    policy:
      stages:
        - split:
            branches: [{when: {in: {zone: [a]}}}, {when: "*"}]
            overprovisioningFactor: 1.4
            failOpen: true
  shares: {a: 7/17, c: 10/17}

- name: a split as one pool
  document: |
    version: 1
    endpoints:
      - {name: a, address: 10.0.0.1:80, zone: a}
      - {name: b, address: 10.0.0.2:80, zone: a}
      - {name: c, address: 10.0.0.3:80, zone: b}
    policy:
      stages:
        - split: {branches: [{when: {in: {zone: [a]}}}, {when: "*", weight: 3}], onePool: true}
  shares: {a: 1/8, b: 1/8, c: 3/4}

- name: zone-aware routing
  document: |
    version: 1
    client: {zone: a, region: east}
    demand: [{zone: a, region: east, amount: 1}, {zone: b, region: east, amount: 1}]
    endpoints:
      - {name: a, address: 10.0.0.1:80, zone: a, region: east}
      - {name: b, address: 10.0.0.2:80, zone: b, region: east, weight: 3}
    policy:
      stages:
        - zoneAware:
            keys: [region, zone]
            minEndpoints: 2
            fraction: 0.8
            forceLocal: 2
            byWeight: true
            clientsAvailable: 0.9
            panicThreshold: 0.5
            dropOnPanic: true
            whenEmpty: drop
  shares: {a: 45/100, b: 55/100}

- name: subsets
  document: |
    version: 1
    client: {subset: {version: v2, track: gone, user: u7}}
    endpoints:
      - {name: a, address: 10.0.0.1:80, labels: {version: v1}}
      - {name: b, address: 10.0.0.2:80, labels: {version: v1+v2}}
      - {name: c, address: 10.0.0.3:80, labels: {version: v2}}
    policy:
      stages:
        - subsets:
            selectors:
              - {keys: [version, track], fallbackKeys: [version]}
              - {keys: [version], fallback: any}
              - {keys: [stage], fallback: none}
            fallback: default
            defaultLabels: {version: v1}
            failOpen: true
            allowExtraKeys: true
            listSeparator: +
  shares: {b: 1/2, c: 1/2}

- name: nearest
  document: |
    version: 1
    client: {zone: b}
    demand: [{zone: a, amount: 1}, {zone: b, amount: 1}]
    endpoints:
      - {name: a, address: 10.0.0.1:80, zone: a, weight: 3}
      - {name: b, address: 10.0.0.2:80, zone: b}
    policy: {stages: [{nearest: {order: [zone, "*"], maxOverload: 0.5}}]}
  shares: {a: 1/4, b: 3/4}

- name: slow start
  document: |
    version: 1
    endpoints:
      - {name: a, address: 10.0.0.1:80}
      - {name: b, address: 10.0.0.2:80, createdAt: "2026-01-01T00:00:00Z"}
      - {name: c, address: 10.0.0.3:80, readyAt: "2026-01-01T00:01:00Z"}
    policy:
      slowStart: {window: 2m, aggression: 0.5, minWeight: 0.05, maxWarmOverload: 3}
  shares: {a: 20/26, b: 5/26, c: 1/26}

- name: a fade-in
  document: |
    version: 1
    endpoints:
      - {name: a, address: 10.0.0.1:80}
      - {name: b, address: 10.0.0.2:80, createdAt: "2026-01-01T00:00:00Z"}
    policy: {slowStart: {window: 2m, curve: fadeIn}}
  shares: {a: 3/4, b: 1/4}

- name: the options for live traffic
  document: |
    version: 1
    endpoints: [{name: a, address: 10.0.0.1:80, weight: 3}, {name: b, address: 10.0.0.2:80}]
    policy:
      picker: {leastRequest: {choices: 3, fullScan: true}}
      affinity: {timeout: 1h, maxKeys: 1000}
      ejection:
        consecutiveFailures: 3
        failurePercentage: {threshold: 0.5, minEndpoints: 2, minRequests: 10}
        successRate: {deviations: 1.5, minEndpoints: 3, minRequests: 20}
        interval: 500ms
        baseTime: 10s
        maxTime: 1m
        maxEjected: 0.25
        alwaysEjectOne: true
      maxInFlight: 100
      reconnect: {spread: 5s, maxOverload: 0.5}
      warnings: [written for a test]
      notes: nothing else
  shares: {a: 3/4, b: 1/4}

- name: roundRobin
  document: |
    endpoints: [{name: a, address: 10.0.0.1:80, weight: 3}, {name: b, address: 10.0.0.2:80}]
    policy: {picker: {roundRobin: {}}}
  same: |
    endpoints: [{name: a, address: 10.0.0.1:80, weight: 3}, {name: b, address: 10.0.0.2:80}]
    policy: {picker: roundRobin}
  shares: {a: 1/2, b: 1/2}

- name: random
  document: |
    endpoints: [{name: a, address: 10.0.0.1:80, weight: 3}, {name: b, address: 10.0.0.2:80}]
    policy: {picker: {random: {ignoreWeights: true}}}
  shares: {a: 1/2, b: 1/2}

- name: peakEwma
  document: |
    endpoints: [{name: a, address: 10.0.0.1:80, weight: 3}, {name: b, address: 10.0.0.2:80}]
    policy: {picker: {peakEwma: {decay: 3s}}}
  shares: {a: 3/4, b: 1/4}

- name: maglev
  document: |
    endpoints: [{name: a, address: 10.0.0.1:80, weight: 3}, {name: b, address: 10.0.0.2:80}]
    policy: {picker: {maglev: {tableSize: 1009, maxOverload: 0.25}}}
  shares: {a: 3/4, b: 1/4}
  within: 0.001

- name: a stable ring
  document: |
    endpoints: [{name: a, address: 10.0.0.1:80, weight: 3}, {name: b, address: 10.0.0.2:80}]
    policy: {picker: {ringHash: {points: 1024, maxOverload: 0.25}}}
  shares: {a: 3/4, b: 1/4}
  within: 0.03

- name: a ring of Envoy's sizing
  document: |
    endpoints:
      - {name: a, address: 10.0.0.1:80, weight: 3, labels: {position: 1}}
      - {name: b, address: 10.0.0.2:80, labels: {position: 0}}
    policy:
      picker:
        ringHash: {sizing: envoy, minSize: 2048, maxSize: 4096, function: murmur2, orderBy: position}
  shares: {a: 3/4, b: 1/4}
  within: 0.03

- name: the defaults, and the long forms
  document: |
    version: 1
    client: {node: n1, zone: a}
    endpoints:
      - {name: a, address: 10.0.0.1:80, node: n1, zone: a, weight: 1, priority: 0, health: healthy,
         maxInFlight: 0}
      - {address: 10.0.0.2:80}
    policy:
      stages:
        - priority:
            healthByWeight: false
            dropWhenExhausted: false
            panicThreshold: 0
            dropOnPanic: false
            stagesInPanic: false
            skipDegraded: false
            spillOn: [unhealthy, full, retry, warming]
            minEndpoints: 0
            failbackDelay: 0s
        - subsets: {fallback: none, failOpen: false, allowExtraKeys: false}
        - trafficPolicy: {mode: Cluster}
        - hints: {mode: prefer}
        - zoneAware: {keys: [zone], minEndpoints: 6, fraction: 1, byWeight: false, clientsAvailable: 1,
                      panicThreshold: 0, dropOnPanic: false, whenEmpty: redistribute}
        - split: {branches: [{when: "*", weight: 1}], whenEmpty: redistribute, failOpen: false,
                  onePool: false}
        - tiers: {tiers: [{when: "*"}]}
        - topologyKeys: {keys: [[zone], "*"]}
        - preferSameZone: {}
        - preferSameNode: {atLeastMean: false}
        - preferSameNode: {coverage: {onAt: 0.95, offBelow: 0.9}}
        - trafficPolicy: {mode: PreferLocal}
        - trafficPolicy: {mode: Local}
        - nearest: {order: [node, zone, region, "*"], maxOverload: 0.2}
        - drop: {fraction: 0.25}
      slowStart: {window: 60s, aggression: 1, minWeight: 0.1, curve: weight}
      picker: {weighted: {}}
      affinity: {timeout: 3h, maxKeys: 65536}
      ejection:
        consecutiveFailures: 5
        failurePercentage: {threshold: 0.85, minEndpoints: 5, minRequests: 50}
        successRate: {deviations: 1.9, minEndpoints: 5, minRequests: 100}
        interval: 10s
        baseTime: 30s
        maxTime: 300s
        maxEjected: 0.5
        alwaysEjectOne: false
      maxInFlight: 0
      reconnect: {spread: 10s, maxOverload: 0.2}
  same: |
    client: {node: n1, zone: a}
    endpoints: [{name: a, address: 10.0.0.1:80, node: n1, zone: a}, 10.0.0.2:80]
    policy:
      stages:
        - priority
        - subsets
        - trafficPolicy: Cluster
        - hints
        - zoneAware
        - split: [{when: "*"}]
        - tiers: ["*"]
        - topologyKeys: [zone, "*"]
        - preferSameZone
        - preferSameNode
        - preferSameNode: {coverage: true}
        - trafficPolicy: PreferLocal
        - trafficPolicy: Local
        - nearest
        - drop: 0.25
      slowStart: {window: 1m}
      picker: weighted
      affinity: {}
      ejection: {failurePercentage: {}, successRate: {}}
  shares: {a: 3/4}

- name: the short forms of hints
  document: "policy: {stages: [{hints: {mode: prefer}}, {hints: {mode: require}}]}"
  same: "policy: {stages: [{hints: prefer}, {hints: require}]}"
  shares: {}

- name: a lone value for a list of one
  document: |
    policy:
      stages:
        - priority: {spillOn: [full], levels: [{priority: 1, stages: [{match: {all: [{same: [zone]}]}}]}]}
        - topologyKeys: {keys: [[zone]], spillOn: [retry]}
        - preferSameZone: {spillOn: [warming]}
        - subsets: {selectors: [{keys: [version]}]}
  same: |
    policy:
      stages:
        - priority: {spillOn: full, levels: {priority: 1, stages: {match: {all: {same: zone}}}}}
        - topologyKeys: {keys: zone, spillOn: retry}
        - preferSameZone: {spillOn: warming}
        - subsets: {selectors: version}
  shares: {}

- name: the defaults of random
  document: "policy: {picker: {random: {ignoreWeights: false}}}"
  same: "policy: {picker: random}"
  shares: {}

- name: the defaults of leastRequest
  document: "policy: {picker: {leastRequest: {choices: 2, fullScan: false}}}"
  same: "policy: {picker: leastRequest}"
  shares: {}

- name: the defaults of peakEwma
  document: "policy: {picker: {peakEwma: {decay: 10s}}}"
  same: "policy: {picker: peakEwma}"
  shares: {}

- name: the defaults of maglev
  document: "policy: {picker: {maglev: {tableSize: 65537}}}"
  same: "policy: {picker: maglev}"
  shares: {}

- name: the defaults of ringHash
  document: |
    policy:
      picker:
        ringHash: {sizing: stable, points: 256, minSize: 1024, maxSize: 8388608, function: xxHash}
  same: "policy: {picker: ringHash}"
  shares: {}

- name: a guessed demand, and the options of feedback
  document: |
    client: {node: n1, zone: a}
    demand: [{node: n1, zone: a, amount: 1, guessed: true}]
    endpoints:
    - {name: a, address: "10.0.0.1:80", node: n1, zone: a}
    - {name: b, address: "10.0.0.2:80", node: n2, zone: a}
    policy: {stages: [{nearest: {spillAbove: 0.5, feedback: false}}]}
  shares: {a: 1/2, b: 1/2}

- name: an aperture among peers, wider than the set
  document: |
    client: {peerIndex: 1, peerCount: 2}
    demand: [{zone: a, peerIndex: 1, peerCount: 2, amount: 1}]
    endpoints: [{name: a, address: "10.0.0.1:80"}, {name: b, address: "10.0.0.2:80"}]
    policy: {stages: [{aperture: {size: 3}}]}
  shares: {a: 1/2, b: 1/2}

- name: the defaults of aperture, nearest and loadWeights
  document: |
    policy:
      stages: [{nearest: {spillAbove: 0, feedback: true}}, aperture, {aperture: 12}]
      loadWeights: {errorPenalty: 1, blackout: 10s, expiry: 3m, maxRatio: 4, unreported: mean}
  same: "policy: {stages: [nearest, aperture, aperture], loadWeights: {}}"
  shares: {}

- name: every field of loadWeights, before any report
  document: |
    endpoints: [{name: a, address: "10.0.0.1:80", weight: 3}, {name: b, address: "10.0.0.2:80"}]
    policy:
      picker: {weighted: {strict: true}}
      loadWeights: {errorPenalty: 2, blackout: 5s, expiry: 1m, maxRatio: 3, unreported: median}
  shares: {a: 3/4, b: 1/4}

- name: slow start and outlier detection as Envoy has them
  document: |
    endpoints:
    - {name: a, address: "10.0.0.1:80"}
    - {name: b, address: "10.0.0.2:80", weight: 10, readyAt: "2026-01-01T00:01:00Z"}
    policy:
      slowStart: {window: 60s, uncapped: true}
      ejection: {ejectSharedFailures: true, dropWhenAllEjected: true, forgiveByTime: true}
  shares: {a: 1/2, b: 1/2}

- name: a split by size
  document: |
    endpoints:
    - {name: a, address: "10.0.0.1:80", zone: x, weight: 3}
    - {name: b, address: "10.0.0.2:80", zone: z}
    policy:
      stages:
      - split:
          bySize: true
          overprovisioningFactor: 1.4
          branches: [{when: {in: {zone: x}}}, {when: "*"}]
  shares: {a: 3/4, b: 1/4}

- name: Skipper's ring
  document: |
    endpoints: [{name: a, address: "10.0.0.1:80"}]
    policy: {picker: {ringHash: {sizing: skipper, points: 100}}}
  shares: {a: 1}

- name: tiers that take keys in order
  document: |
    client: {node: n1, zone: a}
    endpoints: [{name: a, address: "10.0.0.1:80", node: n1, zone: a}]
    policy:
      picker: maglev
      stages:
      - priority: &options {overprovisioningFactor: 1.4, keysInOrder: true}
      - tiers: {tiers: ["*"], <<: *options}
      - topologyKeys: {keys: [zone, "*"], <<: *options}
      - preferSameZone: *options
      - preferSameNode: *options
      - trafficPolicy: {mode: PreferLocal, <<: *options}
  shares: {a: 1}
