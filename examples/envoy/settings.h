// One cluster's configuration and statistics, which all threads share.

#ifndef NEARPICK_EXAMPLES_ENVOY_SETTINGS_H_
#define NEARPICK_EXAMPLES_ENVOY_SETTINGS_H_

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "envoy.h"
#include "owned.h"

namespace balancer {

enum class Counter : std::uint8_t {
  kPicks,
  kMisses,
  kSuccesses,
  kFailures,
  kReleased,
  kUnlogged,
  kEjections,
  kLoadReports,
  kIgnoredLoadReports,
};
inline constexpr std::size_t kCounterCount =
    static_cast<std::size_t>(Counter::kIgnoredLoadReports) + 1;

// Envoy cannot list a host's metadata, so the configuration names what to read.
struct MetadataKey {
  std::string space;
  std::string key;
};

// Thread-safe. Envoy keeps it for longer than any Balancer that is made from it.
class Settings {
 public:
  // `words` is lb_policy_name: a name, and then metadata keys. Null, with the reason in the log, if
  // it or the native document is bad.
  static std::unique_ptr<Settings> Read(envoy::Policy* policy, std::string_view words,
                                        std::string_view document);

  const std::string& name() const { return name_; }
  const std::vector<MetadataKey>& keys() const { return keys_; }

  // With the policy and the client, and no endpoints yet.
  Owned<nearpick_selector> NewSelector(const nearpick_options& options) const;

  void Count(Counter counter, std::uint64_t by) const {
    envoy::AddToCounter(policy_, counters_[static_cast<std::size_t>(counter)], nullptr, 0, by);
  }
  void BeginFlights(std::uint64_t count) const {
    envoy::RaiseGauge(policy_, in_flight_, nullptr, 0, count);
  }
  void EndFlights(std::uint64_t count) const {
    envoy::LowerGauge(policy_, in_flight_, nullptr, 0, count);
  }

  // Of the threads that pick.
  void AddWorkers(int change) const { workers_ += change; }
  bool has_one_worker() const { return workers_ == 1; }

  // Logs them unless they are the last that any thread gave.
  void Warn(std::string_view lines) const;

 private:
  bool ReadWords(std::string_view words);
  bool ReadDocument(std::string_view document);
  bool DefineStatistics();
  bool Refuse(const std::string& problem) const;

  envoy::Policy* policy_ = nullptr;
  std::string name_;
  std::vector<MetadataKey> keys_;
  Owned<nearpick_config> config_;  // Null for the default policy.
  std::array<std::size_t, kCounterCount> counters_{};
  std::size_t in_flight_ = 0;

  mutable std::atomic<int> workers_ = 0;
  mutable std::mutex mutex_;
  mutable std::string warnings_;
};

}  // namespace balancer

#endif  // NEARPICK_EXAMPLES_ENVOY_SETTINGS_H_
