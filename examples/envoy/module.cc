// The balancer's hooks. docs/guide/envoy-module.md is the manual.

#include <cstddef>
#include <cstdint>

#include "balancer.h"
#include "envoy.h"
#include "settings.h"

using balancer::Balancer;
using balancer::Settings;

extern "C" {

// The version of Envoy's interface that the module is tested with.
const char* envoy_dynamic_module_on_program_init() noexcept { return "v0.2.0"; }

// Null refuses the cluster.
Settings* envoy_dynamic_module_on_lb_config_new(envoy::Policy* policy, envoy::Text name,
                                                envoy::Text document) noexcept {
  return Settings::Read(policy, name.view(), document.view()).release();
}

void envoy_dynamic_module_on_lb_config_destroy(Settings* settings) noexcept { delete settings; }

Balancer* envoy_dynamic_module_on_lb_new(const Settings* settings, envoy::Cluster* cluster) {
  return new Balancer(*settings, cluster);
}

void envoy_dynamic_module_on_lb_destroy(Balancer* self) noexcept { delete self; }

// Also for a change of health, weight or metadata, with none added or removed.
void envoy_dynamic_module_on_lb_on_host_membership_update(envoy::Cluster* /*cluster*/,
                                                          Balancer* self, std::size_t /*added*/,
                                                          std::size_t /*removed*/) noexcept {
  self->OnHostsChanged();
}

[[gnu::hot]] bool envoy_dynamic_module_on_lb_choose_host(envoy::Cluster* /*cluster*/,
                                                         Balancer* self, envoy::Request* request,
                                                         std::uint32_t* priority,
                                                         std::uint32_t* healthy_index) noexcept {
  const balancer::Host* host = self->Pick(request);
  if (host == nullptr) return false;
  *priority = host->priority;
  *healthy_index = *host->healthy_index;
  return true;
}

}  // extern "C"
