#include "tally.h"

#include <chrono>
#include <utility>

namespace balancer {
namespace {

// A worker is busy if it ended a try each kBusyPace, on average, in the last period.
constexpr std::chrono::milliseconds kBusyPace{1};
constexpr std::chrono::milliseconds kPeriod{100};
constexpr std::chrono::milliseconds kLongestBatch{10};

}  // namespace

void Tally::Send(Time now) {
  for (std::size_t i = 0; i < held_.size(); ++i) {
    if (held_[i] > 0) settings_.Count(static_cast<Counter>(i), std::exchange(held_[i], 0));
  }
  if (in_flight_ > sent_in_flight_) settings_.BeginFlights(in_flight_ - sent_in_flight_);
  if (in_flight_ < sent_in_flight_) settings_.EndFlights(sent_in_flight_ - in_flight_);
  sent_in_flight_ = in_flight_;

  if (now - period_began_ >= kPeriod) {
    is_busy_ = std::cmp_greater_equal(ended_, (now - period_began_) / kBusyPace);
    period_began_ = now;
    ended_ = 0;
  }
  due_at_ = is_busy_ ? now + kLongestBatch : now;
}

}  // namespace balancer
