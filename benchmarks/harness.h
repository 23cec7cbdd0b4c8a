// The measured loop that every benchmark shares.

#ifndef NEARPICK_BENCHMARKS_HARNESS_H_
#define NEARPICK_BENCHMARKS_HARNESS_H_

#include <benchmark/benchmark.h>

#include <ctime>
#include <functional>
#include <string>

#include "absl/status/status.h"

// Callgrind counts the instructions between these two calls; see measure.py.
extern "C" void nearpick_count_begin();
extern "C" void nearpick_count_end();

namespace nearpick::bench {

using Body = std::function<void(benchmark::State&)>;

// If NEARPICK_BENCH_ITERATIONS is set, the benchmark runs once, for that many iterations.
benchmark::internal::Benchmark* Register(const std::string& name, const Body& body);
// The same, but then for one iteration.
void RegisterSlow(const std::string& name, const Body& body);

// Ends the program on an error: a figure from a failed set-up would mislead.
void Check(const absl::Status& status);

double Seconds(clockid_t clock);

// One Pick() an iteration. The picker's state goes through memory every time, as it does between
// a proxy's requests.
template <typename Picker>
void Measure(benchmark::State& state, Picker& picker) {
  benchmark::DoNotOptimize(&picker);
  benchmark::DoNotOptimize(picker.Pick());  // The first takes up the Plan.
  nearpick_count_begin();
  for ([[maybe_unused]] auto iteration : state) {
    benchmark::DoNotOptimize(picker.Pick());
  }
  nearpick_count_end();
}

// Measure() for a benchmark on several threads. The counter "running" is the part of the time for
// which they had a core: threads that take turns on one do not contend, and the sample is void.
template <typename Picker>
void MeasureContended(benchmark::State& state, Picker& picker) {
  const double wall = Seconds(CLOCK_MONOTONIC);
  const double cpu = Seconds(CLOCK_THREAD_CPUTIME_ID);
  Measure(state, picker);
  state.counters["running"] = benchmark::Counter(
      (Seconds(CLOCK_THREAD_CPUTIME_ID) - cpu) / (Seconds(CLOCK_MONOTONIC) - wall),
      benchmark::Counter::kAvgThreads);
}

// Puts a picker behind a call that is not inlined.
template <typename Picker>
struct Called {
  [[gnu::noinline]] auto Pick() { return picker.Pick(); }
  Picker picker;
};

}  // namespace nearpick::bench

#endif  // NEARPICK_BENCHMARKS_HARNESS_H_
