// All that planning and requests know of a picker.

#ifndef NEARPICK_SRC_PICKERS_PICKER_SPEC_H_
#define NEARPICK_SRC_PICKERS_PICKER_SPEC_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "nearpick/pickers.h"
#include "tables/key_table.h"

namespace nearpick::internal {

// One endpoint, as a comparison sees it.
struct Candidate {
  double share;  // Of its pool's traffic.
  double in_flight;
  // The next two are set only if Leases are timed, and are in nanoseconds.
  double latency;   // The least that a request should expect now: a recent peak, or a wait.
  double measured;  // The estimate as its last success left it. Infinite before the first.
};

// Whether a request is better off with `challenger`, latency aside. It must be no more loaded for
// its weight with the request than `holder` is without, so that ties follow the draw.
inline bool IsLighter(const Candidate& challenger, const Candidate& holder) {
  return (challenger.in_flight + 1) * holder.share <=
         holder.in_flight * challenger.share * (1 + 1e-9);
}

// A hash table must keep each member's share within this part of what its weight asks for.
inline constexpr double kShareTolerance = 0.1;

// That a table does not, and what to change.
struct TableWarning {
  // From the mildest to the most drastic.
  enum class Cure : std::uint8_t {
    kNone,
    kLargerTable,
    kLargerTableAndLimit,
    kOtherPicker,
    kOtherEndpoints,
  };

  // Keeps the one whose cure serves for both tables.
  void Update(const TableWarning& other) {
    if (std::tie(other.cure, other.size) > std::tie(cure, size)) *this = other;
  }

  Cure cure = Cure::kNone;
  std::string text = {};
  std::uint32_t size = 0;  // What the cure sets, if it sets a size.
};

// How a hashing picker maps keys to the members of a pool. Immutable.
class KeyHashing {
 public:
  virtual ~KeyHashing() = default;

  // Over two members or more. `order` is by order_by(), or empty. `similar` may be null; if not, it
  // was built with the same Digest(), and only saves work.
  virtual KeyTable Build(std::span<const HashMember> members, std::span<const std::uint32_t> order,
                         const KeyTable* similar) const = 0;
  // The size of that table. `least_share` gives the lightest member's, in O(members).
  virtual std::uint64_t Entries(std::size_t members,
                                absl::FunctionRef<double()> least_share) const = 0;
  // For a table over these that is not within kShareTolerance. Its text is only the cure, and is
  // empty if no warning is needed.
  virtual TableWarning CureFor(std::span<const HashMember> members) const = 0;
  // Of the options that decide a table.
  virtual std::uint64_t Digest() const = 0;
  // The label whose values order the members, if the table depends on one.
  virtual std::string_view order_by() const { return {}; }

 protected:
  using Cure = TableWarning::Cure;
};

struct PickerSpec {
  // How the first candidate is found.
  enum class Draw : std::uint8_t {
    kStrictRotation,
    kRotation,  // It slips now and then, so that periodic work cannot stay in step with it.
    kRandom,
    kByKey,  // At random, for a request with no key.
  };
  static constexpr std::uint32_t kMostChoices = 64;
  static constexpr std::uint32_t kWholePool = ~std::uint32_t{0};

  bool hashes() const { return hashing != nullptr; }  // It then ignores slow start.
  bool compares() const { return choices > 1; }
  bool ignores_weights() const { return !weights_ignored.empty(); }

  Draw draw = Draw::kRotation;
  // Acquire() takes the best of this many distinct candidates. The others are drawn at random.
  std::uint32_t choices = 1;
  bool (*is_better)(const Candidate& challenger, const Candidate& holder) = nullptr;
  absl::Duration latency_decay = absl::ZeroDuration();  // Above 0 if Leases are timed.
  std::string_view weights_ignored = {};  // If they are, the warning for endpoints that have some.
  std::shared_ptr<const KeyHashing> hashing = {};
  double load_bound = 0;  // 1 + maxOverload under bounded-load hashing, else 0.
};

using PickerSpecOr = absl::StatusOr<PickerSpec>;

// Each is in its picker's file, and checks the options. An error starts with the field's name.
PickerSpecOr Compile(const Weighted& picker, std::vector<std::string>& warnings);
PickerSpecOr Compile(const RoundRobin& picker, std::vector<std::string>& warnings);
PickerSpecOr Compile(const Random& picker, std::vector<std::string>& warnings);
PickerSpecOr Compile(const LeastRequest& picker, std::vector<std::string>& warnings);
PickerSpecOr Compile(const PeakEwma& picker, std::vector<std::string>& warnings);
PickerSpecOr Compile(const Maglev& picker, std::vector<std::string>& warnings);
PickerSpecOr Compile(const RingHash& picker, std::vector<std::string>& warnings);

// A size of Maglev's table that keeps their shares, or 0 if none does.
std::uint32_t MaglevSizeFor(std::span<const HashMember> members);
inline constexpr std::string_view kCureOfWeights =
    "none is large enough for the lightest endpoint, so make the weights more alike or the pool "
    "smaller";

// An error starts with the picker's name.
PickerSpecOr CompilePicker(const AnyPicker& picker, std::vector<std::string>& warnings);

// Whether it maps keys to endpoints. False if its options are not valid.
bool IsHashing(const AnyPicker& picker);

}  // namespace nearpick::internal

#endif  // NEARPICK_SRC_PICKERS_PICKER_SPEC_H_
