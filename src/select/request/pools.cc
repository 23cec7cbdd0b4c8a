#include "select/request/pools.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "base/hash_map.h"
#include "select/request/rendezvous.h"

namespace nearpick::internal {

Member LivePool::Find(Row row) const {
  if (row < rows[0] || row > rows[size() - 1]) return kNoMember;
  const Row* found = std::lower_bound(rows, rows + size(), row);
  return *found == row ? static_cast<Member>(found - rows) : kNoMember;
}

struct Pools::Sources {
  const PlanData& plan;
  const PickerSpec& picker;
  const WeightedEndpoints* sole;  // Of the pool with a share, if it is the only one.
  const RotationTable& table;     // Over that.
};

Pools::Pools(const PlanData& plan, const WeightedEndpoints& flat, const RotationTable& table,
             bool has_limits) {
  const PoolNode& root = plan.route().root;
  if (!root.usable()) return;
  const PickerSpec& picker = plan.planner().compiled().picker;
  std::vector<double> shares;
  ForEachActiveLeaf(root, 1, [&](const PoolNode&, double share) {
    if (share > 0) shares.push_back(share);
  });
  // A hash table is over all of a leaf's endpoints, even those that it leaves no share.
  Add({plan, picker, shares.size() == 1 && !picker.hashes() ? &flat : nullptr, table}, root, 1);

  shares.clear();
  for (LivePool& pool : pools_) {
    if (has_limits && pool.size() > LivePool::kSmall) {
      pool.full = std::make_unique<FullMarks>(pool.size());
      marked_.push_back(&pool);
    }
    if (pool.share == 0) continue;
    active_.push_back(&pool);
    shares.push_back(pool.share / forks_[0].served);
  }
  if (active_.size() == 1) only_ = active_[0];
  if (active_.size() > 1) by_share_.emplace(shares);
}

// Flattened, so that the loop's variables stay in registers.
[[gnu::flatten]] void Pools::Fill(const Sources& from, const PoolNode& leaf, LivePool& pool) {
  const WeightedEndpoints* members = from.sole;
  if (pool.share > 0 && members != nullptr) {
    pool.is_even = from.table.is_even();
    pool.table = pool.is_even ? nullptr : &from.table;
  } else {
    const Planner& planner = from.plan.planner();
    Rows scratch;
    const Rows& listed = leaf.set.List(scratch);
    WeightedEndpoints& own = members_.emplace_back();
    own.Resize(listed.size());
    const Endpoint* const* const by_row = planner.endpoint_set().members().data();
    const Endpoint** const endpoints = own.endpoints.data();
    double* const shares = own.shares.data();
    Row* const rows = own.rows.data();
    std::size_t size = 0;
    LeafWeights(planner, leaf.serves, leaf.weights).ForEachPart(listed, [&](Part part) {
      endpoints[size] = by_row[part.row];
      rows[size] = part.row;
      shares[size++] = part.share;
    });
    own.Resize(size);
    members = &own;
    pool.is_even = std::adjacent_find(shares, shares + size, std::not_equal_to()) == shares + size;
    pool.heaviest = pool.is_even ? shares[0] : std::ranges::max(own.shares);
    if (!pool.is_even && pool.share > 0 && from.picker.compares()) {
      pool.table = tables_.emplace_back(std::make_unique<RotationTable>(own.shares)).get();
    }
  }
  pool.endpoints = members->endpoints;
  pool.shares = members->shares.data();
  pool.rows = members->rows.data();
}

std::uint32_t Pools::Add(const Sources& from, const PoolNode& node, double share) {
  const auto index = static_cast<std::uint32_t>(forks_.size());
  forks_.emplace_back();
  if (node.is_leaf()) {
    forks_[index].pool = static_cast<std::uint32_t>(pools_.size());
    LivePool& pool = pools_.emplace_back();
    pool.share = forks_[index].served = share;
    pool.grade = node.panic ? BestHealth::kPanic : node.grade;
    pool.fork = index;
    pool.keys = from.plan.TableOf(node);
    Fill(from, node, pool);
    return index;
  }

  std::vector<std::uint32_t> children;
  HashMap<std::string_view, std::uint64_t> namesakes;
  for (const bool active : {true, false}) {
    for (const PoolNode& child : node.children) {
      const std::uint64_t seed =
          active && from.picker.hashes() ? XxHash64(child.name, namesakes[child.name]++) : 0;
      if (!child.usable() || (active ? child.share == 0 : !child.standby)) continue;
      children.push_back(Add(from, child, share * child.share));
      FallbackNode& added = forks_[children.back()];
      added.parent = index;
      added.share = child.share;
      added.seed = seed;
      added.bid = added.served;
      forks_[index].served += added.served;
    }
    if (active) forks_[index].active = static_cast<std::uint32_t>(children.size());
  }
  forks_[index].children = std::move(children);
  forks_[index].is_ordered = node.is_ordered;
  forks_[index].keys = node.keys;
  forks_[index].spill_on = node.spill_on;
  if (from.picker.hashes() && node.keys != KeyDivision::kByName && forks_[index].active > 1) {
    LayOutTiers(node, forks_[index]);
  }
  return index;
}

void Pools::LayOutTiers(const PoolNode& node, FallbackNode& fork) {
  if (fork.served == 0) return;
  std::vector<double> parts(node.children.size());
  std::vector<std::uint32_t> fork_of(parts.size());
  for (std::size_t i = 0, added = 0; i < parts.size(); ++i) {
    if (!node.children[i].usable() || node.children[i].share == 0) continue;
    FallbackNode& tier = forks_[fork_of[i] = fork.children[added++]];
    tier.bid = parts[i] = tier.served / fork.served;
  }
  TierCells& cells = *cells_.emplace_back(std::make_unique<TierCells>(ClaimCells(node, parts)));
  for (std::uint32_t& owner : cells) {
    if (owner != kFreeCell) forks_[owner = fork_of[owner]].bid -= 1.0 / cells.size();
  }
  fork.cells = &cells;
}

const FallbackNode& Pools::Compete(const FallbackNode& fork, std::uint64_t hash) const {
  const FallbackNode* chosen = nullptr;
  Rendezvous rendezvous(hash);
  for (const std::uint32_t index : std::span(fork.children).first(fork.active)) {
    const FallbackNode& child = forks_[index];
    if (child.bid > 0 && (rendezvous.Offer(child.seed, child.bid) || chosen == nullptr)) {
      chosen = &child;
    }
  }
  return *chosen;
}

const FallbackNode& Pools::TierOf(const FallbackNode& fork, std::uint64_t hash) const {
  if (fork.cells == nullptr) return forks_[fork.children[0]];
  const std::uint32_t owner = (*fork.cells)[hash % fork.cells->size()];
  return owner != kFreeCell ? forks_[owner] : Compete(fork, Mix(hash - kGoldenStep));
}

// Each choice has a hash of its own, which depends on no share, so that a change at one fork moves
// no key at another. The first tiers that spill see the key's own hash, as Envoy's priorities do.
[[gnu::noinline]] const LivePool& Pools::Descend(std::uint64_t hash) const {
  std::uint64_t of_tiers = hash;
  const FallbackNode* node = forks_.data();
  for (std::uint64_t depth = 1; node->pool == FallbackNode::kNone; ++depth) {
    if (node->keys == KeyDivision::kByName) {
      node = &Compete(*node, hash);
      hash = Mix(hash + node->seed);
    } else if (node->keys == KeyDivision::kStrict) {
      node = &TierOf(*node, Mix(of_tiers - depth));
    } else {
      node = &TierOf(*node, of_tiers);
      of_tiers = Mix(of_tiers + kGoldenStep);
    }
  }
  return pools_[node->pool];
}

const LivePool* Pools::Holding(Row row) const {
  const auto holds = [row](const LivePool* pool) { return pool->Find(row) != kNoMember; };
  const auto found = std::ranges::find_if(active_, holds);
  return found != active_.end() ? *found : nullptr;
}

}  // namespace nearpick::internal
