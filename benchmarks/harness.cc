#include "harness.h"

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "absl/strings/numbers.h"

// The bodies differ so that the compiler cannot merge the two.
extern "C" [[gnu::noinline]] void nearpick_count_begin() { benchmark::DoNotOptimize(0); }
extern "C" [[gnu::noinline]] void nearpick_count_end() { asm volatile("nop"); }

namespace nearpick::bench {

benchmark::internal::Benchmark* Register(const std::string& name, const Body& body) {
  benchmark::internal::Benchmark* registered = benchmark::RegisterBenchmark(name.c_str(), body);
  if (const char* text = std::getenv("NEARPICK_BENCH_ITERATIONS")) {
    std::int64_t iterations = 0;
    if (!absl::SimpleAtoi(text, &iterations) || iterations <= 0) {
      Check(absl::InvalidArgumentError("NEARPICK_BENCH_ITERATIONS must be a number above 0"));
    }
    registered->Iterations(iterations);
  }
  return registered;
}

void RegisterSlow(const std::string& name, const Body& body) {
  benchmark::internal::Benchmark* registered = Register(name, body);
  if (std::getenv("NEARPICK_BENCH_ITERATIONS") != nullptr) registered->Iterations(1);
}

double Seconds(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) / 1e9;
}

void Check(const absl::Status& status) {
  if (status.ok()) return;
  std::fprintf(stderr, "%s\n", status.ToString().c_str());
  std::_Exit(EXIT_FAILURE);
}

}  // namespace nearpick::bench

int main(int argc, char** argv) {
  // libstdc++ makes reference counts atomic only once a second thread has existed. Start one, as
  // any proxy has, so that no figure depends on which benchmarks ran before it.
  std::thread([] {}).join();

  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return EXIT_FAILURE;
  return benchmark::RunSpecifiedBenchmarks() > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
