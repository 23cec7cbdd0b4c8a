"""The listener for changes of the Plan."""

import gc
import weakref

import pytest

from nearpick import Client, ConfigError, Endpoint, Selector

NEAR, FAR = Endpoint("near:80", zone="east"), Endpoint("far:80", zone="west")


def test_it_hears_who_began_or_ceased_to_take_traffic_or_stand_by():
    selector = Selector({"stages": ["preferSameZone"]}, Client(zone="east"))
    selector.update([NEAR, FAR])
    heard = []
    selector.set_plan_listener(heard.append)
    selector.update([FAR])
    selector.set_plan_listener(None)
    selector.update([])
    assert [
        [(each.endpoint, each.before, each.after) for each in call.endpoints] for call in heard
    ] == [
        [(FAR, "none", "standby"), (NEAR, "none", "active")],
        [(FAR, "standby", "active"), (NEAR, "active", "none")],
    ]
    assert heard[1].endpoints[1].endpoint is NEAR
    assert heard[1].plan.find("far:80").share == 1


@pytest.mark.parametrize(
    ("old", "new", "is_replaced"),
    [(None, None, False), ("pool-1", f"pool-{1}", False), (1, 2, True), ([], [], True)],
)
def test_only_another_user_data_ends_an_endpoint_and_begins_it_anew(old, new, is_replaced):
    selector = Selector({"stages": ["preferSameZone"]}, Client(zone="east"))
    selector.update([Endpoint("a:80", zone="east", user_data=old), FAR])
    heard = []
    selector.set_plan_listener(heard.append)
    selector.update([Endpoint("a:80", zone="east", user_data=new), FAR])
    selector.update([Endpoint("a:80", zone="east", weight=2, user_data=new), FAR])
    selector.update([Endpoint("a:80", zone="west", user_data=new), NEAR, FAR])
    told = [each for call in heard[1:] for each in call.endpoints if each.endpoint is not NEAR]
    replaced = [(old, "active", "none"), (new, "none", "active")] * is_replaced
    assert [(each.endpoint.user_data, each.before, each.after) for each in told] == [
        *replaced,
        (new, "active", "standby"),
    ]


def test_one_that_refers_to_its_selector_is_collected():
    def make():
        selector = Selector()
        listener = lambda change: selector.explain()  # noqa: E731
        selector.set_plan_listener(listener)
        return weakref.ref(listener)

    listener = make()
    gc.collect()
    assert listener() is None


def test_it_must_be_callable():
    with pytest.raises(ConfigError, match="PlanChange"):
        Selector().set_plan_listener(3)
