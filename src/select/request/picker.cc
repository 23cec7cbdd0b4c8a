#include "nearpick/picker.h"

#include <algorithm>
#include <array>
#include <limits>
#include <type_traits>
#include <utility>

#include "base/random.h"
#include "plan/plan_data.h"
#include "select/request/endpoint_search.h"
#include "select/request/kernel.h"

namespace nearpick {
namespace {

using internal::PickerSpec;
using internal::Snapshot;

// Under a hashing picker, a request with no key has a random one.
bool PicksAtRandom(const Snapshot& snapshot) {
  return snapshot.picker.draw == PickerSpec::Draw::kRandom ||
         snapshot.picker.draw == PickerSpec::Draw::kByKey;
}

// Periodic work could keep in step with a table that has laps. So after a whole number of laps,
// which is exact, the rotation slips to another place. The golden step needs no such help.
bool Slips(const Snapshot& snapshot) {
  return snapshot.picker.draw == PickerSpec::Draw::kRotation && snapshot.table.has_laps();
}

std::int32_t TurnsToSlip(const Snapshot& snapshot) {
  constexpr std::uint64_t kFewest = 128;  // A slip costs about as much as ten turns.
  if (!Slips(snapshot)) return std::numeric_limits<std::int32_t>::max();
  const std::uint64_t lap = snapshot.table.size();
  return static_cast<std::int32_t>((kFewest + lap - 1) / lap * lap);
}

}  // namespace

std::string_view MissName(Miss miss) {
  switch (miss) {
    case Miss::kNoEndpoints:
      return "no-endpoints";
    case Miss::kNoneUsable:
      return "none-usable";
    case Miss::kAllAvoided:
      return "all-avoided";
    case Miss::kAllFull:
      return "all-full";
    case Miss::kDropped:
      break;
  }
  return "dropped";
}

Picker::Picker(std::shared_ptr<internal::SnapshotSlot> channel, std::uint64_t seed)
    : latest_(&channel->version()),
      random_(seed),
      channel_(std::move(channel)),
      ordinal_(channel_->NextPickerOrdinal()) {
  cursor_ = internal::NextRandom(random_);
  spare_random_ = internal::NextRandom(random_);
  slip_to_ = internal::Mix(cursor_);
  drop_cursor_ = internal::Mix(spare_random_);
}

void Picker::Refresh() {
  snapshot_ = channel_->Read(&version_);
  const Snapshot& snapshot = *snapshot_;
  const internal::RotationTable& table = snapshot.table;
  // A change that leaves the lap as long leaves it under way.
  const std::int32_t turns = TurnsToSlip(snapshot);
  if (table.step() != step_ || turns_to_slip_ > turns) turns_to_slip_ = turns;
  cells_ = table.cells();
  cell_count_ = table.size();
  cursor_ += table.step() - step_;  // The next turn is one new step on from the last.
  step_ = table.step();
  prepared_for_ = 0;
  without_key_ = internal::Kernel::For(snapshot, /*has_key=*/false);
  with_key_ = internal::Kernel::For(snapshot, /*has_key=*/true);
  const bool is_sharded = snapshot.parts.ledger->requests.is_sharded;
  // Three apart, since processors fetch neighbouring lines together.
  const std::uint32_t shard = ordinal_ * 3 % internal::LiveEndpoint::kShards;
  shard_offset_ = is_sharded ? shard * sizeof(internal::RequestCounter) : 0;
  origin_.view = snapshot.parts.view;
}

void Picker::Slip() {
  turns_to_slip_ = TurnsToSlip(*snapshot_);
  if (Slips(*snapshot_)) cursor_ = slip_to_ += internal::kGoldenStep;
}

// Apart from the rotation, and by golden steps, which keep the count close to exact. Those nearly
// repeat after a Fibonacci number of turns, which would shed one of 144 callers a hundred times
// running, so each block of steps is taken in an order of its own.
bool Picker::Sheds() {
  const Snapshot& snapshot = *snapshot_;
  if (!snapshot.sheds) return false;
  constexpr std::uint64_t kBlock = 32;
  const std::uint64_t turn = ++drop_cursor_;
  const std::uint64_t place =
      (turn ^ internal::Mix(turn / kBlock) % kBlock) * internal::kGoldenStep;
  if (place >= snapshot.drop_below && snapshot.choices.size() > 0) return false;
  miss_ = snapshot.miss;
  return true;
}

std::uint32_t Picker::NextChoice() {
  const internal::RotationTable& table = snapshot_->table;
  if (PicksAtRandom(*snapshot_)) return table.At(internal::NextRandom(random_));
  if (turns_to_slip_ <= 0) Slip();
  --turns_to_slip_;
  return table.ChoiceOf(Advance());
}

const void* Picker::PickUnprepared(bool wants_user_data) {
  const Snapshot& snapshot = Current();
  if (Sheds()) return nullptr;
  const std::uint32_t choice = NextChoice();
  const Endpoint* const* const endpoints = snapshot.choices.endpoints.data();
  const void* picked = endpoints[choice];
  results_ = endpoints;
  if (wants_user_data) {
    void* const* const user_data = snapshot.UserData();
    if (user_data == nullptr) return endpoints[choice]->user_data.get();
    picked = user_data[choice];
    results_ = user_data;
  }
  if (snapshot.sheds || PicksAtRandom(snapshot)) return picked;
  prepared_for_ = wants_user_data ? Stamp<void*>(version_) : version_;
  return PrepareAfter(picked, cursor_);
}

const void* Picker::PrepareFlaggedAfter(const void* picked, std::uint64_t sum) {
  prepared_ = internal::RotationTable::Resolve(cells_ + cell_count_, sum);
  __builtin_prefetch(static_cast<void* const*>(results_) + prepared_);
  return picked;
}

const Endpoint* Picker::PickByHash(std::uint64_t hash) {
  if (latest_->load(std::memory_order_acquire) == version_) [[likely]] {
    const Snapshot& snapshot = *snapshot_;
    if (const auto* ring = snapshot.by_ring) return snapshot.choices.endpoints[ring->At(hash)];
    if (const auto* maglev = snapshot.by_maglev)
      return snapshot.choices.endpoints[maglev->At(hash)];
  }
  return SearchByHash(hash);
}

// Out of line, so that PickByHash() needs no stack frame.
[[gnu::noinline]] const Endpoint* Picker::SearchByHash(std::uint64_t hash) {
  return Search({.key = RequestKey::Hashed(hash)}, /*acquires=*/false).endpoint;
}

internal::Grant Picker::Search(const PickOptions& options, bool acquires) {
  Current();
  return internal::EndpointSearch::Run(*this, options, acquires);
}

template <typename Result>
void Picker::FillTurns(const Result* results, std::span<Result> out) {
  prepared_for_ = 0;
  while (!out.empty()) {
    if (turns_to_slip_ <= 0) Slip();
    const std::size_t turns = std::min<std::size_t>(out.size(), turns_to_slip_);
    snapshot_->table.Fill(cursor_, results, out.first(turns));
    cursor_ += turns * step_;
    turns_to_slip_ -= static_cast<std::int32_t>(turns);
    out = out.subspan(turns);
  }
}

// `hashes` may be null.
template <typename Result>
std::size_t Picker::FillBatch(const std::uint64_t* hashes, std::span<Result> out) {
  const Snapshot& snapshot = Current();
  const Result* results = nullptr;
  if constexpr (std::is_same_v<Result, void*>) {
    results = snapshot.UserData();
  } else {
    results = snapshot.choices.endpoints.data();
  }
  if (!snapshot.picker.hashes() && snapshot.parts.affinity == nullptr) hashes = nullptr;
  const bool is_plain = results != nullptr && !snapshot.sheds;
  if (is_plain && hashes == nullptr && !PicksAtRandom(snapshot)) {
    FillTurns(results, out);
  } else if (is_plain && hashes == nullptr) {
    for (Result& each : out) each = results[snapshot.table.At(internal::NextRandom(random_))];
  } else if (is_plain && snapshot.by_maglev != nullptr) {
    snapshot.by_maglev->Fill(hashes, results, out);
  } else if (is_plain && snapshot.by_ring != nullptr) {
    for (Result& each : out) each = results[snapshot.by_ring->At(*hashes++)];
  } else {
    std::size_t found = 0;
    for (Result& each : out) {
      const RequestKey key = hashes != nullptr ? RequestKey::Hashed(*hashes++) : RequestKey();
      const Endpoint* picked =
          key ? internal::EndpointSearch::Run(*this, {.key = key}, /*acquires=*/false).endpoint
          : Sheds() ? nullptr
                    : snapshot.choices.endpoints[NextChoice()];
      found += picked != nullptr ? 1 : 0;
      if constexpr (std::is_same_v<Result, void*>) {
        each = picked != nullptr ? picked->user_data.get() : nullptr;
      } else {
        each = picked;
      }
    }
    return found;
  }
  return out.size();
}

std::size_t Picker::PickBatch(std::span<const Endpoint*> out) { return FillBatch(nullptr, out); }

std::size_t Picker::PickBatch(std::span<void*> user_data) { return FillBatch(nullptr, user_data); }

std::size_t Picker::PickBatch(std::span<const std::uint64_t> hashes,
                              std::span<const Endpoint*> out) {
  return FillBatch(hashes.data(), out.first(std::min(hashes.size(), out.size())));
}

std::size_t Picker::PickBatch(std::span<const std::uint64_t> hashes, std::span<void*> user_data) {
  return FillBatch(hashes.data(), user_data.first(std::min(hashes.size(), user_data.size())));
}

PickCounts Picker::Count(std::uint64_t picks) {
  const Snapshot& snapshot = Current();
  PickCounts result{snapshot.plan, std::vector<std::uint64_t>(snapshot.endpoint_set().size())};
  if (snapshot.sheds || PicksAtRandom(snapshot)) {
    for (; picks > 0; --picks) {
      ++(Sheds() ? result.missed : result.counts[snapshot.choices.rows[NextChoice()]]);
    }
  }
  std::array<internal::Row, 256> rows;  // Filled only as far as it is read.
  while (picks > 0) {
    const std::span batch(rows.data(), std::min<std::uint64_t>(picks, rows.size()));
    FillTurns(snapshot.choices.rows.data(), batch);
    for (const internal::Row row : batch) ++result.counts[row];
    picks -= batch.size();
  }
  miss_ = snapshot.miss;
  return result;
}

void Picker::Release() {
  version_ = 0;
  prepared_for_ = 0;
  snapshot_.reset();
}

}  // namespace nearpick
