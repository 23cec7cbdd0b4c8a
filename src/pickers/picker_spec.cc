#include "pickers/picker_spec.h"

#include <variant>

#include "base/errors.h"

namespace nearpick::internal {

PickerSpecOr CompilePicker(const AnyPicker& picker, std::vector<std::string>& warnings) {
  return std::visit(
      [&](const auto& each) -> PickerSpecOr {
        PickerSpecOr spec = Compile(each, warnings);
        return spec.ok() ? spec : Within(each.kName, spec.status());
      },
      picker);
}

bool IsHashing(const AnyPicker& picker) {
  std::vector<std::string> warnings;
  const PickerSpecOr spec = CompilePicker(picker, warnings);
  return spec.ok() && spec->hashes();
}

}  // namespace nearpick::internal
