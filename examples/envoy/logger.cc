// The access logger's hooks. It writes nothing: it tells the balancer how each try ended.

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "balancer.h"
#include "directory.h"
#include "envoy.h"

namespace balancer {
namespace {

using envoy::Headers;

struct Logger {
  Directory& directory = Directory::OfThisThread();  // Envoy makes a logger on each thread.
  std::vector<envoy::Field> fields;                  // Kept for its memory.
  bool has_warned = false;
};

struct Response {
  std::string_view status;  // Empty if there was no response.
  std::string_view grpc_status;
  std::string_view load;
  std::string_view binary_load;
};

// One pass, since Envoy allocates for each name that it is asked. The trailers, where gRPC has
// these, overrule the headers.
Response ReadResponse(envoy::LogEntry* entry, std::vector<envoy::Field>& fields) {
  Response response;
  for (const Headers which : {Headers::kResponse, Headers::kResponseTrailers}) {
    const std::size_t count = envoy::CountHeaders(entry, which);
    if (fields.size() < count) fields.resize(count);
    if (count == 0 || !envoy::ReadHeaders(entry, which, fields.data())) continue;
    for (std::size_t i = count; i-- > 0;) {  // So that the first of a name counts.
      const std::string_view name = fields[i].name.view();
      if (name == ":status") response.status = fields[i].value.view();
      if (name == "grpc-status") response.grpc_status = fields[i].value.view();
      if (name == "endpoint-load-metrics") response.load = fields[i].value.view();
      if (name == "endpoint-load-metrics-bin") response.binary_load = fields[i].value.view();
    }
  }
  return response;
}

// Envoy flags the route's timeout only on the request, so to the logger it looks like a client that
// left. But the router writes in each try's headers how long it will wait.
[[gnu::cold]] bool HasWaitedItsTime(envoy::LogEntry* entry, const envoy::Timing& timing) {
  envoy::Text text;
  std::uint32_t limit = 0;
  if (!envoy::Header(entry, Headers::kRequest, envoy::TextOf("x-envoy-expected-rq-timeout-ms"),
                     &text, 0, nullptr)) {
    return false;
  }
  std::from_chars(text.data, text.data + text.size, limit);
  // The time of an upload is the client's, and the timeout starts only after it.
  const bool is_uploading = timing.first_byte_sent >= 0 && timing.last_byte_sent < 0;
  const std::chrono::nanoseconds waited(timing.end -
                                        (timing.last_byte_sent - timing.first_byte_sent));
  // The limit is rounded, and its timer starts a moment before the try does.
  return limit > 0 && !is_uploading && waited >= std::chrono::milliseconds(limit) * 0.9;
}

// An upload goes at the client's pace, so that time is not the host's.
std::chrono::nanoseconds LatencyOf(const envoy::Timing& timing) {
  const std::int64_t end =
      timing.first_byte_received >= 0 ? timing.first_byte_received : timing.end;
  const std::int64_t sent = timing.last_byte_sent >= 0 ? std::min(timing.last_byte_sent, end) : end;
  const std::int64_t upload = timing.first_byte_sent >= 0 ? sent - timing.first_byte_sent : 0;
  return std::chrono::nanoseconds(std::max<std::int64_t>(end - upload, 0));
}

Outcome OutcomeOf(envoy::LogEntry* entry, std::vector<envoy::Field>& fields) {
  envoy::Timing timing = {};
  envoy::ReadTiming(entry, &timing);
  Outcome outcome;
  outcome.age = std::chrono::nanoseconds(std::max<std::int64_t>(timing.end, 0));
  outcome.latency = LatencyOf(timing);
  outcome.was_answered = timing.first_byte_received >= 0;

  constexpr std::uint64_t kBroken =
      envoy::kConnectFailed | envoy::kConnectionEnded | envoy::kRemoteReset | envoy::kProtocolError;
  const std::uint64_t flags = envoy::ResponseFlags(entry);
  const Response response = ReadResponse(entry, fields);
  if (response.status.empty()) {
    if ((flags & (kBroken | envoy::kTimedOut)) != 0 || HasWaitedItsTime(entry, timing)) {
      outcome.ok = false;
    }
    return outcome;
  }
  // A try that was hedged has timed out, and may still answer well.
  constexpr std::string_view kUnavailable = "14";
  outcome.ok = (flags & kBroken) == 0 && response.status != "502" && response.status != "503" &&
               response.status != "504" && response.grpc_status != kUnavailable;
  outcome.load = response.load.empty() ? response.binary_load : response.load;
  return outcome;
}

}  // namespace
}  // namespace balancer

using balancer::Logger;

extern "C" {

const void* envoy_dynamic_module_on_access_logger_config_new(void* /*config*/, envoy::Text /*name*/,
                                                             envoy::Text settings) noexcept {
  if (settings.size == 0 || settings.view() == "{}") return "";  // Anything but null.
  envoy::Say(envoy::Level::kError,
             "the access logger takes no logger_config; the policy goes in the cluster");
  return nullptr;
}

void envoy_dynamic_module_on_access_logger_config_destroy(const void* /*settings*/) noexcept {}

Logger* envoy_dynamic_module_on_access_logger_new(const void* /*settings*/,
                                                  envoy::LogEntry* /*entry*/) {
  return new Logger;
}

void envoy_dynamic_module_on_access_logger_destroy(Logger* logger) noexcept { delete logger; }

[[gnu::hot]] void envoy_dynamic_module_on_access_logger_log(envoy::LogEntry* entry, Logger* logger,
                                                            envoy::LogKind kind) noexcept {
  if (kind == envoy::LogKind::kDownstreamEnd && !logger->has_warned) {
    logger->has_warned = true;
    envoy::Say(
        envoy::Level::kWarning,
        "the access logger has no effect in access_log; move it to the router's upstream_log");
  }
  if (kind != envoy::LogKind::kUpstreamEnd) return;
  const balancer::Destination to = logger->directory.Find(entry);
  if (to.balancer == nullptr) return;
  to.balancer->OnOutcome(to.host, balancer::OutcomeOf(entry, logger->fields));
}

}  // extern "C"
