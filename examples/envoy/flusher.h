// Sends the counts that a worker still holds when its traffic stops.

#ifndef NEARPICK_EXAMPLES_ENVOY_FLUSHER_H_
#define NEARPICK_EXAMPLES_ENVOY_FLUSHER_H_

#include <mutex>
#include <vector>

namespace balancer {

class Tally;

// Envoy gives a balancer no timer, so this is a thread. It runs only while it has a Tally, and
// calls Envoy only to add to a statistic. Thread-safe.
class Flusher {
 public:
  static Flusher& Get();

  // False if no thread could be started.
  bool Add(Tally* tally);
  // Once this returns, the thread no longer touches it.
  void Remove(Tally* tally);

 private:
  void Run();

  std::mutex mutex_;  // Comes before a Tally's.
  std::vector<Tally*> tallies_;
  bool is_running_ = false;
};

}  // namespace balancer

#endif  // NEARPICK_EXAMPLES_ENVOY_FLUSHER_H_
