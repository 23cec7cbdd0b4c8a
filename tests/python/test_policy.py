import json
import re
from dataclasses import fields
from datetime import timedelta

import jsonschema
import pytest

import nearpick as n

EMPTY = n.loads('{"version": 1, "endpoints": [{"address": "a:1"}]}')
VALIDATOR = jsonschema.validators.validator_for(n.schema())(n.schema())
OPTIONS = n.TierOptions(
    overprovisioning_factor=1.4,
    health_by_weight=True,
    drop_when_exhausted=True,
    panic_threshold=0.5,
    drop_on_panic=True,
    stages_in_panic=True,
    skip_degraded=True,
    keys_in_order=True,
    spill_on=n.SpillOn(full=False, warming=False),
    min_endpoints=2,
    failback_delay=10,
)
FLAT = {
    "overprovisioningFactor": 1.4,
    "healthByWeight": True,
    "dropWhenExhausted": True,
    "panicThreshold": 0.5,
    "dropOnPanic": True,
    "stagesInPanic": True,
    "skipDegraded": True,
    "keysInOrder": True,
    "spillOn": ["unhealthy", "retry"],
    "minEndpoints": 2,
    "failbackDelay": "10s",
}
SAME = {"same": ["zone"]}
IN = {"in": {"zone": ["a"]}}


def written(policy):
    return json.loads(EMPTY.convert(policy=policy, syntax="json"))


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        (n.Match(n.Same("zone")), {"match": SAME}),
        (n.Exclude(n.Not(n.In({"k": ["v"]}))), {"exclude": {"not": {"in": {"k": ["v"]}}}}),
        (
            n.Match(n.All([n.Any(["*", n.OfClient(IN)]), n.SameGroup("zone", [["a", "b"]])])),
            {
                "match": {
                    "all": [
                        {"any": ["*", {"client": IN}]},
                        {"sameGroup": {"key": "zone", "groups": [["a", "b"]]}},
                    ]
                }
            },
        ),
        (n.Drop(0.25), {"drop": {"fraction": 0.25}}),
        (n.TrafficPolicy("Local"), {"trafficPolicy": "Local"}),
        (n.TopologyKeys(["node", ["a", "b"], "*"]), {"topologyKeys": ["node", ["a", "b"], "*"]}),
        (n.Hints(), {"hints": "prefer"}),
        (n.Hints("require"), {"hints": "require"}),
        (n.PriorityTiers(OPTIONS), {"priority": FLAT}),
        (
            n.PriorityTiers(levels=[n.PriorityLevel(1, [n.ZoneAware()])]),
            {"priority": {"levels": {"priority": 1, "stages": "zoneAware"}}},
        ),
        (
            n.ZoneAware(
                keys=["region"],
                min_endpoints=3,
                fraction=0.5,
                force_local=2,
                by_weight=True,
                clients_available=0.75,
                panic_threshold=0.25,
                drop_on_panic=True,
                when_empty="drop",
            ),
            {
                "zoneAware": {
                    "keys": "region",
                    "minEndpoints": 3,
                    "fraction": 0.5,
                    "forceLocal": 2,
                    "byWeight": True,
                    "clientsAvailable": 0.75,
                    "panicThreshold": 0.25,
                    "dropOnPanic": True,
                    "whenEmpty": "drop",
                }
            },
        ),
        (n.Subsets(), "subsets"),
        (
            n.Subsets(
                [
                    n.SubsetSelector(["a"], fallback="any"),
                    n.SubsetSelector(["a", "b"], fallback_keys=["a"]),
                ]
            ),
            {
                "subsets": {
                    "selectors": [
                        {"keys": "a", "fallback": "any"},
                        {"keys": ["a", "b"], "fallbackKeys": "a"},
                    ]
                }
            },
        ),
        (
            n.Subsets(
                [n.SubsetSelector(["a"])],
                fallback="default",
                default_labels={"a": "1"},
                fail_open=True,
                allow_extra_keys=True,
                list_separator=",",
            ),
            {
                "subsets": {
                    "selectors": "a",
                    "fallback": "default",
                    "defaultLabels": {"a": "1"},
                    "failOpen": True,
                    "allowExtraKeys": True,
                    "listSeparator": ",",
                }
            },
        ),
        (
            n.Split([n.Branch("*")], fail_open=True, one_pool=True),
            {"split": {"branches": [{"when": "*"}], "failOpen": True, "onePool": True}},
        ),
        (n.PreferSameNode(), "preferSameNode"),
        (
            n.PreferSameNode(coverage=n.NodeCoverage(0.8, 0.7), at_least_mean=True),
            {"preferSameNode": {"coverage": {"onAt": 0.8, "offBelow": 0.7}, "atLeastMean": True}},
        ),
        (
            n.PreferSameNode(coverage=n.NodeCoverage()),
            {"preferSameNode": {"coverage": {"onAt": 0.95, "offBelow": 0.9}}},
        ),
        (n.Nearest(), {"nearest": {"order": ["node", "zone", "region", "*"], "maxOverload": 0.2}}),
        (n.Nearest([["a", "b"]], 0), {"nearest": {"order": [["a", "b"]], "maxOverload": 0}}),
        (n.PreferSameZone(OPTIONS), {"preferSameZone": FLAT}),
        (
            n.Tiers([n.Tier(SAME, name="near", stages=[n.PriorityTiers()])]),
            {"tiers": {"tiers": [{"when": SAME, "name": "near", "stages": ["priority"]}]}},
        ),
        (
            n.Split([n.Branch("*", 2)], when_empty="drop"),
            {"split": {"branches": [{"when": "*", "weight": 2}], "whenEmpty": "drop"}},
        ),
    ],
)
def test_a_typed_stage_equals_its_document_and_the_schema_takes_both(typed, plain):
    document = written(n.Policy([typed]))
    assert document == written({"stages": [plain]}) != written({})
    VALIDATOR.validate(document)
    VALIDATOR.validate({"version": 1, "policy": {"stages": [plain]}})


@pytest.mark.parametrize(
    ("field", "part"),
    [
        *(("picker", it) for it in (n.LeastRequest, n.PeakEwma, n.Maglev, n.RingHash)),
        ("affinity", n.Affinity),
        ("ejection", n.Ejection),
        ("reconnect", n.Reconnect),
    ],
)
def test_a_live_part_has_the_librarys_defaults(field, part):
    def spelled_out(kind):
        defaults = {it.name: it.default for it in fields(kind) if it.default is not None}
        return {re.sub("_(.)", lambda m: m[1].upper(), k): v for k, v in defaults.items()}

    typed, plain = part(), spelled_out(part)
    if part is n.Ejection:
        typed = part(failure_percentage=n.FailurePercentage(), success_rate=n.SuccessRate())
        plain["failurePercentage"] = spelled_out(n.FailurePercentage)
        plain["successRate"] = spelled_out(n.SuccessRate)
    plain = {part._name: plain} if field == "picker" else plain
    assert written(n.Policy(**{field: typed})) == written({field: plain})


def test_live_options_reach_the_library():
    policy = n.Policy(
        picker=n.RingHash(sizing="envoy", min_size=64, function="murmur2", max_overload=0),
        affinity=n.Affinity(60, 10),
        ejection=n.Ejection(
            consecutive_failures=0,
            failure_percentage=n.FailurePercentage(threshold=0.5),
            interval=1,
            base_time=2,
            max_time=3,
        ),
        max_in_flight=7,
        reconnect=n.Reconnect(4),
    )
    ring = {"sizing": "envoy", "minSize": 64, "function": "murmur2", "maxOverload": 0}
    times = {"interval": "1s", "baseTime": "2s", "maxTime": "3s"}
    plain = {
        "picker": {"ringHash": ring},
        "affinity": {"timeout": "1m", "maxKeys": 10},
        "ejection": {"consecutiveFailures": 0, "failurePercentage": {"threshold": 0.5}, **times},
        "maxInFlight": 7,
        "reconnect": {"spread": "4s"},
    }
    assert written(policy) == written(plain)
    assert written(policy)["policy"].keys() == plain.keys()
    VALIDATOR.validate(written(policy))
    assert written(n.Policy(picker=n.PeakEwma(5))) == written(
        {"picker": {"peakEwma": {"decay": "5s"}}}
    )


@pytest.mark.parametrize(
    ("field", "typed", "plain"),
    [
        ("picker", n.Random(ignore_weights=True), {"random": {"ignoreWeights": True}}),
        (
            "picker",
            n.RingHash(sizing="envoy", order_by="i"),
            {"ringHash": {"sizing": "envoy", "orderBy": "i"}},
        ),
        ("slow_start", n.SlowStart(1, curve="fadeIn"), {"window": "1s", "curve": "fadeIn"}),
        ("ejection", n.Ejection(always_eject_one=True), {"alwaysEjectOne": True}),
    ],
)
def test_the_options_of_proxies_reach_the_library(field, typed, plain):
    document = written(n.Policy(**{field: typed}))
    assert list(document["policy"].values()) == [plain]
    VALIDATOR.validate(document)


@pytest.mark.parametrize("window", [90, 90.0, timedelta(seconds=90), "90s", "1m30s"])
def test_durations_have_several_spellings(window):
    policy = n.Policy(slow_start=n.SlowStart(window), picker=n.Random())
    assert written(policy) == written({"slowStart": {"window": "90s"}, "picker": "random"})


@pytest.mark.parametrize(
    "policy",
    [
        {"stage": []},
        {"stages": ["preferSameZon"]},
        {"stages": [{"drop": {"fraction": 2}}]},
        {"stages": [{"trafficPolicy": "Nearby"}]},
        {"stages": [{"priority": {"spillOn": ["never"]}}]},
        {"slowStart": {"window": "soon"}},
        {"stages": [{"subsets": {"fallback": "all"}}]},
        {"stages": [{"zoneAware": {"fraction": 2}}]},
        {"stages": [{"preferSameZone": {"levels": []}}]},
        {"picker": "best"},
    ],
)
def test_the_schema_refuses_what_the_reader_does(policy):
    with pytest.raises(n.ConfigError):
        n.Selector(policy)
    assert not VALIDATOR.is_valid({"version": 1, "policy": policy})


@pytest.mark.parametrize(
    ("policy", "words"),
    [
        ([n.PreferSameZone()], "Policy or a dict"),
        (n.Policy([n.PreferSameZone]), "an instance"),
        (n.Policy([len]), "Filter"),
        (n.Policy([n.Drop(float("nan"))]), "finite"),
        (n.Policy(slow_start=n.SlowStart(float("inf"))), "window"),
    ],
)
def test_python_mistakes_name_the_remedy(policy, words):
    with pytest.raises(n.ConfigError, match=words):
        n.Selector(policy)


@pytest.mark.parametrize(
    ("policy", "place"),
    [({"stages": ["hints", "hnts"]}, "policy.stages[1]"), ({"stage": []}, "policy")],
)
def test_an_error_names_the_field_and_no_line(policy, place):
    with pytest.raises(n.ConfigError, match="did you mean") as caught:
        n.Selector(policy)
    assert caught.value.place == place


def test_a_plan_repeats_the_remarks_of_its_policy_as_printable_text():
    plan = n.Selector(n.Policy(warnings=["a\x1b[2J\nb"], notes=["c\rd"])).explain()
    assert (plan.warnings, plan.notes) == ([r"a\x1b[2J\x0ab"], [r"c\x0dd"])
