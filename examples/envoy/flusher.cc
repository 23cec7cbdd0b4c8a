#include "flusher.h"

#include <pthread.h>

#include <chrono>
#include <thread>

#include "tally.h"

namespace balancer {
namespace {

constexpr std::chrono::milliseconds kInterval{250};

}  // namespace

Flusher& Flusher::Get() {
  // Never destroyed, as the module is never unloaded: nothing waits for the thread to end.
  static auto* const flusher = new Flusher;
  return *flusher;
}

bool Flusher::Add(Tally* tally) {
  const std::lock_guard lock(mutex_);
  if (!is_running_) {
    const auto run = [](void* self) -> void* {
      static_cast<Flusher*>(self)->Run();
      return nullptr;
    };
    pthread_t thread;  // A std::thread would throw.
    if (pthread_create(&thread, nullptr, run, this) != 0) return false;
    pthread_detach(thread);
    is_running_ = true;
  }
  tallies_.push_back(tally);
  return true;
}

void Flusher::Remove(Tally* tally) {
  const std::lock_guard lock(mutex_);
  std::erase(tallies_, tally);
}

void Flusher::Run() {
  pthread_setname_np(pthread_self(), "nearpick");
  for (;;) {
    std::this_thread::sleep_for(kInterval);
    const std::lock_guard lock(mutex_);
    is_running_ = !tallies_.empty();
    if (!is_running_) return;
    for (Tally* each : tallies_) each->Flush();
  }
}

}  // namespace balancer
