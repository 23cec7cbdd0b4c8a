// ringHash: consistent hashing (Karger et al., 1997), with our sizing or with that of Envoy.

#include <algorithm>
#include <bit>
#include <cmath>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/check.h"
#include "pickers/picker_spec.h"
#include "tables/members.h"

namespace nearpick::internal {
namespace {

constexpr std::uint32_t kLargestRing = 8388608;
constexpr std::uint32_t kSkippersPoints = 100;

// A Ring calls a point KEY_NUMBER, and Skipper KEY-NUMBER.
std::uint64_t SkipperPoint(std::string_view name) {
  std::string own(name);
  own[own.rfind('_')] = '-';
  return XxHash64(own);
}

// The points for each of so many members with which hardly one ring in 1,000 has a share outside
// the tolerance. A share is a sum of exponential arcs, and this is Chernoff's bound for that.
double PointsToKeepShares(std::size_t members) {
  constexpr double kStep = 500;  // So that the advice does not change with each endpoint.
  const double points = std::log(1000.0 * static_cast<double>(members)) /
                        (kShareTolerance - std::log1p(kShareTolerance));
  return std::ceil(points / kStep) * kStep;
}

class RingHashing final : public KeyHashing {
 public:
  explicit RingHashing(RingHash options) : options_(std::move(options)) {}

  KeyTable Build(std::span<const HashMember> members, std::span<const std::uint32_t> order,
                 const KeyTable* similar) const override {
    const Ring::Function xxhash = [](std::string_view text) { return XxHash64(text); };
    const Ring::Function hash = options_.sizing == RingHash::kSkipper     ? SkipperPoint
                                : options_.function == RingHash::kMurmur2 ? Murmur2
                                                                          : xxhash;
    return KeyTable(
        is_stable() ? Ring::Stable(members, PointsEach(members.size()), hash,
                                   similar != nullptr ? similar->ring() : nullptr)
                    : Ring::Rescaled(members, options_.min_size, options_.max_size, hash, order));
  }
  std::uint64_t Entries(std::size_t members,
                        absl::FunctionRef<double()> least_share) const override {
    if (is_stable()) return members * PointsEach(members);
    return static_cast<std::uint64_t>(
        Ring::RescaledSize(least_share(), options_.min_size, options_.max_size));
  }
  TableWarning CureFor(std::span<const HashMember> members) const override {
    if (options_.sizing == RingHash::kSkipper && options_.points == kSkippersPoints) {
      if (options_.max_overload) return {};
      return {
          Cure::kLargerTable,
          "Skipper's has a fixed size, so bound the load with consistentHashBalanceFactor, which "
          "is maxOverload"};
    }
    // A light member's share of a stable ring also varies with the gaps between the heavy ones'
    // points.
    double points =
        PointsToKeepShares(members.size()) * (is_stable() && !HasEqualWeights(members) ? 2 : 1);
    const double per_point =
        is_stable() ? static_cast<double>(members.size()) : 1 / LeastPart(members);
    // The rare ring that strays even with that many.
    const double has = is_stable() ? PointsEach(members.size()) : options_.min_size / per_point;
    while (points <= has) points *= 2;
    const double entries = points * per_point;
    if (entries > kLargestRing) {
      const std::uint32_t slots = MaglevSizeFor(members);
      if (slots == 0) return {Cure::kOtherEndpoints, std::string(kCureOfWeights)};
      return {Cure::kOtherPicker,
              absl::StrCat("no ring is large enough, so use maglev with a tableSize of ", slots),
              slots};
    }
    const std::uint32_t size = std::bit_ceil(static_cast<std::uint32_t>(entries));
    const auto each = static_cast<std::uint32_t>(points);
    std::string advice = is_stable()
                             ? absl::StrCat("set ringHash's points to ", each)
                             : absl::StrCat("set the minimum ring size, minSize, to ", size);
    const bool is_past_limit = size > options_.max_size;
    if (is_past_limit) absl::StrAppend(&advice, " and maxSize to ", kLargestRing);
    return {is_past_limit ? Cure::kLargerTableAndLimit : Cure::kLargerTable, std::move(advice),
            is_stable() ? each : size};
  }
  std::uint64_t Digest() const override {
    std::uint64_t digest = 0;
    for (const std::uint32_t value :
         {options_.points, options_.min_size, options_.max_size, std::uint32_t{options_.sizing},
          std::uint32_t{options_.function}}) {
      digest = XxHash64(RingHash::kName, digest + value);
    }
    return digest;
  }
  std::string_view order_by() const override {
    return is_stable() ? std::string_view() : options_.order_by;
  }

 private:
  bool is_stable() const { return options_.sizing != RingHash::kEnvoy; }
  std::uint32_t PointsEach(std::size_t members) const {
    std::uint32_t points = options_.points;
    while (points > 1 && points * members > options_.max_size) points /= 2;
    return points;
  }

  RingHash options_;
};

}  // namespace

PickerSpecOr Compile(const RingHash& picker, std::vector<std::string>& warnings) {
  if (picker.sizing > RingHash::kSkipper)
    return Invalid("sizing", "is not stable, envoy or skipper");
  if (picker.function > RingHash::kMurmur2) return Invalid("function", "is not xxHash or murmur2");
  NEARPICK_RETURN_IF_ERROR(CheckCount("maxSize", picker.max_size, 1, kLargestRing));
  if (picker.sizing == RingHash::kEnvoy) {
    NEARPICK_RETURN_IF_ERROR(CheckCount("minSize", picker.min_size, 1, picker.max_size));
    if (picker.points != RingHash().points) {
      warnings.emplace_back("ringHash: points has no effect with Envoy's sizing; set minSize");
    }
  } else {
    NEARPICK_RETURN_IF_ERROR(CheckCount("points", picker.points, 1, kLargestRing));
    if (picker.sizing == RingHash::kSkipper && picker.function != RingHash::kXxHash) {
      warnings.emplace_back("ringHash: function has no effect with Skipper's sizing");
    }
    if (!picker.order_by.empty()) {
      warnings.emplace_back("ringHash: orderBy has no effect with stable sizing");
    }
    if (picker.min_size != RingHash().min_size) {
      warnings.emplace_back("ringHash: minSize has no effect with stable sizing; set points");
    }
  }
  NEARPICK_RETURN_IF_ERROR(CheckNotNegative("maxOverload", picker.max_overload.value_or(0)));
  return PickerSpec{.draw = PickerSpec::Draw::kByKey,
                    .hashing = std::make_shared<RingHashing>(picker),
                    .load_bound = 1 + picker.max_overload.value_or(-1)};
}

}  // namespace nearpick::internal
