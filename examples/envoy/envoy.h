// The functions of Envoy that the module calls. They stay undefined, and resolve when it is loaded.
// Nothing checks these declarations but the tests, which call each in the real Envoy.

#ifndef NEARPICK_EXAMPLES_ENVOY_ENVOY_H_
#define NEARPICK_EXAMPLES_ENVOY_ENVOY_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace envoy {

// Envoy's own objects.
struct Policy;    // One cluster's configuration of this balancer.
struct Cluster;   // One thread's copy of that cluster's hosts.
struct Request;   // During a pick.
struct LogEntry;  // During a call of the access logger.

struct Text {
  std::string_view view() const { return {data, size}; }

  const char* data = nullptr;
  std::size_t size = 0;
};

inline Text TextOf(std::string_view text) { return {text.data(), text.size()}; }

struct Field {
  Text name;
  Text value;
};

// NOLINTNEXTLINE(performance-enum-size): the sizes are Envoy's.
enum class Level : int { kDebug = 1, kWarning = 3, kError = 4 };
enum class HostCounter : int { kRequests = 5, kActiveRequests = 7 };
enum class Headers : int { kRequest = 0, kResponse = 2, kResponseTrailers = 3 };
enum class LogKind : int { kDownstreamEnd = 6, kUpstreamEnd = 9 };

// Bits of a try's response flags.
inline constexpr std::uint64_t kTimedOut = 1U << 2U;
inline constexpr std::uint64_t kRemoteReset = 1U << 4U;
inline constexpr std::uint64_t kConnectFailed = 1U << 5U;
inline constexpr std::uint64_t kConnectionEnded = 1U << 6U;
inline constexpr std::uint64_t kProtocolError = 1U << 23U;

// In nanoseconds since the try began, or -1.
struct Timing {
  std::int64_t unix_start;
  std::int64_t end;
  std::int64_t first_byte_sent;
  std::int64_t last_byte_sent;
  std::int64_t first_byte_received;
  std::int64_t unused_rest[3];
};

// Gives each a short name. The label is the symbol that Envoy exports.
#define NEARPICK_ENVOY(name) __asm__("envoy_dynamic_module_callback_" #name)

void Log(Level level, Text message) NEARPICK_ENVOY(log);
bool IsLogged(Level level) NEARPICK_ENVOY(log_enabled);

// These return 0 on success. No metric here has labels, which cost a look-up at each change.
int DefineCounter(Policy* policy, Text name, Text* labels, std::size_t count, std::size_t* id)
    NEARPICK_ENVOY(lb_config_define_counter);
int DefineGauge(Policy* policy, Text name, Text* labels, std::size_t count, std::size_t* id)
    NEARPICK_ENVOY(lb_config_define_gauge);
int AddToCounter(Policy* policy, std::size_t id, Text* labels, std::size_t count, std::uint64_t by)
    NEARPICK_ENVOY(lb_config_increment_counter);
int RaiseGauge(Policy* policy, std::size_t id, Text* labels, std::size_t count, std::uint64_t by)
    NEARPICK_ENVOY(lb_config_increment_gauge);
int LowerGauge(Policy* policy, std::size_t id, Text* labels, std::size_t count, std::uint64_t by)
    NEARPICK_ENVOY(lb_config_decrement_gauge);

void ClusterName(Cluster* cluster, Text* result) NEARPICK_ENVOY(lb_get_cluster_name);
std::size_t CountPriorities(Cluster* cluster) NEARPICK_ENVOY(lb_get_priority_set_size);

// A pick names a host by its index among the healthy ones of its priority.
std::size_t CountHealthy(Cluster* cluster, std::uint32_t priority)
    NEARPICK_ENVOY(lb_get_healthy_hosts_count);
bool HealthyAddress(Cluster* cluster, std::uint32_t priority, std::size_t index, Text* result)
    NEARPICK_ENVOY(lb_get_healthy_host_address);

// All else names it by its index among all the hosts of its priority.
std::size_t CountHosts(Cluster* cluster, std::uint32_t priority) NEARPICK_ENVOY(lb_get_hosts_count);
bool HostAddress(Cluster* cluster, std::uint32_t priority, std::size_t index, Text* result)
    NEARPICK_ENVOY(lb_get_host_address);
std::uint32_t HostWeight(Cluster* cluster, std::uint32_t priority, std::size_t index)
    NEARPICK_ENVOY(lb_get_host_weight);
bool HostLocality(Cluster* cluster, std::uint32_t priority, std::size_t index, Text* region,
                  Text* zone, Text* subzone) NEARPICK_ENVOY(lb_get_host_locality);
bool HostString(Cluster* cluster, std::uint32_t priority, std::size_t index, Text space, Text key,
                Text* result) NEARPICK_ENVOY(lb_get_host_metadata_string);
bool HostNumber(Cluster* cluster, std::uint32_t priority, std::size_t index, Text space, Text key,
                double* result) NEARPICK_ENVOY(lb_get_host_metadata_number);
bool HostBool(Cluster* cluster, std::uint32_t priority, std::size_t index, Text space, Text key,
              bool* result) NEARPICK_ENVOY(lb_get_host_metadata_bool);
std::uint64_t HostCount(Cluster* cluster, std::uint32_t priority, std::size_t index,
                        HostCounter counter) NEARPICK_ENVOY(lb_get_host_stat);
bool ShouldAvoid(Cluster* cluster, Request* request, std::uint32_t priority, std::size_t index)
    NEARPICK_ENVOY(lb_context_should_select_another_host);
// The route's host_selection_retry_max_attempts for a retry, and 1 for a first try.
std::uint32_t SelectionAttempts(Request* request)
    NEARPICK_ENVOY(lb_context_get_host_selection_retry_count);

bool HashKey(Request* request, std::uint64_t* result) NEARPICK_ENVOY(lb_context_compute_hash_key);

// A request's filter state, which lasts through its retries and which no client can write. These
// are meant for the balancer of a module's own cluster, whose request is the same object of
// Envoy's; nothing promises that, so only a Plan that sheds calls them. In an older Envoy they are
// null. In one built without such clusters they fail, and each call counts as a bug of Envoy's.
[[gnu::weak]] bool ReadState(Request* request, Text key, Text* result)
    NEARPICK_ENVOY(cluster_lb_context_get_filter_state_bytes);
[[gnu::weak]] bool WriteState(Request* request, Text key, Text value)
    NEARPICK_ENVOY(cluster_lb_context_set_filter_state_bytes);

// 0 if the try got no connection.
std::uint64_t TriedConnection(LogEntry* entry)
    NEARPICK_ENVOY(access_logger_get_upstream_connection_id);
bool TriedCluster(LogEntry* entry, Text* result) NEARPICK_ENVOY(access_logger_get_upstream_cluster);
bool TriedAddress(LogEntry* entry, Text* ip, std::uint32_t* port)
    NEARPICK_ENVOY(access_logger_get_upstream_remote_address);
std::uint64_t ResponseFlags(LogEntry* entry) NEARPICK_ENVOY(access_logger_get_response_flags);
void ReadTiming(LogEntry* entry, Timing* result) NEARPICK_ENVOY(access_logger_get_timing_info);
std::size_t CountHeaders(LogEntry* entry, Headers which)
    NEARPICK_ENVOY(access_logger_get_headers_size);
// `result` must have room for all.
bool ReadHeaders(LogEntry* entry, Headers which, Field* result)
    NEARPICK_ENVOY(access_logger_get_headers);
bool Header(LogEntry* entry, Headers which, Text name, Text* result, std::size_t index,
            std::size_t* count) NEARPICK_ENVOY(access_logger_get_header_value);

#undef NEARPICK_ENVOY

inline void Say(Level level, const std::string& message) {
  Log(level, TextOf("nearpick: " + message));
}

}  // namespace envoy

#endif  // NEARPICK_EXAMPLES_ENVOY_ENVOY_H_
