// Plans: as structs, as text, and for listeners.

#include <algorithm>
#include <functional>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "c/boundary.h"
#include "c/gate.h"
#include "c/selector.h"
#include "pickers/picker_spec.h"

struct nearpick_plan {
  explicit nearpick_plan(nearpick::TrafficStatus from) : status(std::move(from)) {
    const nearpick::Policy& policy = status.plan.policy();
    std::vector<std::string> warnings;
    const auto picker = nearpick::internal::CompilePicker(policy.picker, warnings);
    reads_keys = policy.affinity || (picker.ok() && picker->hashes());
    has_limits = policy.max_in_flight > 0 || (picker.ok() && picker->load_bound > 0);
    entries.reserve(status.plan.entries().size());
    for (const nearpick::PlanEntry& entry : status.plan.entries()) {
      has_limits |= entry.endpoint->max_in_flight > 0;
      entries.push_back({.endpoint = nearpick::c::Wrap(entry.endpoint),
                         .share = entry.share,
                         .warmth = entry.warmth,
                         .reason = Keep(entry.reason),
                         .stage = Keep(entry.stage),
                         .pool = Keep(entry.pool),
                         .health = static_cast<int>(entry.health)});
    }
    for (const nearpick::ActivePool& pool : status.pools) {
      pools.push_back({pool.path.c_str(), pool.why.c_str(), pool.share, pool.panic});
    }
  }
  nearpick_plan(const nearpick_plan&) = delete;
  nearpick_plan& operator=(const nearpick_plan&) = delete;

  // A Plan's views need not end with a NUL.
  const char* Keep(std::string_view text) {
    const auto known = words.find(text);
    return (known != words.end() ? known : words.emplace(text).first)->c_str();
  }

  const nearpick::TrafficStatus status;
  std::set<std::string, std::less<>> words;
  std::vector<nearpick_plan_entry> entries;
  std::vector<nearpick_active_pool> pools;
  bool reads_keys = false;
  bool has_limits = false;
};

namespace c = nearpick::c;

nearpick_error* nearpick_selector_plan(const nearpick_selector* selector,
                                       nearpick_plan** result) noexcept {
  *result = nullptr;
  return c::Run([&] {
    // NOLINTNEXTLINE(bugprone-unhandled-exception-at-new): Run() catches it.
    *result = new nearpick_plan(nearpick::StatusOf(selector->view().Explain()));
    return absl::OkStatus();
  });
}

void nearpick_plan_free(nearpick_plan* plan) noexcept { delete plan; }

size_t nearpick_plan_size(const nearpick_plan* plan) noexcept { return plan->entries.size(); }

const nearpick_plan_entry* nearpick_plan_at(const nearpick_plan* plan, size_t index) noexcept {
  return index < plan->entries.size() ? &plan->entries[index] : nullptr;
}

const nearpick_plan_entry* nearpick_plan_find(const nearpick_plan* plan,
                                              const char* identity) noexcept {
  const nearpick::PlanEntry* entry = plan->status.plan.Find(identity);
  return entry != nullptr ? &plan->entries[entry - plan->status.plan.entries().data()] : nullptr;
}

double nearpick_plan_dropped(const nearpick_plan* plan) noexcept {
  return plan->status.plan.dropped();
}

bool nearpick_plan_reads_keys(const nearpick_plan* plan) noexcept { return plan->reads_keys; }

bool nearpick_plan_has_limits(const nearpick_plan* plan) noexcept { return plan->has_limits; }

const nearpick_active_pool* nearpick_plan_pool(const nearpick_plan* plan, size_t index) noexcept {
  return index < plan->pools.size() ? &plan->pools[index] : nullptr;
}

nearpick_error* nearpick_selector_set_listener(nearpick_selector* selector,
                                               void (*listener)(void* context,
                                                                const nearpick_plan* plan),
                                               void* context, int64_t min_interval) noexcept {
  const auto install = [&](const std::shared_ptr<c::Gate>& gate) {
    if (listener == nullptr) return selector->view().SetListener(nullptr);
    const auto tell = [gate, listener, context](const nearpick::TrafficStatus& status) {
      gate->IfOpen([&] {
        const nearpick_plan plan(status);
        listener(context, &plan);
      });
    };
    return selector->view().SetListener(tell, absl::Nanoseconds(min_interval));
  };
  return c::Run([&] { return selector->listener.Replace(install); });
}

static_assert(NEARPICK_ROLE_NONE == static_cast<int>(nearpick::Role::kNone) &&
              NEARPICK_ROLE_STANDBY == static_cast<int>(nearpick::Role::kStandby) &&
              NEARPICK_ROLE_ACTIVE == static_cast<int>(nearpick::Role::kActive));

nearpick_error* nearpick_selector_set_plan_listener(
    nearpick_selector* selector,
    void (*listener)(void* context, const nearpick_plan* plan, const nearpick_role_change* changes,
                     size_t count),
    void* context) noexcept {
  const auto tell = [listener, context](const nearpick::PlanChange& change) {
    std::vector<nearpick_role_change> roles;
    roles.reserve(change.endpoints.size());
    for (const nearpick::RoleChange& each : change.endpoints) {
      roles.push_back(
          {c::Wrap(each.endpoint), static_cast<int>(each.before), static_cast<int>(each.after)});
    }
    const nearpick_plan plan(nearpick::StatusOf(change.plan));
    listener(context, &plan, roles.data(), roles.size());
  };
  const auto install = [&](const std::shared_ptr<c::Gate>& gate) {
    if (listener == nullptr) return selector->view().SetPlanListener(nullptr);
    return selector->view().SetPlanListener(
        [gate, tell](const nearpick::PlanChange& change) { gate->IfOpen([&] { tell(change); }); });
  };
  return c::Run([&] { return selector->plan_listener.Replace(install); });
}

nearpick_error* nearpick_selector_explain(const nearpick_selector* selector,
                                          char** result) noexcept {
  *result = nullptr;
  return c::Run([&] {
    const auto [plan, origin] = [&] {
      const c::Lock lock(*selector);
      return std::pair(selector->view().Explain(), selector->origin);
    }();
    *result = c::Export(nearpick::ToJson(plan, origin.system.empty() ? nullptr : &origin));
    return absl::OkStatus();
  });
}

nearpick_error* nearpick_selector_warnings(const nearpick_selector* selector,
                                           char** result) noexcept {
  *result = nullptr;
  return c::Run([&] {
    const nearpick::Plan plan = selector->view().Explain();
    std::string lines;
    for (const std::string& warning : plan.warnings()) lines.append(warning).push_back('\n');
    *result = c::Export(lines);
    return absl::OkStatus();
  });
}

nearpick_error* nearpick_selector_count_usable(const nearpick_selector* selector,
                                               size_t* result) noexcept {
  *result = 0;
  return c::Run([&] {
    const nearpick::Plan plan = selector->view().Explain();
    *result = std::ranges::count_if(plan.entries(), [](const nearpick::PlanEntry& entry) {
      return nearpick::RoleOf(entry) != nearpick::Role::kNone;
    });
    return absl::OkStatus();
  });
}
