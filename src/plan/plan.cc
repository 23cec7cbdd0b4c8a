#include "nearpick/plan.h"

#include <algorithm>
#include <optional>

#include "base/guard.h"
#include "plan/engine/weights.h"
#include "plan/plan_data.h"
#include "plan/walk_client.h"

namespace nearpick {
namespace internal {

absl::StatusOr<Plan> PlanData::Make(ClusterState cluster,
                                    std::shared_ptr<const CompiledPolicy> compiled, Client client,
                                    const Plan* previous) {
  auto data =
      std::make_shared<PlanData>(std::move(cluster), std::move(compiled), std::move(client));
  absl::StatusOr<WalkResult> route =
      WalkClient(data->planner_, data->client_,
                 previous != nullptr ? &previous->data().route_.memory : nullptr);
  if (!route.ok()) return route.status();
  data->route_ = *std::move(route);
  data->planner_.Forget();
  data->shares_.resize(data->planner_.endpoint_set().size());
  bool serves = false;
  TableWarning warning;
  const double dropped =
      ForEachActiveLeaf(data->route_.root, 1, [&](const PoolNode& leaf, double share) {
        if (data->planner_.compiled().picker.hashes()) {
          warning.Update(data->AddHashedShares(
              leaf, share, (previous != nullptr ? previous->data() : *data).tables_));
        } else {
          AddLeafShares(data->planner_, leaf, share, data->shares_);
        }
        serves |= share > 0;
      });
  if (!warning.text.empty()) data->route_.warnings.push_back(std::move(warning.text));
  data->dropped_ = serves ? std::min(dropped, 1.0) : 1;
  return Plan(std::move(data));
}

const TableWarning& PlanData::AddHashedShares(const PoolNode& leaf, double share,
                                              const KeyTables& previous) {
  const std::vector<Part> parts = PartsOf(planner_, leaf);
  const auto& [table, warning] = TableFor(planner_, leaf, parts, previous, tables_);
  tables_by_leaf_[&leaf] = &table;
  for (std::size_t i = 0; i < parts.size(); ++i) shares_[parts[i].row] += share * table.share(i);
  return warning;
}

const KeyTable* PlanData::TableOf(const PoolNode& leaf) const {
  const auto found = tables_by_leaf_.find(&leaf);
  return found == tables_by_leaf_.end() ? nullptr : found->second;
}

const Explanation& PlanData::explanation() const {
  std::call_once(explained_, [this] { explanation_ = Explain(*this); });
  return *explanation_;
}

}  // namespace internal

const std::vector<PlanEntry>& Plan::entries() const { return data_->explanation().entries; }

const PlanEntry* Plan::Find(std::string_view identity) const {
  const std::optional<internal::Row> row = data_->planner().endpoint_set().Find(identity);
  return row ? &entries()[*row] : nullptr;
}

double Plan::dropped() const { return data_->dropped(); }
const std::string& Plan::why_dropped() const { return data_->explanation().why_dropped; }
const PlanPool& Plan::tree() const { return data_->explanation().root; }
const std::vector<const PlanPool*>& Plan::standby() const { return data_->explanation().standby; }
const std::vector<std::string>& Plan::warnings() const { return data_->route().warnings; }
const std::vector<std::string>& Plan::notes() const { return data_->planner().compiled().notes; }
const Client& Plan::client() const { return data_->client(); }
const Policy& Plan::policy() const { return data_->planner().compiled().policy; }
absl::Time Plan::time() const { return data_->planner().cluster().now; }
absl::Time Plan::next_change() const { return data_->route().next_change; }

absl::StatusOr<Plan> MakePlan(const PlanInput& input) {
  return internal::Guarded("MakePlan", [&]() -> absl::StatusOr<Plan> {
    auto compiled = internal::CompiledPolicy::Compile(input.policy);
    if (!compiled.ok()) return compiled.status();
    auto cluster = internal::MakeClusterState(input.endpoints, input.demand, input.now);
    if (!cluster.ok()) return cluster.status();
    return internal::PlanData::Make(*std::move(cluster), *std::move(compiled), input.client,
                                    input.previous);
  });
}

}  // namespace nearpick
