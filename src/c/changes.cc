// The calls that change a selector.

#include <optional>
#include <utility>
#include <vector>

#include "base/errors.h"
#include "c/boundary.h"
#include "c/input.h"
#include "c/selector.h"

namespace nearpick::c {
namespace {

Setup NamesOf(const Setup& setup) {
  return {.system = setup.system,
          .service = setup.service,
          .port = setup.port,
          .demand_source = setup.demand_source};
}

bool HasPlace(Client client) {
  client.subset.clear();
  client.peer_index = client.peer_count = 0;
  return client != Client();
}

// Asks again from the present client's place if nothing names another, since a system's policy can
// depend on who asks.
absl::StatusOr<Setup> ResolveKeeping(const Config& config, Query query, const Client& present) {
  absl::StatusOr<Setup> setup = config.Resolve(query);
  const Client named = setup.ok() ? setup->client : query.client.value_or(Client());
  if (HasPlace(named) || present == Client()) return setup;
  Client& client = query.client.emplace(present);
  if (!named.subset.empty()) client.subset = named.subset;
  if (named.peer_count != 0) {
    client.peer_index = named.peer_index;
    client.peer_count = named.peer_count;
  }
  return config.Resolve(query);
}

}  // namespace

absl::Status Configure(nearpick_selector& handle, const nearpick_config* config,
                       const nearpick_query* query, bool is_reload) {
  NEARPICK_RETURN_IF_ERROR(CheckOwner(handle));
  if (config == nullptr) return Invalid("config", "is NULL");
  const absl::StatusOr<Query> question = ReadQuery(query);
  if (!question.ok()) return question.status();
  const Lock lock(handle);
  if (is_reload) NEARPICK_RETURN_IF_ERROR(config->config.CheckReplaces(handle.outline));
  absl::StatusOr<Setup> setup = config->config.Resolve(*question);
  if (!setup.ok()) return setup.status();
  Setup origin = NamesOf(*setup);
  std::vector<SourceOutline> outline = config->config.outline();
  absl::StatusOr<Attachments> attachments =
      handle.attachments.Next(handle.options, setup->endpoints);
  if (!attachments.ok()) return attachments.status();
  NEARPICK_RETURN_IF_ERROR(handle.owner()->Reconfigure(
      setup->endpoints, Completed(handle.options, std::move(setup->policy)),
      std::move(setup->client), setup->demand));
  handle.attachments = *std::move(attachments);
  handle.demand = std::move(setup->demand);
  handle.outline = std::move(outline);
  handle.origin = std::move(origin);
  return absl::OkStatus();
}

absl::Status SetPolicy(nearpick_selector& handle, const nearpick_config* config,
                       const nearpick_query* query) {
  if (config == nullptr) return Invalid("config", "is NULL");
  absl::StatusOr<Query> question = ReadQuery(query);
  if (!question.ok()) return question.status();
  const Lock lock(handle);
  const Plan present = handle.view().Explain();
  auto setup = ResolveKeeping(config->config, *std::move(question), present.client());
  if (!setup.ok()) return setup.status();
  if (setup->demand.empty()) {
    setup->demand = handle.demand;
    setup->demand_source = handle.origin.demand_source;
  }
  setup->policy = Completed(handle.options, std::move(setup->policy));
  Setup origin = NamesOf(*setup);
  // A subset follows its leader in whatever it is not given.
  NEARPICK_RETURN_IF_ERROR(handle.view().SetPolicy(
      std::move(setup->policy),
      setup->client != present.client() ? std::optional(std::move(setup->client)) : std::nullopt,
      setup->demand != handle.demand ? std::optional(setup->demand) : std::nullopt));
  handle.demand = std::move(setup->demand);
  handle.origin = std::move(origin);
  return absl::OkStatus();
}

}  // namespace nearpick::c

namespace c = nearpick::c;

nearpick_error* nearpick_selector_update(nearpick_selector* selector, const nearpick_config* config,
                                         const nearpick_query* query) noexcept {
  return c::Run([&] { return c::Configure(*selector, config, query, /*is_reload=*/false); });
}

nearpick_error* nearpick_selector_reload(nearpick_selector* selector, const nearpick_config* config,
                                         const nearpick_query* query) noexcept {
  return c::Run([&] { return c::Configure(*selector, config, query, /*is_reload=*/true); });
}

nearpick_error* nearpick_selector_set_policy(nearpick_selector* selector,
                                             const nearpick_config* config,
                                             const nearpick_query* query) noexcept {
  return c::Run([&] { return c::SetPolicy(*selector, config, query); });
}

nearpick_error* nearpick_selector_set_endpoints(nearpick_selector* selector,
                                                const nearpick_endpoint_spec* endpoints,
                                                size_t count) noexcept {
  return c::Run([&] {
    NEARPICK_RETURN_IF_ERROR(c::CheckOwner(*selector));
    auto all = c::ReadEndpoints("endpoints", endpoints, count);
    if (!all.ok()) return all.status();
    const c::Lock lock(*selector);
    auto attachments = selector->attachments.Next(selector->options, *all);
    if (!attachments.ok()) return attachments.status();
    NEARPICK_RETURN_IF_ERROR(selector->owner()->Update(*all));
    selector->attachments = *std::move(attachments);
    return absl::OkStatus();
  });
}

nearpick_error* nearpick_selector_apply(nearpick_selector* selector,
                                        const nearpick_changes* changes) noexcept {
  return c::Run([&] {
    NEARPICK_RETURN_IF_ERROR(c::CheckOwner(*selector));
    absl::StatusOr<nearpick::Changes> batch = c::ReadChanges(changes);
    if (!batch.ok()) return batch.status();
    const c::Lock lock(*selector);
    auto attachments = selector->attachments.After(selector->options, *batch);
    if (!attachments.ok()) return attachments.status();
    NEARPICK_RETURN_IF_ERROR(selector->owner()->Apply(*batch));
    selector->attachments = *std::move(attachments);
    return absl::OkStatus();
  });
}

nearpick_error* nearpick_selector_set_health(nearpick_selector* selector, const char* identity,
                                             int health) noexcept {
  return c::Run([&] {
    NEARPICK_RETURN_IF_ERROR(c::CheckOwner(*selector));
    const absl::StatusOr<nearpick::Health> value = c::ReadHealth(health);
    return value.ok() ? selector->owner()->SetHealth(c::Text(identity), *value) : value.status();
  });
}

nearpick_error* nearpick_selector_set_client(nearpick_selector* selector,
                                             const nearpick_client* client) noexcept {
  return c::Run([&] {
    absl::StatusOr<nearpick::Client> ours = c::ReadClient("client", client);
    if (!ours.ok()) return ours.status();
    const c::Lock lock(*selector);
    return selector->view().SetClient(*std::move(ours));
  });
}

nearpick_error* nearpick_selector_set_demand(nearpick_selector* selector,
                                             const nearpick_demand* demand, size_t count) noexcept {
  return c::Run([&] {
    auto ours = c::ReadDemand(demand, count);
    if (!ours.ok()) return ours.status();
    const c::Lock lock(*selector);
    NEARPICK_RETURN_IF_ERROR(selector->view().SetDemand(*ours));
    selector->demand = *std::move(ours);
    selector->origin.demand_source.clear();
    return absl::OkStatus();
  });
}

nearpick_error* nearpick_selector_report_load(nearpick_selector* selector, const char* identity,
                                              const nearpick_load* load) noexcept {
  return c::Run([&] {
    NEARPICK_RETURN_IF_ERROR(c::CheckOwner(*selector));
    const absl::StatusOr<nearpick::LoadReport> report = c::ReadLoad(load);
    if (report.ok()) selector->owner()->ReportLoad(identity != nullptr ? identity : "", *report);
    return report.status();
  });
}
