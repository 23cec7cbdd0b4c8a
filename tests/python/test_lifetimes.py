"""What happens when a request is cancelled, an owner is dropped, or the interpreter exits."""

import asyncio
import gc
import subprocess
import sys
import weakref

import pytest

from nearpick import Client, ConfigError, Endpoint, Filter, Policy, Selector, envoy, loads


def selector_of(count, policy=None):
    selector = Selector(policy, seed=1)
    selector.update(Endpoint(f"h{i}:1", priority=i) for i in range(count))
    return selector


def ends(selector):
    (counters,) = selector.counters().values()
    return counters.successes, counters.failures, counters.released, counters.in_flight


def test_cancelled_tasks_give_no_verdict():
    selector = selector_of(1, {"ejection": {}})

    async def request():
        with selector.acquire():
            await asyncio.Event().wait()

    async def main():
        tasks = [asyncio.create_task(request()) for _ in range(20)]
        await asyncio.sleep(0)
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    asyncio.run(main())
    assert ends(selector) == (0, 0, 20, 0)


@pytest.mark.parametrize(
    ("error", "failures"),
    [(KeyboardInterrupt, 0), (GeneratorExit, 0), (SystemExit, 0), (TimeoutError, 1), (OSError, 1)],
)
def test_only_an_exception_is_a_failure(error, failures):
    selector = selector_of(1)
    with pytest.raises(error), selector.acquire():
        raise error
    assert ends(selector) == (0, failures, 1 - failures, 0)


@pytest.mark.parametrize("through", [lambda it: it, Selector.new_view], ids=["selector", "view"])
def test_an_owner_that_listens_to_its_own_selector_is_collected(through):
    class Upstream:
        def __init__(self):
            self.view = through(selector_of(3))
            self.view.set_listener(self.heard)

        def heard(self, status):
            self.status = status

    owner = weakref.ref(Upstream())
    gc.collect()
    assert owner() is None


def test_a_listener_that_only_its_selector_refers_to_goes_on_hearing():
    selector, heard = selector_of(2), []
    selector.set_listener(lambda status: heard.append(list(status.plan.shares)), 0)
    with pytest.raises(ConfigError):
        selector.set_listener(print, -1)
    gc.collect()
    selector.set_health("h0:1", "unhealthy")
    assert heard == [["h0:1"], ["h1:1"]]


class Pool:
    """Its Selector's endpoints and filter refer back to it."""

    def __init__(self, selector_with=Selector):
        self.shut = {"h1:1"}
        self.selector = selector_with(Policy([Filter(self.keeps)]))
        self.selector.update([Endpoint("h0:1", user_data=self)])
        self.selector.upsert(Endpoint("h1:1", user_data=self))
        self.plan = self.selector.explain()

    def keeps(self, endpoint, client):
        return endpoint.address not in self.shut


def with_policy_set(policy):
    selector = Selector()
    selector.set_policy(policy)
    return selector


@pytest.mark.parametrize(
    "selector_with",
    [Selector, with_policy_set, lambda policy: loads('endpoints: ["a:1"]').selector(policy=policy)],
)
def test_a_cycle_through_user_data_and_a_filter_is_collected(selector_with):
    pool = Pool(selector_with)
    pool.lease = pool.selector.acquire()
    owner, endpoint = weakref.ref(pool), id(pool.lease.endpoint)
    del pool
    gc.collect()
    assert owner() is None
    assert not any(type(each) is Endpoint and id(each) == endpoint for each in gc.get_objects())


def heard_plan(selector):
    heard = []
    selector.set_plan_listener(heard.append)
    return heard[0].plan


@pytest.mark.parametrize(
    "plan_of", [Selector.explain, heard_plan, lambda it: it.new_subset({}).explain()]
)
def test_a_plan_keeps_its_user_data_and_filter_whole(plan_of):
    pool = Pool()
    plan, owner = plan_of(pool.selector), weakref.ref(pool)
    pool.selector.set_policy(None)
    pool.selector.update([])
    del pool
    gc.collect()
    assert plan.entries[0].endpoint.user_data is owner()
    assert owner().shut == {"h1:1"}
    exported = envoy.export_fleet(plan, clients=[Client(zone="a")]).write("eds")
    assert ("h0" in exported, "h1" in exported) == (True, False)
    del plan
    gc.collect()
    assert owner() is None


def test_a_view_in_a_cycle_is_collected_while_its_selector_goes_on():
    selector = selector_of(2)

    class Route:
        def __init__(self):
            self.view = selector.new_view(Policy([Filter(lambda *_: self)]))

        def __del__(self):
            selector.remove("h0:1")

    route = weakref.ref(Route())
    gc.collect()
    assert route() is None
    assert selector.pick().address == "h1:1"


@pytest.mark.parametrize("is_older", [True, False], ids=["finalized first", "finalized last"])
@pytest.mark.parametrize("through", [lambda it: it, lambda it: it.new_subset({})])
def test_a_filter_works_in_a_finalizer_that_the_collector_calls(is_older, through):
    seen = []

    class Closer:
        def __del__(self):
            self.pool.selector.upsert(Endpoint("h2:1"))
            seen.append(set(self.view.explain().shares))

    gc.collect()
    closer = Closer() if is_older else None
    pool = Pool()
    view = through(pool.selector)
    pool.closer = closer or Closer()
    pool.closer.pool, pool.closer.view = pool, view
    del pool, view, closer
    gc.collect()
    assert seen == [{"h0:1", "h2:1"}]
    assert not any(type(each) is Closer for each in gc.get_objects())


def test_a_filter_is_not_called_while_the_collector_tears_it_down():
    selector, events = selector_of(2), []

    class Late:
        def __del__(self):
            events.append("torn down")
            selector.remove("h0:1")

    class Route:
        def __init__(self):
            self.late = None  # So that it goes before the View.
            self.view = selector.new_view(Policy([Filter(lambda *_: events.append(id(self)))]))

        def __del__(self):
            self.late = Late()  # Too late for this pass of finalizers.

    Route()
    gc.collect()
    assert events[-1] == "torn down"


def test_a_replaced_filter_is_freed_at_once():
    def keeps(endpoint, client):
        return True

    selector, old = selector_of(1, Policy([Filter(keeps)])), weakref.ref(keeps)
    del keeps
    gc.collect()
    assert old() is not None
    selector.set_policy(None)
    assert old() is None


PROGRAM = """
import sys, threading, time
import nearpick

def pause(*_):
    time.sleep(0.001)
    return True

class Finalized:
    __del__ = pause

class SlowExit:  # Gives the daemon thread time to wake during finalization.
    def __del__(self, sleep=time.sleep):
        sleep(0.1)

selector = nearpick.Selector()
endpoints = [nearpick.Endpoint(f"h{{i}}:1") for i in range(20)]
selector.update(endpoints)
sys.last = selector.new_view(), SlowExit()
running = threading.Event()

def loop():
    while True:
        {body}
        running.set()

threading.Thread(target=loop, daemon=True).start()
running.wait()
"""


@pytest.mark.parametrize(
    "body",
    [
        "selector.set_health(endpoints[0], 'healthy')",
        "selector.metrics()",
        "selector.update(endpoints)",
        "selector.set_policy(nearpick.Policy([nearpick.Filter(pause)]))",
        "selector.set_listener(pause)",
        "selector.update([nearpick.Endpoint('a:1', user_data=Finalized())])",
        "nearpick.loads('endpoints: [\"a:1\"]').explain().entries",
    ],
)
def test_python_exits_cleanly_with_a_daemon_thread_inside_a_call(body):
    command = [sys.executable, "-c", PROGRAM.format(body=body)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, "")
