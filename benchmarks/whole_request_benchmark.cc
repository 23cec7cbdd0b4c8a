// What a proxy does: finish one request, acquire the next, and read its own pointer. Also the
// changes that it makes meanwhile. These run on the real clock, since reading it is part of the
// cost.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "baselines/envoy_style.h"
#include "harness.h"
#include "workloads.h"

namespace nearpick::bench {
namespace {

constexpr std::size_t kHeld = 2048;

struct Shape {
  std::size_t size = kUsualSize;
  bool is_varied = false;  // Weights from 1 to 100.
  bool ramps = false;      // One in ten is in slow start.
  double filled = 0;       // Leases that are kept, for each endpoint. No others are then in flight.
};

// In three zones, with ten to a node.
Endpoint ZonedEndpoint(std::size_t i, std::uint32_t weight) {
  return {.address = absl::StrCat("10.", i >> 16, ".", i >> 8 & 255, ".", i & 255, ":8080"),
          .name = absl::StrCat("web-7d4b9c8f6d-", 100000 + i),
          .node = absl::StrCat("node-", i / 30 * 3 + i % 3),
          .zone = absl::StrCat("zone-", i % 3),
          .weight = weight,
          .labels = {{"app", "web"}, {"version", "v1"}, {"tenant", absl::StrCat(i / 2)}},
          .user_data = std::make_shared<std::size_t>(i)};
}

struct Service {
  Service(Policy policy, Shape shape)
      : selector(Selector::Create(std::move(policy), {.node = "node-0", .zone = "zone-0"},
                                  {.seed = 1, .background_ticks = false})
                     .value()) {
    // The client's zone sends more than its own endpoints may take, so `nearest` uses several
    // pools.
    Check(selector.SetDemand(
        {{{.zone = "zone-0"}, 60}, {{.zone = "zone-1"}, 25}, {{.zone = "zone-2"}, 15}}));
    std::vector<Endpoint> endpoints;
    for (const std::uint32_t weight :
         shape.is_varied ? UniformWeights(shape.size) : Weights(shape.size, 1)) {
      const std::size_t i = endpoints.size();
      endpoints.push_back(ZonedEndpoint(i, weight));
      if (shape.ramps && i % 10 == 0)
        endpoints[i].ready_at = absl::Now() - absl::Seconds(10 + i % 37);
    }
    Check(selector.Update(endpoints));
    Picker picker = selector.NewPicker();
    standing.resize(static_cast<std::size_t>(shape.filled * static_cast<double>(shape.size)));
    for (Lease& lease : standing) lease = picker.Acquire();
  }

  Selector selector;
  std::vector<Lease> standing;
};

// Requests end in random order. In turn, each would end on the endpoint that the rotation is at.
struct Turns {
  std::size_t NextSlot() { return (turn = turn * 6364136223846793005 + 1) >> 48 & mask; }
  std::uint64_t Hash() const {
    return (turn * 0x9e3779b97f4a7c15 >> 52) * 0xd6e8feb86659fd93;
  }  // Of 4,096.

  std::size_t mask;
  std::uint64_t turn = 0;
};

enum class Ask : std::uint8_t { kPlain, kKey, kRetry };
enum class Outcome : std::uint8_t { kPlain, kLatency, kLoad, kSomeFail };

template <Ask ask, Outcome outcome>
struct Requests {
  [[gnu::always_inline]] Lease Acquire() {
    if constexpr (ask == Ask::kKey) {
      return picker.Acquire({.key = RequestKey::Hashed(turns.Hash())});
    } else if constexpr (ask == Ask::kRetry) {
      Lease first = picker.Acquire();
      first.Release();
      return picker.Acquire({.avoid = first});
    } else {
      return picker.Acquire();
    }
  }
  [[gnu::always_inline]] void* Pick() {
    Lease& lease = held[turns.NextSlot()];
    if constexpr (outcome == Outcome::kLatency) lease.Finish(true, absl::Microseconds(1500));
    if constexpr (outcome == Outcome::kLoad) lease.Finish(true, load);
    if constexpr (outcome == Outcome::kPlain) lease.Finish();
    if constexpr (outcome == Outcome::kSomeFail) lease.Finish((turns.turn >> 24) % 50 != 0);
    lease = Acquire();
    return lease ? lease.endpoint()->user_data.get() : nullptr;
  }

  Picker picker;
  Turns turns;
  std::vector<Lease> held = std::vector<Lease>(turns.mask + 1);
  LoadReport load = {.utilization = 0.5, .rate = 100};
};

// Far enough that every slot is held and every key has been seen.
template <typename Driver>
void WarmAndMeasure(benchmark::State& state, Driver& driver, std::size_t held) {
  for (std::size_t i = 0; i < 16 * held; ++i) driver.Pick();
  state.threads() == 1 ? Measure(state, driver) : MeasureContended(state, driver);
}

// The threads of one run share a Service.
template <Ask ask = Ask::kPlain, Outcome outcome = Outcome::kPlain>
benchmark::internal::Benchmark* AddRequests(const char* name, const Policy& policy,
                                            Shape shape = {}) {
  const auto shared = std::make_shared<std::pair<std::mutex, std::weak_ptr<Service>>>();
  return Register(absl::StrCat(name, "/", shape.size), [=](benchmark::State& state) {
    std::unique_lock lock(shared->first);
    std::shared_ptr<Service> service = shared->second.lock();
    if (service == nullptr) shared->second = service = std::make_shared<Service>(policy, shape);
    lock.unlock();
    const std::size_t held = shape.filled > 0 ? 1 : kHeld / state.threads();
    Requests<ask, outcome> driver{service->selector.NewPicker(),
                                  {held - 1, 1000003U * state.thread_index()}};
    WarmAndMeasure(state, driver, shape.filled > 0 ? 64 : held);
  });
}

// The same requests, on one of our Envoy-style methods. choose(turns) gives the host.
template <typename Choose>
struct BaselineRequests {
  const Host* Pick() {
    std::shared_ptr<Host>& slot = held[turns.NextSlot()];
    if (slot != nullptr) --slot->active;
    slot = choose(turns);
    ++slot->active;
    return slot.get();
  }

  Choose choose;
  Turns turns = {kHeld - 1};
  std::vector<std::shared_ptr<Host>> held = std::vector<std::shared_ptr<Host>>(kHeld);
};

template <typename Choose>
void MeasureBaseline(benchmark::State& state, Choose choose) {
  BaselineRequests<Choose> driver{std::move(choose)};
  WarmAndMeasure(state, driver, kHeld);
}

void AddBaselines(std::size_t size) {
  Register(absl::StrCat("own-request-least/", size), [size](benchmark::State& state) {
    const Hosts hosts = MakeHosts(Weights(size, 1));
    TwoChoicesBaseline baseline(hosts, 1);
    MeasureBaseline(state, [&](const Turns&) { return baseline.Choose(); });
  });
  Register(absl::StrCat("own-request-maglev/", size), [size](benchmark::State& state) {
    const MaglevBaseline table(MakeHosts(Weights(size, 1)), Maglev().table_size);
    MeasureBaseline(state, [&](const Turns& turns) { return table.At(turns.Hash()); });
  });
}

// One call of `step` an iteration.
template <typename Step>
void MeasureSteps(benchmark::State& state, Step step) {
  struct Driver {
    int Pick() { return (*step)(), 0; }
    Step* step;
  } driver{&step};
  Measure(state, driver);
}

void AddAdvice(std::size_t size) {
  Register(absl::StrCat("advise/", size), [size](benchmark::State& state) {
    Service service({}, {.size = size, .filled = 16384.0 / static_cast<double>(size)});
    MeasureSteps(state, [&, turn = std::size_t{0}]() mutable {
      benchmark::DoNotOptimize(service.standing[turn++ % service.standing.size()].Advise());
    });
  });
}

// An iteration is a burst of 256: by one call, by as many that give an Endpoint whose user_data is
// then read, or by as many of PickUserData(), which takes no key.
void AddBursts(const char* name, const Policy& policy, Shape shape, bool has_keys) {
  for (const std::string way : {"batch", "singles", "pointers"}) {
    const bool is_batch = way == "batch";
    const bool is_direct = way == "pointers";
    if (is_direct && has_keys) continue;
    Register(absl::StrCat(way, "-", name), [=](benchmark::State& state) {
      Picker picker = Service(policy, shape).selector.NewPicker();
      std::vector<std::uint64_t> hashes(256);
      for (std::size_t i = 0; i < hashes.size(); ++i) hashes[i] = RequestKey(i).hash();
      std::vector<void*> out(hashes.size());
      MeasureSteps(state, [&] {
        if (is_batch) {
          has_keys ? picker.PickBatch(hashes, out) : picker.PickBatch(out);
        } else if (is_direct) {
          for (void*& each : out) each = picker.PickUserData();
        } else if (has_keys) {
          for (std::size_t i = 0; i < out.size(); ++i) {
            out[i] = picker.Pick({.key = RequestKey::Hashed(hashes[i])})->user_data.get();
          }
        } else {
          for (void*& each : out) each = picker.Pick()->user_data.get();
        }
        benchmark::DoNotOptimize(out.data());
      });
    });
  }
}

// A change, and the pick that takes it up. Each iteration adds an endpoint or takes one down.
void AddChange(const std::string& name, const Policy& policy, Shape shape, bool adds,
               std::size_t subsets = 0) {
  Register(name, [=](benchmark::State& state) {
    Service service(policy, shape);
    std::vector<View> views;
    for (std::size_t i = 0; i < subsets; ++i) {
      views.push_back(service.selector.NewSubset({{"tenant", absl::StrCat(i)}}).value());
    }
    Picker picker = service.selector.NewPicker();
    MeasureSteps(state, [&, turn = std::size_t{0}]() mutable {
      const Endpoint endpoint =
          ZonedEndpoint(3 * (turn++ + (adds ? shape.size : 0)), shape.is_varied ? 51 : 1);
      Check(adds ? service.selector.Apply({.upsert = {endpoint}})
                 : service.selector.SetHealth(endpoint.address, Health::kUnhealthy));
      benchmark::DoNotOptimize(picker.Pick());
    });
  })->Iterations(3);
}

[[maybe_unused]] const bool kWholeRequestsRegistered = [] {
  using enum Ask;
  const Policy rotation = {.picker = RoundRobin()};
  const Policy least = {.picker = LeastRequest()};
  const Policy zonal = {.stages = {PreferSameZone()},
                        .slow_start = {.window = absl::Seconds(60)},
                        .picker = LeastRequest(),
                        .ejection = Ejection()};
  const Policy near = {.stages = {Nearest{.order = {"zone", "*"}}}, .picker = LeastRequest()};
  const Policy maglev = {.picker = Maglev()};
  const Policy sticky = {.affinity = Affinity()};
  const auto limited = [](std::vector<AnyStage> stages, AnyPicker picker) {
    return Policy{.stages = std::move(stages), .picker = std::move(picker), .max_in_flight = 1};
  };
  for (const std::size_t size : kSizes) {
    AddRequests("request-rotation", rotation, {size});
    AddRequests("request-least", least, {size});
    AddRequests("request-least-varied", least, {size, true});
    AddRequests<kKey>("request-maglev", maglev, {size});
    AddRequests<kKey>("request-affinity", sticky, {size});
    AddBaselines(size);
  }
  AddRequests("request-rotation-shared", rotation, {16})->Threads(2);
  AddRequests<kKey>("request-affinity-shared", sticky, {16})->Threads(2);
  AddRequests<kPlain, Outcome::kLatency>("request-latency", rotation);
  AddRequests<kPlain, Outcome::kLoad>("request-load", rotation);
  AddRequests<kPlain, Outcome::kLatency>("request-zonal", zonal, {.ramps = true});
  AddRequests<kPlain, Outcome::kSomeFail>("request-least-failing", least);
  AddRequests("request-least-of-three", {.picker = LeastRequest{.choices = 3}});
  AddRequests("request-least-of-all", {.picker = LeastRequest{.full_scan = true}});
  AddRequests("request-ewma-plain", {.picker = PeakEwma()});
  AddRequests("request-nearest", near);
  AddRequests("request-nearest-weighted", {.stages = near.stages});
  AddRequests<kPlain, Outcome::kLatency>("request-ewma", {.picker = PeakEwma()});
  // Each endpoint's successes are then further apart than a step of its estimate.
  AddRequests<kPlain, Outcome::kLatency>("request-ewma-quiet",
                                         {.picker = PeakEwma{.decay = absl::Milliseconds(1)}});
  AddRequests<kKey>("request-maglev-tiers", {.stages = {PreferSameZone()}, .picker = Maglev()});
  AddRequests("request-all-full", limited({}, LeastRequest()), {.filled = 1});
  AddRequests("request-nearly-full", limited({}, LeastRequest()), {.filled = 0.99});
  AddRequests("request-zone-full", limited({PreferSameZone()}, LeastRequest()), {.filled = 0.38});
  AddRequests<kKey>("request-maglev-zone-full", limited({PreferSameZone()}, Maglev()),
                    {.filled = 0.38});
  for (const std::size_t size : {100, 10'000}) {
    AddRequests<kRetry>("request-retry", near, {size});
    AddAdvice(size);
  }
  AddBursts("equal", {}, {}, false);
  AddBursts("varied", {}, {.is_varied = true}, false);
  AddBursts("maglev", maglev, {}, true);

  AddChange("change-add", {}, {10'000, true}, true);
  AddChange("change-add-zonal", zonal, {10'000}, true);
  AddChange("change-affinity", sticky, {10'000}, false);
  AddChange("change-ring", {.picker = RingHash()}, {10'000}, false);
  AddChange("change-varied-ring", {.picker = RingHash()}, {10'000, true}, false);
  AddChange("change-add-ring", {.picker = RingHash()}, {10'000}, true);
  for (const std::size_t subsets : {100, 1'000}) {
    AddChange(absl::StrCat("change-subsets/", subsets), {.stages = {Subsets()}}, {2'000}, false,
              subsets);
  }
  return true;
}();

}  // namespace
}  // namespace nearpick::bench
