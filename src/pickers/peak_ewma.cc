#include "pickers/peak_ewma.h"

#include "base/check.h"

namespace nearpick::internal {

PickerSpecOr Compile(const PeakEwma& picker, std::vector<std::string>& /*warnings*/) {
  NEARPICK_RETURN_IF_ERROR(CheckPeriod("decay", picker.decay));
  return PickerSpec{.choices = 2, .is_better = IsCheaper, .latency_decay = picker.decay};
}

}  // namespace nearpick::internal
