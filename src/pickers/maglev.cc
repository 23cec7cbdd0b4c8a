// maglev: a look-up table of a fixed size (Eisenbud et al., 2016).

#include <algorithm>
#include <bit>
#include <string>

#include "absl/strings/str_cat.h"
#include "base/check.h"
#include "pickers/picker_spec.h"
#include "tables/members.h"

namespace nearpick::internal {
namespace {

constexpr std::uint32_t kLargestMaglev = 5000011;

bool IsPrime(std::uint32_t number) {
  for (std::uint32_t divisor = 2; divisor * divisor <= number; ++divisor) {
    if (number % divisor == 0) return false;
  }
  return true;
}

class MaglevHashing final : public KeyHashing {
 public:
  explicit MaglevHashing(std::uint32_t size) : size_(size) {}

  KeyTable Build(std::span<const HashMember> members, std::span<const std::uint32_t> /*order*/,
                 const KeyTable* /*similar*/) const override {
    return KeyTable(MaglevTable(members, size_));
  }
  std::uint64_t Entries(std::size_t /*members*/,
                        absl::FunctionRef<double()> /*least_share*/) const override {
    return size_;
  }
  TableWarning CureFor(std::span<const HashMember> members) const override {
    const std::uint32_t size = MaglevSizeFor(members);
    if (size <= size_) return {Cure::kOtherEndpoints, std::string(kCureOfWeights)};
    return {Cure::kLargerTable, absl::StrCat("set maglev's tableSize to ", size), size};
  }
  std::uint64_t Digest() const override { return XxHash64(Maglev::kName, size_); }

 private:
  std::uint32_t size_;
};

}  // namespace

// An endpoint gets its slots to within about one, so 20 are enough and 100 leave room to grow.
std::uint32_t MaglevSizeFor(std::span<const HashMember> members) {
  const double least = LeastPart(members);
  if (least * kLargestMaglev < 20) return 0;
  const auto ample = static_cast<std::uint32_t>(100 / least);
  std::uint32_t size = std::clamp(std::bit_ceil(ample), Maglev().table_size, kLargestMaglev);
  while (!IsPrime(size)) ++size;
  return size;
}

PickerSpecOr Compile(const Maglev& picker, std::vector<std::string>& /*warnings*/) {
  const std::uint32_t size = picker.table_size;
  NEARPICK_RETURN_IF_ERROR(CheckCount("tableSize", size, 2, kLargestMaglev));
  if (!IsPrime(size)) {
    return Invalid("tableSize", absl::StrCat("is ", size, "; give a prime, such as 65537"));
  }
  NEARPICK_RETURN_IF_ERROR(CheckNotNegative("maxOverload", picker.max_overload.value_or(0)));
  return PickerSpec{.draw = PickerSpec::Draw::kByKey,
                    .hashing = std::make_shared<MaglevHashing>(size),
                    .load_bound = 1 + picker.max_overload.value_or(-1)};
}

}  // namespace nearpick::internal
