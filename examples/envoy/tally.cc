#include "tally.h"

#include <chrono>
#include <utility>

#include "flusher.h"

namespace balancer {
namespace {

// A worker is busy if it ended a try each kBusyPace, on average, in the last period.
constexpr std::chrono::milliseconds kBusyPace{1};
constexpr std::chrono::milliseconds kPeriod{100};
constexpr std::chrono::milliseconds kLongestBatch{10};

}  // namespace

Tally::~Tally() {
  if (has_flusher_) Flusher::Get().Remove(this);
  Flush();
}

void Tally::Send(Time now) {
  Flush();
  if (now - period_began_ >= kPeriod) {
    is_busy_ = std::cmp_greater_equal(ended_, (now - period_began_) / kBusyPace);
    if (is_busy_ && !has_flusher_) has_flusher_ = Flusher::Get().Add(this);
    period_began_ = now;
    ended_ = 0;
  }
  due_at_ = is_busy_ && has_flusher_ ? now + kLongestBatch : now;
}

void Tally::Flush() {
  const std::lock_guard lock(mutex_);
  for (std::size_t i = 0; i < totals_.size(); ++i) {
    const std::uint64_t total = totals_[i];
    if (total == sent_[i]) continue;
    settings_.Count(static_cast<Counter>(i), total - std::exchange(sent_[i], total));
  }
  const std::uint64_t in_flight = in_flight_;
  const std::uint64_t sent = sent_in_flight_;
  if (in_flight > sent) settings_.BeginFlights(in_flight - sent);
  if (in_flight < sent) settings_.EndFlights(sent - in_flight);
  sent_in_flight_.store(in_flight, std::memory_order_release);
}

}  // namespace balancer
