#include "plan/engine/hash_tables.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>
#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "base/random.h"
#include "plan/engine/base_weight.h"
#include "tables/members.h"

namespace nearpick::internal {
namespace {

std::vector<HashMember> SitesOf(const Planner& planner, const PoolNode& leaf,
                                const std::vector<Part>& parts) {
  const auto weight = [&](Row row) { return BaseWeight(planner, row, leaf.weights); };
  double total = 0;
  for (const Part& part : parts) total += weight(part.row);
  std::vector<HashMember> sites;
  sites.reserve(parts.size());
  for (const Part& part : parts) {
    const Endpoint& endpoint = planner.endpoint_set()[part.row];
    const bool is_share = leaf.weights != nullptr && leaf.weights->are_shares;
    const double share = weight(part.row) / (is_share ? 1 : total);
    const double whole = leaf.weights != nullptr ? std::round(share * 0x1p31) : endpoint.weight;
    sites.push_back({endpoint.hash_key.empty() ? endpoint.address : endpoint.hash_key, share,
                     static_cast<std::uint32_t>(std::max(whole, 1.0))});
  }
  return sites;
}

// The sites, by their numbers, in the order that the picker asks for. Empty if it asks for none.
std::vector<std::uint32_t> OrderOf(const Planner& planner, const std::vector<Part>& parts) {
  const std::string order_by(planner.compiled().picker.hashing->order_by());
  if (order_by.empty()) return {};
  std::vector<std::int64_t> ranks;
  ranks.reserve(parts.size());
  for (const Part& part : parts) {
    const Labels& labels = planner.endpoint_set()[part.row].labels;
    const auto label = labels.find(order_by);
    std::int64_t rank = 0;
    const bool is_ranked = label != labels.end() && absl::SimpleAtoi(label->second, &rank);
    ranks.push_back(is_ranked ? rank : std::numeric_limits<std::int64_t>::max());
  }
  std::vector<std::uint32_t> order(parts.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](std::uint32_t a, std::uint32_t b) { return ranks[a] < ranks[b]; });
  return order;
}

std::uint64_t Digest(const KeyHashing& hashing, const std::vector<HashMember>& sites,
                     const std::vector<std::uint32_t>& order) {
  std::uint64_t digest = hashing.Digest();
  const auto add = [&](std::uint64_t value) { digest = Mix(digest + kGoldenStep) ^ value; };
  for (const HashMember& site : sites) {
    add(XxHash64(site.key));
    add(std::bit_cast<std::uint64_t>(site.share));
    add(site.weight);
  }
  for (const std::uint32_t site : order) add(site);
  return digest;
}

bool HasEqualKeys(const std::vector<HashMember>& sites) {
  HashSet<std::string_view> keys;
  return !std::ranges::all_of(sites,
                              [&](const HashMember& it) { return keys.insert(it.key).second; });
}

// The text has no figure that changes with each endpoint, since hosts log a warning when it is new.
TableWarning WarningOf(const KeyHashing& hashing, const KeyTable& table,
                       const std::vector<HashMember>& sites) {
  const double total = TotalShare(sites);
  bool strays = false;
  bool starves = false;
  for (std::size_t i = 0; i < sites.size(); ++i) {
    starves |= table.share(i) == 0;
    strays |= std::abs(table.share(i) * total - sites[i].share) > kShareTolerance * sites[i].share;
  }
  if (!strays) return {};
  if (starves && table.ring() != nullptr && HasEqualKeys(sites)) {
    return {TableWarning::Cure::kOtherEndpoints,
            "some endpoints have no place in the hash table, as their keys are equal; give each an "
            "address or a hashKey of its own"};
  }
  TableWarning warning = hashing.CureFor(sites);
  if (warning.text.empty()) return {};
  warning.text =
      absl::StrCat("the hash table is too small to keep the shares within 10% of the weights",
                   starves ? ", and some endpoints have no place in the hash table at all" : "",
                   "; ", warning.text);
  return warning;
}

LeafTable Build(const KeyHashing& hashing, const std::vector<HashMember>& sites,
                const std::vector<std::uint32_t>& order, const KeyTable* similar) {
  if (sites.size() == 1) return {};
  KeyTable table = hashing.Build(sites, order, similar);
  TableWarning warning = WarningOf(hashing, table, sites);
  return {std::move(table), std::move(warning)};
}

}  // namespace

const LeafTable& TableFor(const Planner& planner, const PoolNode& leaf,
                          const std::vector<Part>& parts, const KeyTables& previous,
                          KeyTables& tables) {
  const KeyHashing& hashing = *planner.compiled().picker.hashing;
  const std::vector<HashMember> sites = SitesOf(planner, leaf, parts);
  const std::vector<std::uint32_t> order = OrderOf(planner, parts);
  const std::uint64_t digest = Digest(hashing, sites, order);
  if (const auto known = tables.find(digest); known != tables.end()) return *known->second;
  // A table is also filed under three of its members, by which its next version finds it.
  const auto mark = [&](std::size_t site) { return XxHash64(sites[site].key, hashing.Digest()); };
  const std::array marks = {mark(0), mark(sites.size() / 2), mark(sites.size() - 1)};
  const auto before = [&](std::uint64_t key) {
    const auto found = previous.find(key);
    return found != previous.end() ? found->second : nullptr;
  };
  std::shared_ptr<const LeafTable> table = before(digest);
  if (table == nullptr) {
    for (const std::uint64_t each : marks) table = table != nullptr ? table : before(each);
    table = std::make_shared<LeafTable>(
        Build(hashing, sites, order, table != nullptr ? &table->keys : nullptr));
  }
  for (const std::uint64_t each : marks) tables[each] = table;
  return *(tables[digest] = std::move(table));
}

std::vector<Part> HashedPartsOf(const Planner& planner, const PoolNode& leaf, KeyShares& known) {
  const KeyHashing& hashing = *planner.compiled().picker.hashing;
  std::vector<Part> parts = PartsOf(planner, leaf);
  const std::vector<HashMember> sites = SitesOf(planner, leaf, parts);
  const std::vector<std::uint32_t> order = OrderOf(planner, parts);
  std::vector<double>& shares = known.by_digest[Digest(hashing, sites, order)];
  if (shares.empty()) {
    const LeafTable table = Build(hashing, sites, order, nullptr);
    known.warning.Update(table.warning);
    shares.resize(parts.size());
    for (std::size_t i = 0; i < parts.size(); ++i) shares[i] = table.keys.share(i);
  }
  for (std::size_t i = 0; i < parts.size(); ++i) parts[i].share = shares[i];
  return parts;
}

}  // namespace nearpick::internal
