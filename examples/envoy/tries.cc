#include "tries.h"

#include <algorithm>
#include <iterator>

namespace balancer {

[[gnu::hot]] void Tries::Add(const nearpick_lease& lease, Time now, std::uint64_t begun) {
  tries_.push_back({now, begun, lease});
}

[[gnu::hot]] nearpick_lease Tries::Take(Time began) {
  const auto mine = std::next(tries_.begin(), std::max<std::size_t>(CountBegunBy(began), 1) - 1);
  const nearpick_lease lease = mine->lease;
  tries_.erase(mine);
  return lease;
}

void Tries::NoteAnswer(Time began, Time ended) {
  answered_began_ = began;
  answered_in_ = ended - began;
}

void Tries::ReleaseOldest(std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) nearpick_lease_release_timed(&tries_[i].lease, 0);
  tries_.erase(tries_.begin(), std::next(tries_.begin(), count));
}

void Tries::FillIn(std::uint64_t begun) {
  for (Try& each : tries_) each.begun_before = std::min(each.begun_before, begun);
}

[[gnu::hot]] std::size_t Tries::CountBegunBy(Time time) const {
  return std::ranges::upper_bound(tries_, time, {}, &Try::began) - tries_.begin();
}

// Tries get connections in order, so those before an answered one have had theirs.
std::size_t Tries::CountSurelyConnected(Time now) const {
  return CountBegunBy(std::max(now - kConnectTime, answered_began_ - kTimeSlack));
}

std::size_t Tries::CountLikelyConnected(Activity activity) const {
  std::size_t connected = 0;
  for (std::size_t i = 0; i < tries_.size(); ++i) {
    if (activity.begun >= tries_[i].begun_before + (tries_.size() - i)) ++connected;
  }
  return connected;
}

// A host that hangs ends none, and so keeps its tries.
std::size_t Tries::CountOverdue(Activity activity, Time now) const {
  const auto is_overdue = [&](const Try& each) {
    return now - each.began > 2 * answered_in_ &&
           activity.begun > each.begun_before + activity.active;
  };
  return std::ranges::find_if_not(tries_, is_overdue) - tries_.begin();
}

}  // namespace balancer
