/* The C interface: the nearpick::c target, and the stable binary interface. C99 or later.
 *
 * Errors. A function that can fail returns a nearpick_error, or NULL on success. After an error
 * nothing has changed, and its result is NULL. No exception leaves any function. A lack of memory
 * is an error like any other. It can end the process only while a document or a load report's
 * header is parsed, or in a library that was built without exceptions.
 *
 * Ownership. Whatever you pass in is copied before the call returns. Whatever you get as a pointer
 * to non-const is yours: give it to its own _free function, which accepts NULL. Handles may be
 * freed in any order. Strings end with a NUL, unless they come with a size. In a struct, a NULL
 * string is an empty one. Other pointers must not be NULL, unless a comment says so.
 *
 * Threads. Configs and selectors are thread-safe. A picker or a lease belongs to one thread at a
 * time. Make a picker for each thread, and after any fork. Callbacks must not call a function that
 * takes their own selector, its views or their pickers.
 *
 * Growth. Set a struct's `size`, if it has one, to its sizeof, and zero the fields that you do not
 * use. Later releases only add functions, enum values and fields at the end. A field that this
 * release does not know must be zero, or the call fails; one that cannot fail ignores it. Structs
 * that the library hands out grow too, so reach them only through its pointers. Times are in
 * nanoseconds.
 */

#ifndef NEARPICK_C_H_
#define NEARPICK_C_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define NEARPICK_NOEXCEPT noexcept
extern "C" {
#else
#define NEARPICK_NOEXCEPT
#endif

typedef struct nearpick_error nearpick_error;
typedef struct nearpick_config nearpick_config;
typedef struct nearpick_selector nearpick_selector;
typedef struct nearpick_picker nearpick_picker;
typedef struct nearpick_endpoint nearpick_endpoint;
typedef struct nearpick_plan nearpick_plan;
typedef struct nearpick_counters nearpick_counters;

/* The release of the library in use, such as "0.1.0". */
const char* nearpick_version(void) NEARPICK_NOEXCEPT;
void nearpick_string_free(char* string) NEARPICK_NOEXCEPT;

/* ---- Errors ---- */

enum {
  NEARPICK_ERROR_INVALID = 1, /* Bad input. */
  NEARPICK_ERROR_NOT_FOUND = 2,
  NEARPICK_ERROR_NO_MEMORY = 3,
  NEARPICK_ERROR_OTHER = 4
};

int nearpick_error_code(const nearpick_error* error) NEARPICK_NOEXCEPT;
/* Names the place and the cause. Lasts as long as the error. */
const char* nearpick_error_message(const nearpick_error* error) NEARPICK_NOEXCEPT;
void nearpick_error_free(nearpick_error* error) NEARPICK_NOEXCEPT;

/* ---- Documents ---- */

/* Reads files in any supported format. "-" is standard input, and a folder is searched in depth. */
nearpick_error* nearpick_config_load(const char* const* paths, size_t count,
                                     nearpick_config** result) NEARPICK_NOEXCEPT;
/* The same from memory. `name` is for error messages, and may be NULL. */
nearpick_error* nearpick_config_parse(const char* name, const char* text, size_t size,
                                      nearpick_config** result) NEARPICK_NOEXCEPT;
void nearpick_config_free(nearpick_config* config) NEARPICK_NOEXCEPT;

/* A bound on input, named as in nearpick/limits.h: {"max_endpoints", 2000000}. */
typedef struct nearpick_limit {
  const char* name;
  size_t value;
} nearpick_limit;

/* As _load and _parse; the limits that are not named keep their defaults. They bound the reading,
 * and then any selector for as long as it has its policy from this config. */
nearpick_error* nearpick_config_load_with_limits(const char* const* paths, size_t count,
                                                 const nearpick_limit* limits, size_t limit_count,
                                                 nearpick_config** result) NEARPICK_NOEXCEPT;
nearpick_error* nearpick_config_parse_with_limits(const char* name, const char* text, size_t size,
                                                  const nearpick_limit* limits, size_t limit_count,
                                                  nearpick_config** result) NEARPICK_NOEXCEPT;

typedef struct nearpick_label {
  const char* key;
  const char* value;
} nearpick_label;

/* Which question to ask of a config. A lone service, port or family needs no naming. */
typedef struct nearpick_query {
  size_t size;
  const char* service; /* "namespace/name", a name that is unique, or a DNS name. */
  const char* port;    /* A name or a number. */
  const char* system;  /* Whose rules apply, such as "kubernetes"; by default the content tells. */
  const char* rule;    /* Of a route with several: its name, or its position from 0. */
  const char* traffic; /* "internal", the default, "external" or "pod-to-node-port". */
  const char* family;  /* "IPv4" or "IPv6". */
  /* The client. Any part but `subset` replaces the whole of the document's. */
  const char* node;
  const char* zone;
  const char* region;
  const char* subzone;
  const nearpick_label* labels;
  size_t label_count;
  const nearpick_label* subset; /* The labels that its requests carry. */
  size_t subset_count;
  uint32_t peer_index; /* Its number among that many clients, for an aperture. */
  uint32_t peer_count; /* 0 is unknown. */
} nearpick_query;

/* ---- Endpoints ---- */

enum { NEARPICK_HEALTHY = 0, NEARPICK_DEGRADED = 1, NEARPICK_DRAINING = 2, NEARPICK_UNHEALTHY = 3 };

/* The fields mean what they do in the native document. */
typedef struct nearpick_endpoint_spec {
  size_t size;
  const char* address;  /* "host:port", "[v6]:port" or "unix:path". Never resolved or dialled. */
  const char* identity; /* Defaults to the address. All state follows it across updates. */
  const char* name;
  const char* node;
  const char* zone;
  const char* region;
  const char* subzone;
  const char* hash_key;
  void* user_data; /* Your own pointer. Never read here. */
  const nearpick_label* labels;
  size_t label_count;
  const char* const* zone_hints;
  size_t zone_hint_count;
  const char* const* node_hints;
  size_t node_hint_count;
  int64_t created_at; /* Since the Unix epoch; 0 is unknown. */
  int64_t ready_at;
  uint32_t weight; /* Set this: 0 gets no traffic. */
  uint32_t priority;
  uint32_t max_in_flight;
  int32_t health;
  /* user_data as an integer, such as an index or a handle. Set only one of the two. */
  uintptr_t user_value;
} nearpick_endpoint_spec;

/* These last as long as the endpoint. A value that is not known is "". */
const char* nearpick_endpoint_address(const nearpick_endpoint* endpoint) NEARPICK_NOEXCEPT;
const char* nearpick_endpoint_identity(const nearpick_endpoint* endpoint) NEARPICK_NOEXCEPT;
const char* nearpick_endpoint_name(const nearpick_endpoint* endpoint) NEARPICK_NOEXCEPT;
const char* nearpick_endpoint_node(const nearpick_endpoint* endpoint) NEARPICK_NOEXCEPT;
const char* nearpick_endpoint_zone(const nearpick_endpoint* endpoint) NEARPICK_NOEXCEPT;
const char* nearpick_endpoint_region(const nearpick_endpoint* endpoint) NEARPICK_NOEXCEPT;
const char* nearpick_endpoint_subzone(const nearpick_endpoint* endpoint) NEARPICK_NOEXCEPT;
uint32_t nearpick_endpoint_weight(const nearpick_endpoint* endpoint) NEARPICK_NOEXCEPT;
uint32_t nearpick_endpoint_priority(const nearpick_endpoint* endpoint) NEARPICK_NOEXCEPT;
/* NULL if it has no such label. O(labels). */
const char* nearpick_endpoint_label(const nearpick_endpoint* endpoint,
                                    const char* key) NEARPICK_NOEXCEPT;
void* nearpick_endpoint_user_data(const nearpick_endpoint* endpoint) NEARPICK_NOEXCEPT;
/* The same word as an integer. Go ends a process that holds a small integer in a pointer. */
uintptr_t nearpick_endpoint_user_value(const nearpick_endpoint* endpoint) NEARPICK_NOEXCEPT;

/* ---- Load reports ---- */

enum { NEARPICK_LOAD_UTILIZATION = 1, NEARPICK_LOAD_RATE = 2, NEARPICK_LOAD_ERROR_RATE = 4 };

/* What an endpoint says of its own load: a header, or else numbers. One that is malformed, negative
 * or not finite is ignored and counted. */
typedef struct nearpick_load {
  size_t size;
  const char* header; /* The value of ORCA's endpoint-load-metrics, in any of its forms. */
  size_t header_size;
  uint64_t given; /* Which of the next three are set, as NEARPICK_LOAD_ flags. */
  double utilization;
  double rate; /* Requests a second. */
  double error_rate;
} nearpick_load;

/* For a server: the header's value, in the text form. */
nearpick_error* nearpick_load_to_header(const nearpick_load* load, char** result) NEARPICK_NOEXCEPT;

/* ---- Selectors ---- */

enum {
  /* Starts no thread: you call nearpick_selector_tick(). For event loops. */
  NEARPICK_MANUAL_TICKS = 1,
  NEARPICK_FIXED_SEED = 2 /* Uses `seed` for pickers and apertures. By default the OS gives it. */
};

typedef struct nearpick_options {
  size_t size;
  /* For the callbacks. Must outlast the selector, and its views, pickers, leases and plans. */
  void* context;
  /* Gives an endpoint your own object, such as a parsed address or a pool of connections. An update
   * calls it for each identity that is new, or has another address or another spec's user_data.
   * `*user_data` starts as the spec's, or NULL, and `endpoint` lasts for the call. Return NULL, or
   * a message that refuses the whole update. */
  const char* (*attach)(void* context, const nearpick_endpoint* endpoint, void** user_data);
  /* Undoes each successful attach, once no picker, lease or plan can give that endpoint. Runs on
   * whatever thread lets go last: in an update, a tick, a _free function or the end of a lease. */
  void (*detach)(void* context, void* user_data);
  /* Replaces the monotonic clock, as for a test. Thread-safe. Implies NEARPICK_MANUAL_TICKS. */
  int64_t (*clock)(void* context);
  uint64_t seed;
  uint64_t flags;
  /* Hears that a tick has become due sooner than you were last told, with the time until it. Runs
   * on the thread of a change or, with manual ticks, of a lease's verdict or a load report. */
  void (*on_earlier_tick)(void* context, int64_t time_until_tick);
  /* For a policy with no ejection of its own: this many failures in a row take an endpoint out for
   * `fail_timeout`. Set both or neither. */
  uint64_t max_fails;
  int64_t fail_timeout;
} nearpick_options;

/* Any of the first three may be NULL. With no config it is empty, and has the default policy. */
nearpick_error* nearpick_selector_new(const nearpick_config* config, const nearpick_query* query,
                                      const nearpick_options* options,
                                      nearpick_selector** result) NEARPICK_NOEXCEPT;
/* Waits for a tick or a listener in progress. Its pickers, leases and plans stay valid, and keep to
 * its last plan. */
void nearpick_selector_free(nearpick_selector* selector) NEARPICK_NOEXCEPT;

/* A view is a selector with a policy, client, plan and pickers of its own, over the endpoints,
 * counters and ticks of another. It refuses the calls that concern those, and keeps its last plan
 * once the other is freed. `config` and `query` may be NULL; the config's endpoints are ignored. */
nearpick_error* nearpick_selector_new_view(nearpick_selector* selector,
                                           const nearpick_config* config,
                                           const nearpick_query* query,
                                           nearpick_selector** result) NEARPICK_NOEXCEPT;
/* A view for the requests that carry these labels. It follows the policy, client and demand of
 * `selector`, which may be a view. Make one for each subset, and keep it. */
nearpick_error* nearpick_selector_new_subset(const nearpick_selector* selector,
                                             const nearpick_label* labels, size_t count,
                                             nearpick_selector** result) NEARPICK_NOEXCEPT;

/* ---- Changes. Each costs O(endpoints) on the calling thread, and holds up no picker. ---- */

/* Replaces the endpoints, policy, client and demand. `query` may be NULL. */
nearpick_error* nearpick_selector_update(nearpick_selector* selector, const nearpick_config* config,
                                         const nearpick_query* query) NEARPICK_NOEXCEPT;
/* The same for files that were read again. Fails if one has become empty, or has lost its endpoints
 * or policy, since the last config that gave this selector its endpoints. */
nearpick_error* nearpick_selector_reload(nearpick_selector* selector, const nearpick_config* config,
                                         const nearpick_query* query) NEARPICK_NOEXCEPT;
/* Replaces the policy. The client and the demand stay, unless the config or query gives one. */
nearpick_error* nearpick_selector_set_policy(nearpick_selector* selector,
                                             const nearpick_config* config,
                                             const nearpick_query* query) NEARPICK_NOEXCEPT;
/* Replaces only the endpoints. */
nearpick_error* nearpick_selector_set_endpoints(nearpick_selector* selector,
                                                const nearpick_endpoint_spec* endpoints,
                                                size_t count) NEARPICK_NOEXCEPT;
/* Your own checker's verdict. It survives updates, and the worse of it and the endpoint's own
 * health applies. NEARPICK_ERROR_NOT_FOUND if the identity is not in the set. */
nearpick_error* nearpick_selector_set_health(nearpick_selector* selector, const char* identity,
                                             int health) NEARPICK_NOEXCEPT;

typedef struct nearpick_health_report {
  const char* identity;
  int32_t health;
} nearpick_health_report;

/* A batch that costs one replan, and is applied whole or not at all, in the order of its fields. */
typedef struct nearpick_changes {
  size_t size;
  const char* const* remove; /* Identities; unknown ones are ignored. */
  size_t remove_count;
  const nearpick_endpoint_spec* upsert; /* Added, or put in place of the same identity. */
  size_t upsert_count;
  const nearpick_health_report* health;
  size_t health_count;
} nearpick_changes;

nearpick_error* nearpick_selector_apply(nearpick_selector* selector,
                                        const nearpick_changes* changes) NEARPICK_NOEXCEPT;

/* The fields mean what they do in the native document. */
typedef struct nearpick_client {
  size_t size;
  const char* node;
  const char* zone;
  const char* region;
  const char* subzone;
  const nearpick_label* labels;
  size_t label_count;
  const nearpick_label* subset;
  size_t subset_count;
  uint32_t peer_index;
  uint32_t peer_count;
} nearpick_client;

/* How much traffic one place sends, in any unit that all places share. */
typedef struct nearpick_demand {
  const nearpick_client* place;
  double amount;
  bool guessed; /* An estimate of where callers could be, and not of where they are. */
} nearpick_demand;

nearpick_error* nearpick_selector_set_client(nearpick_selector* selector,
                                             const nearpick_client* client) NEARPICK_NOEXCEPT;
nearpick_error* nearpick_selector_set_demand(nearpick_selector* selector,
                                             const nearpick_demand* demand,
                                             size_t count) NEARPICK_NOEXCEPT;

/* A report that came apart from a response. It reaches the plans with a later tick, and costs
 * O(log endpoints). An unknown identity is ignored. */
nearpick_error* nearpick_selector_report_load(nearpick_selector* selector, const char* identity,
                                              const nearpick_load* load) NEARPICK_NOEXCEPT;

/* ---- Time ---- */

#define NEARPICK_NEVER INT64_MAX

/* Advances ramps, holds and ejections, if that is due, and frees what pickers have let go of. */
nearpick_error* nearpick_selector_tick(nearpick_selector* selector) NEARPICK_NOEXCEPT;
/* Or NEARPICK_NEVER. Ask again after each tick and each change. Takes no lock. */
int64_t nearpick_selector_time_until_tick(const nearpick_selector* selector) NEARPICK_NOEXCEPT;

/* ---- Plans and counters ---- */

/* One endpoint's part in a plan. It and its pointers last as long as the plan. */
typedef struct nearpick_plan_entry {
  const nearpick_endpoint* endpoint;
  double share;       /* Of all the client's traffic. */
  double warmth;      /* The slow-start fraction of its weight. */
  const char* reason; /* As in `nearpick explain`: "serving", "standby", "ejected" and others. */
  const char* stage;  /* The stage that decided. */
  const char* pool;   /* The innermost named pool that it reached. */
  int32_t health;     /* The worse of its own and what the selector knows. */
} nearpick_plan_entry;

/* The plan that the pickers follow now. Immutable and thread-safe. O(endpoints). */
nearpick_error* nearpick_selector_plan(const nearpick_selector* selector,
                                       nearpick_plan** result) NEARPICK_NOEXCEPT;
void nearpick_plan_free(nearpick_plan* plan) NEARPICK_NOEXCEPT;
size_t nearpick_plan_size(const nearpick_plan* plan) NEARPICK_NOEXCEPT;
/* In identity order. These two give NULL if there is none. */
const nearpick_plan_entry* nearpick_plan_at(const nearpick_plan* plan,
                                            size_t index) NEARPICK_NOEXCEPT;
const nearpick_plan_entry* nearpick_plan_find(const nearpick_plan* plan,
                                              const char* identity) NEARPICK_NOEXCEPT;
/* This and the shares sum to 1. */
double nearpick_plan_dropped(const nearpick_plan* plan) NEARPICK_NOEXCEPT;
/* Whether a request's key counts, for hashing or affinity. If not, you need not work one out. */
bool nearpick_plan_reads_keys(const nearpick_plan* plan) NEARPICK_NOEXCEPT;
/* Whether an endpoint can be full: by the policy's limit, by its own, or under bounded load. */
bool nearpick_plan_has_limits(const nearpick_plan* plan) NEARPICK_NOEXCEPT;

/* A pool that takes traffic. */
typedef struct nearpick_active_pool {
  const char* path; /* The tiers and branches on the way, as in "priority 0 / same zone". */
  const char* why;
  double share;
  bool panic;
} nearpick_active_pool;

/* NULL past the last. */
const nearpick_active_pool* nearpick_plan_pool(const nearpick_plan* plan,
                                               size_t index) NEARPICK_NOEXCEPT;

/* `listener` hears the present plan at once, and again whenever other pools take traffic, one
 * enters or leaves panic, or traffic starts or stops being dropped. Changes within `min_interval`
 * of the last call are merged, and delivered by a tick. It runs on the thread of the change or
 * tick, one call at a time. The plan lasts for the call. NULL removes it. */
nearpick_error* nearpick_selector_set_listener(
    nearpick_selector* selector, void (*listener)(void* context, const nearpick_plan* plan),
    void* context, int64_t min_interval) NEARPICK_NOEXCEPT;

enum {
  NEARPICK_ROLE_NONE = 0,
  NEARPICK_ROLE_STANDBY = 1, /* It has no share, but retries and failover go to it. */
  NEARPICK_ROLE_ACTIVE = 2
};

typedef struct nearpick_role_change {
  const nearpick_endpoint* endpoint; /* Even if it was removed. */
  int32_t before;
  int32_t after;
} nearpick_role_change;

/* `listener` hears of the present plan at once and then of each new one, with the endpoints whose
 * role has changed, in identity order. An identity with another address or user_data is there
 * twice: the old endpoint ceases, and then the new one begins. It runs once pickers have the plan,
 * on the thread of a change or tick, one call at a time. What it is given lasts for the call. It
 * adds O(endpoints) to each change. NULL removes it. */
nearpick_error* nearpick_selector_set_plan_listener(
    nearpick_selector* selector,
    void (*listener)(void* context, const nearpick_plan* plan, const nearpick_role_change* changes,
                     size_t count),
    void* context) NEARPICK_NOEXCEPT;

/* What `nearpick explain --json` prints, for the plan that the pickers follow now. */
nearpick_error* nearpick_selector_explain(const nearpick_selector* selector,
                                          char** result) NEARPICK_NOEXCEPT;
/* That plan's warnings, each ended by a newline. Log them after an update. */
nearpick_error* nearpick_selector_warnings(const nearpick_selector* selector,
                                           char** result) NEARPICK_NOEXCEPT;
/* How many endpoints have a share or stand by: the most tries worth making. O(endpoints). */
nearpick_error* nearpick_selector_count_usable(const nearpick_selector* selector,
                                               size_t* result) NEARPICK_NOEXCEPT;
/* The counters of its leases as Prometheus text, with `labels` on every series. */
nearpick_error* nearpick_selector_metrics(const nearpick_selector* selector,
                                          const nearpick_label* labels, size_t count,
                                          char** result) NEARPICK_NOEXCEPT;

typedef struct nearpick_metrics_source {
  const nearpick_selector* selector;
  const nearpick_label* labels; /* On its series. No two may have the same. */
  size_t label_count;
} nearpick_metrics_source;

/* One page for several selectors. Their own pages cannot be joined. */
nearpick_error* nearpick_metrics(const nearpick_metrics_source* sources, size_t count,
                                 char** result) NEARPICK_NOEXCEPT;

/* Of the leases on one identity, through any view, since it joined the set. */
typedef struct nearpick_endpoint_counters {
  const char* identity;
  const char* address;
  uint64_t in_flight;
  uint64_t successes;
  uint64_t failures;
  uint64_t released; /* Ended with no verdict. */
  uint64_t ejections;
  uint64_t latency_count;
  int64_t latency_sum;
  const nearpick_load* load; /* The latest report, or NULL. */
  int64_t load_age;
  uint64_t ignored_load_reports;
  bool is_ejected;
} nearpick_endpoint_counters;

/* A copy of the counters as they are now. O(endpoints). */
nearpick_error* nearpick_selector_counters(const nearpick_selector* selector,
                                           nearpick_counters** result) NEARPICK_NOEXCEPT;
void nearpick_counters_free(nearpick_counters* counters) NEARPICK_NOEXCEPT;
/* In identity order, and NULL past the last. Lasts as long as `counters`. */
const nearpick_endpoint_counters* nearpick_counters_at(const nearpick_counters* counters,
                                                       size_t index) NEARPICK_NOEXCEPT;

/* ---- Picking. Nothing that picks, acquires, retries or ends a lease allocates. ---- */

nearpick_error* nearpick_picker_new(const nearpick_selector* selector,
                                    nearpick_picker** result) NEARPICK_NOEXCEPT;
void nearpick_picker_free(nearpick_picker* picker) NEARPICK_NOEXCEPT;
/* Lets go of the plan until the next pick, so that an idle thread holds no removed endpoint. */
void nearpick_picker_release(nearpick_picker* picker) NEARPICK_NOEXCEPT;

enum {
  NEARPICK_MISS_NO_ENDPOINTS = 0,
  NEARPICK_MISS_NONE_USABLE = 1, /* All were filtered out, unhealthy or of weight 0. */
  NEARPICK_MISS_DROPPED = 2,     /* The policy sheds this part of the traffic. */
  NEARPICK_MISS_ALL_AVOIDED = 3, /* Earlier tries and `accept` leave nowhere to go. */
  NEARPICK_MISS_ALL_FULL = 4
};

/* Why this picker last gave NULL. */
int nearpick_picker_miss(const nearpick_picker* picker) NEARPICK_NOEXCEPT;
/* Such as "none-usable". Lasts for ever. */
const char* nearpick_miss_name(int miss) NEARPICK_NOEXCEPT;

/* Follows the plan, and counts nothing. NULL on a miss. The endpoint lasts until this picker is
 * next used. `key` is for the hashing pickers and affinity, and NULL is no key. */
const nearpick_endpoint* nearpick_pick(nearpick_picker* picker, const char* key,
                                       size_t key_size) NEARPICK_NOEXCEPT;

/* The user_data of such a pick, or NULL, without reading the endpoint. */
void* nearpick_pick_user_data(nearpick_picker* picker) NEARPICK_NOEXCEPT;

/* Makes `count` picks under one plan, and returns how many found an endpoint; the others are NULL.
 * `hashes` is NULL, or has a key for each, as nearpick_hash() gives or as well mixed. */
size_t nearpick_pick_batch(nearpick_picker* picker, const uint64_t* hashes, size_t count,
                           const nearpick_endpoint** results) NEARPICK_NOEXCEPT;
size_t nearpick_pick_batch_user_data(nearpick_picker* picker, const uint64_t* hashes, size_t count,
                                     void** results) NEARPICK_NOEXCEPT;
/* What a picker makes of a key: its XXH64. */
uint64_t nearpick_hash(const char* key, size_t key_size) NEARPICK_NOEXCEPT;

/* A request in flight, in your own memory. All zeros is one that has ended. It may be moved by
 * assignment or memcpy, but only one copy may be ended. */
typedef struct nearpick_lease {
  uint64_t opaque[12];
} nearpick_lease;

/* Picks by load, within the limits, and overwrites `lease`, which you must then end. The endpoint
 * lasts until you do. On a miss, returns NULL and a lease that has ended. */
const nearpick_endpoint* nearpick_acquire(nearpick_picker* picker, const char* key, size_t key_size,
                                          nearpick_lease* lease) NEARPICK_NOEXCEPT;

#define NEARPICK_MAX_TRIES 64

/* The same, but never with the endpoint of an earlier try. `tries` are their leases, ended or not,
 * first try first. With NEARPICK_MAX_TRIES or more, it gives NEARPICK_MISS_ALL_AVOIDED. */
const nearpick_endpoint* nearpick_retry(nearpick_picker* picker, const char* key, size_t key_size,
                                        const nearpick_lease* tries, size_t try_count,
                                        nearpick_lease* lease) NEARPICK_NOEXCEPT;

enum { NEARPICK_HASHED = 1 };

/* All that one request can tell a picker. */
typedef struct nearpick_request {
  size_t size;
  const char* key;
  size_t key_size;
  uint64_t hash; /* In place of the key, under NEARPICK_HASHED. All 64 bits must be well mixed. */
  uint64_t flags;
  const nearpick_lease* tries; /* As for nearpick_retry(). */
  size_t try_count;
  /* An identity, such as a sticky cookie's. The request goes there if that endpoint is in the set,
   * has a weight, passes every hard filter, is not unhealthy or ejected, and has room; otherwise it
   * is picked as usual. */
  const char* prefer;
  size_t prefer_size;
  /* The request passes over the endpoints for which this is false, and leaves no trace on them. It
   * may be asked twice of one endpoint. */
  bool (*accept)(void* context, const nearpick_endpoint* endpoint);
  void* context;
} nearpick_request;

const nearpick_endpoint* nearpick_pick_for(nearpick_picker* picker,
                                           const nearpick_request* request) NEARPICK_NOEXCEPT;
const nearpick_endpoint* nearpick_acquire_for(nearpick_picker* picker,
                                              const nearpick_request* request,
                                              nearpick_lease* lease) NEARPICK_NOEXCEPT;

/* NULL once it has ended. */
const nearpick_endpoint* nearpick_lease_endpoint(const nearpick_lease* lease) NEARPICK_NOEXCEPT;
/* The ways to end a lease, on any thread. Ending it again does nothing. Report as failures only
 * those that are the endpoint's fault; _release gives no verdict, as for a cancelled request. */
void nearpick_lease_finish(nearpick_lease* lease, bool ok) NEARPICK_NOEXCEPT;
/* A negative latency is 0. */
void nearpick_lease_finish_timed(nearpick_lease* lease, bool ok, int64_t latency) NEARPICK_NOEXCEPT;
/* A negative latency is none. A header in the JSON or binary form may allocate. */
void nearpick_lease_finish_with_load(nearpick_lease* lease, bool ok, int64_t latency,
                                     const nearpick_load* load) NEARPICK_NOEXCEPT;
/* peakEwma takes the time since the lease began as the least that the endpoint's latency can be. If
 * only a part of that wait was the endpoint's, as when a client stalled, give that part. */
void nearpick_lease_release(nearpick_lease* lease) NEARPICK_NOEXCEPT;
void nearpick_lease_release_timed(nearpick_lease* lease, int64_t latency) NEARPICK_NOEXCEPT;
/* Gives the verdict now, and keeps the lease in flight: for a connection once it is made, or a long
 * response once it has begun. Ending it adds no second verdict. A negative latency is none. */
void nearpick_lease_report(nearpick_lease* lease, bool ok, int64_t latency) NEARPICK_NOEXCEPT;

enum {
  NEARPICK_ADVICE_KEEP = 0,
  NEARPICK_ADVICE_ENDPOINT_LEFT = 1,
  NEARPICK_ADVICE_NEARER_TIER = 2,
  NEARPICK_ADVICE_OVER_SHARE = 3,
  NEARPICK_ADVICE_KEY_MOVED = 4
};

/* Whether a long-lived connection should be made again. Ask now and then. */
int nearpick_lease_advise(nearpick_lease* lease) NEARPICK_NOEXCEPT;

#ifdef __cplusplus
}
#endif

#undef NEARPICK_NOEXCEPT

#endif /* NEARPICK_C_H_ */
