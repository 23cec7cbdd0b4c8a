#include "select/plan_listener.h"

#include <mutex>
#include <span>
#include <vector>

#include "absl/status/status.h"
#include "base/guard.h"

namespace nearpick::internal {
namespace {

// Both lists are in identity order.
std::vector<RoleChange> ChangedRoles(std::span<const PlanEntry> before,
                                     std::span<const PlanEntry> after) {
  std::vector<RoleChange> changes;
  const auto add = [&](const PlanEntry& entry, Role was, Role is) {
    if (was != is) changes.push_back({entry.endpoint, was, is});
  };
  auto old = before.begin();
  const auto pass_old = [&] {
    add(*old, RoleOf(*old), Role::kNone);
    ++old;
  };
  for (const PlanEntry& entry : after) {
    const Endpoint& endpoint = *entry.endpoint;
    while (old != before.end() && old->endpoint->identity < endpoint.identity) pass_old();
    Role was = Role::kNone;
    if (old != before.end() && old->endpoint->identity == endpoint.identity) {
      // A host keeps its connections by one of these.
      if (old->endpoint->address == endpoint.address &&
          old->endpoint->user_data == endpoint.user_data) {
        was = RoleOf(*old++);
      } else {
        pass_old();
      }
    }
    add(entry, was, RoleOf(entry));
  }
  while (old != before.end()) pass_old();
  return changes;
}

}  // namespace

std::optional<Plan> PlanListener::Offer(Plan plan) {
  const std::lock_guard lock(mutex_);
  return std::exchange(offered_, std::move(plan));
}

// A Plan may be the last owner of user_data, so none is dropped under the lock.
bool PlanListener::Deliver() {
  while (true) {
    std::optional<Plan> before;
    std::optional<Plan> after;
    {
      const std::lock_guard lock(mutex_);
      if (delivering_in_ == ForkGeneration() || !offered_ || is_dismissed_) return true;
      if (heard_ && &heard_->data() == &offered_->data()) return true;
      delivering_in_ = ForkGeneration();
      before = heard_;
      after = offered_;
    }
    const absl::Status status = Guarded("listener", [&] {
      PlanChange change{*after};
      change.endpoints = ChangedRoles(
          before ? std::span(before->entries()) : std::span<const PlanEntry>(), after->entries());
      call_(change);
      return absl::OkStatus();
    });
    const std::lock_guard lock(mutex_);
    delivering_in_.reset();
    // Also from within the call: the C interface and Python allocate before the host hears.
    if (absl::IsResourceExhausted(status)) return false;
    heard_.swap(after);
  }
}

}  // namespace nearpick::internal
