#include "select/state/outcome_stats.h"

#include <algorithm>
#include <cmath>

namespace nearpick::internal {
namespace {

constexpr double kOutcomeWeight = 0.125;
constexpr double kForgivenRate = 0.02;
constexpr double kLeastTrust = 0.05;
constexpr double kFadeNanoseconds = 60e9;

}  // namespace

double FailureRate::Faded(std::int64_t now) const {
  const std::int64_t age = std::max<std::int64_t>(now - at_.load(std::memory_order_relaxed), 0);
  return rate_.load(std::memory_order_relaxed) *
         std::exp(-static_cast<double>(age) / kFadeNanoseconds);
}

void FailureRate::Add(bool ok, std::int64_t now) {
  // A failure takes back what time had forgiven, or an endpoint that is seldom tried would never
  // be seen to fail much.
  const double before = ok ? Faded(now) : rate_.load(std::memory_order_relaxed);
  const double rate = before * (1 - kOutcomeWeight) + (ok ? 0 : kOutcomeWeight);
  rate_.store(rate < kForgivenRate ? 0 : static_cast<float>(rate), std::memory_order_relaxed);
  at_.store(now, std::memory_order_relaxed);
}

double FailureRate::Trust(std::int64_t now) const {
  const double sound = 1 - Faded(now);
  return std::max(kLeastTrust, sound * sound);
}

}  // namespace nearpick::internal
