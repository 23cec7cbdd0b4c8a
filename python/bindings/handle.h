// What stands behind a nearpick.View or nearpick.Selector. Every member needs the GIL.

#ifndef NEARPICK_PYTHON_BINDINGS_HANDLE_H_
#define NEARPICK_PYTHON_BINDINGS_HANDLE_H_

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "bridge.h"

namespace nearpick::python {

void RefuseInFilter();

// Runs a function that takes a writer lock and returns a Status.
template <typename Function>
void Change(const Function& function) {
  RefuseInFilter();
  Call call;
  call.Check(call.Run(function));
}

// A View, the Selector that it follows, and the Picker that Python's threads share under the GIL.
class Handle : public std::enable_shared_from_this<Handle> {
 public:
  explicit Handle(Selector selector);

  const std::shared_ptr<Selector>& selector() const { return selector_; }

  // A forked child makes new Pickers, or all of a server's workers would walk the list in step.
  static void NoteFork() { ++forks_; }

  // No Python code may run between this and the last use of what the Picker returns, since it
  // could let another thread in.
  Picker& ReadyPicker() {
    TickIfDue();
    if (picker_ == nullptr || picker_forks_ != forks_) [[unlikely]] {
      RenewPicker();
    }
    return *picker_;
  }

  // For a call during which Python code runs, or the GIL is let go. The Picker leaves with this
  // thread; any other that picks meanwhile makes a temporary one.
  template <typename Function>
  auto WithOwnPicker(const Function& function) {
    ReadyPicker();
    std::unique_ptr<Picker> picker = std::move(picker_);
    const absl::Cleanup hands_back = [&] { picker_.swap(picker); };
    return function(*picker);
  }

  void TickIfDue() {
    if (selector_->TimeUntilTick() <= absl::ZeroDuration() && !InFilter()) [[unlikely]] {
      Tick();
    }
  }

  [[noreturn]] void RaiseMiss(Miss miss) const;

  std::pair<Plan, std::vector<std::uint64_t>> Count(std::uint64_t picks);
  // Goes round the keys. Returns the group, under `by`, and the count of each endpoint picked.
  std::pair<py::tuple, std::vector<std::uint64_t>> CountKeys(std::uint64_t picks,
                                                             const py::list& keys,
                                                             const std::string& by);
  Plan Explain();
  py::list Counters();
  static py::str Prometheus(const std::vector<std::pair<Handle*, Labels>>& handles);

  void Update(const py::list& objects, const py::object& references);
  void Apply(std::vector<std::string> remove, const py::list& upsert, const py::dict& health,
             const py::object& references);
  void SetHealth(const std::string& identity, const py::str& name);
  void ReportLoad(const std::string& identity, const py::object& load);
  void SetPolicy(const Policy& policy);
  void SetClient(const py::object& object);
  void SetDemand(const py::list& pairs);
  void SetListener(const py::object& listener, double min_interval);
  void SetPlanListener(const py::object& listener);
  Handle NewView(const Policy& policy, const py::object& object) const;
  Handle NewSubset(const Labels& labels) const;

 private:
  Handle(const Handle& parent, View view);

  template <typename Function>
  auto WithPickerUnlocked(const Function& function);
  void RenewPicker();
  void Unpin();
  void Tick();

  static inline unsigned forks_ = 0;

  std::shared_ptr<Selector> selector_;
  std::shared_ptr<View> view_;
  // The Handles on this Selector that have picked. Python gives its host no way to release a
  // Picker.
  std::shared_ptr<std::vector<std::weak_ptr<Handle>>> picking_;
  bool has_picked_ = false;
  std::unique_ptr<Picker> picker_;
  unsigned picker_forks_ = 0;
};

}  // namespace nearpick::python

#endif  // NEARPICK_PYTHON_BINDINGS_HANDLE_H_
