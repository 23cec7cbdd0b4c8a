// What a host does beside picking: batches, views, listeners, plans, load and reloads.

#include <math.h>

#include "check.h"

#define ZONES                                                     \
  "endpoints: [{address: 'a:1', zone: east, labels: {v: one}},\n" \
  "            {address: 'b:1', zone: west, labels: {v: two}, weight: 3}]\n"

typedef struct {
  int attached;
  int detached;
  int64_t now;
  int64_t wait;  // What on_earlier_tick last said.
  int heard;
  double share;  // Of a:1, when the listener last heard.
} Host;

static const char* Attach(void* context, const nearpick_endpoint* endpoint, void** user_data) {
  (void)endpoint;
  (void)user_data;
  ((Host*)context)->attached++;
  return NULL;
}

static void Detach(void* context, void* user_data) {
  (void)user_data;
  ((Host*)context)->detached++;
}

static int64_t Now(void* context) { return ((Host*)context)->now; }

static void OnEarlierTick(void* context, int64_t wait) { ((Host*)context)->wait = wait; }

static bool IsNear(double value, double wanted) {
  return value > wanted - 1e-9 && value < wanted + 1e-9;
}

// -1 if it is not in the set.
static double ShareOf(const nearpick_selector* selector, const char* identity) {
  nearpick_plan* plan;
  CHECK_OK(nearpick_selector_plan(selector, &plan));
  const nearpick_plan_entry* entry = nearpick_plan_find(plan, identity);
  const double share = entry != NULL ? entry->share : -1;
  nearpick_plan_free(plan);
  return share;
}

static nearpick_error* SetPolicy(nearpick_selector* selector, const char* text) {
  nearpick_config* config = Parse(text);
  nearpick_error* error = nearpick_selector_set_policy(selector, config, NULL);
  nearpick_config_free(config);
  return error;
}

static nearpick_error* Reload(nearpick_selector* selector, const char* text) {
  nearpick_config* config = Parse(text);
  nearpick_error* error = nearpick_selector_reload(selector, config, NULL);
  nearpick_config_free(config);
  return error;
}

static void GivesSharesWithoutJson(void) {
  nearpick_selector* selector =
      NewSelector(ZONES "client: {zone: east}\npolicy: {stages: [preferSameZone]}", NULL);
  nearpick_plan* plan;
  CHECK_OK(nearpick_selector_plan(selector, &plan));
  nearpick_selector_free(selector);
  CHECK(nearpick_plan_size(plan) == 2 && nearpick_plan_at(plan, 2) == NULL);
  CHECK(nearpick_plan_find(plan, "c:1") == NULL && nearpick_plan_dropped(plan) == 0);
  const nearpick_plan_entry* near = nearpick_plan_at(plan, 0);
  const nearpick_plan_entry* far = nearpick_plan_find(plan, "b:1");
  CHECK(IsAt(near->endpoint, "a:1") && near->share == 1 && strcmp(near->pool, "same zone") == 0);
  CHECK(far->share == 0 && strcmp(far->reason, "standby") == 0);
  CHECK(nearpick_endpoint_weight(far->endpoint) == 3);
  CHECK(strcmp(nearpick_plan_pool(plan, 0)->path, "same zone") == 0);
  CHECK(nearpick_plan_pool(plan, 1) == NULL);
  nearpick_plan_free(plan);
}

static void SaysWhatRequestsNeedNotWorkOut(void) {
  const struct {
    const char* text;
    bool reads_keys;
    bool has_limits;
  } rows[] = {
      {ZONES "policy: {picker: peakEwma}", false, false},
      {ZONES "policy: {picker: maglev}", true, false},
      {ZONES "policy: {affinity: {}}", true, false},
      {ZONES "policy: {picker: {ringHash: {maxOverload: 0.2}}}", true, true},
      {ZONES "policy: {maxInFlight: 2}", false, true},
      {"endpoints: [{address: 'a:1', maxInFlight: 2}, 'b:1']", false, true},
  };
  for (size_t i = 0; i < sizeof rows / sizeof *rows; ++i) {
    nearpick_selector* selector = NewSelector(rows[i].text, NULL);
    nearpick_plan* plan;
    CHECK_OK(nearpick_selector_plan(selector, &plan));
    CHECK(nearpick_plan_reads_keys(plan) == rows[i].reads_keys);
    CHECK(nearpick_plan_has_limits(plan) == rows[i].has_limits);
    nearpick_plan_free(plan);
    nearpick_selector_free(selector);
  }
}

static void SettingAPolicyKeepsTheClientAndTheDemand(void) {
  nearpick_selector* selector = NewSelector(ZONES "client: {zone: east}", NULL);
  CHECK_OK(SetPolicy(selector, "policy: {stages: [preferSameZone]}"));
  CHECK(ShareOf(selector, "a:1") == 1);
  const nearpick_client east = {.size = sizeof east, .zone = "east"};
  const nearpick_client west = {.size = sizeof west, .zone = "west"};
  CHECK_OK(nearpick_selector_set_client(selector, &west));
  CHECK(ShareOf(selector, "b:1") == 1);

  // East may carry 1.2 times its quarter of all traffic, and sends half of it.
  nearpick_demand demand[] = {{&east, 1, false}, {&west, 1, false}};
  CHECK_OK(nearpick_selector_set_demand(selector, demand, 2));
  CHECK_OK(SetPolicy(selector, "{policy: {stages: [nearest]}, client: {zone: east}}"));
  CHECK(IsNear(ShareOf(selector, "a:1"), 0.6));
  demand[0].amount = 3;
  CHECK_OK(nearpick_selector_set_demand(selector, demand, 2));
  CHECK(IsNear(ShareOf(selector, "a:1"), 0.4));
  demand[1].place = NULL;
  CHECK_ERROR(nearpick_selector_set_demand(selector, demand, 2), NEARPICK_ERROR_INVALID,
              "demand[1].place");
  nearpick_selector_free(selector);
}

static void AppliesABatchWholeOrNotAtAll(void) {
  Host host = {0};
  const nearpick_options options = {.size = sizeof options,
                                    .context = &host,
                                    .attach = Attach,
                                    .detach = Detach,
                                    .flags = NEARPICK_MANUAL_TICKS};
  nearpick_selector* selector = NewSelector("endpoints: ['a:1', 'b:1', 'c:1']", &options);
  const char* gone = "a:1";
  nearpick_endpoint_spec specs[] = {SPEC(.address = "b:1"),
                                    SPEC(.address = "d:1", .user_value = 7)};
  specs[0].weight = 3;
  nearpick_health_report report = {"x:1", NEARPICK_UNHEALTHY};
  const nearpick_changes changes = {sizeof changes, &gone, 1, specs, 2, &report, 1};
  CHECK_ERROR(nearpick_selector_apply(selector, &changes), NEARPICK_ERROR_NOT_FOUND, "x:1");
  CHECK(ShareOf(selector, "d:1") == -1 && host.attached - host.detached == 3);

  report.identity = "c:1";
  host = (Host){0};
  CHECK_OK(nearpick_selector_apply(selector, &changes));
  CHECK_OK(nearpick_selector_tick(selector));
  CHECK(host.attached == 1 && host.detached == 1);
  CHECK(ShareOf(selector, "a:1") == -1 && ShareOf(selector, "b:1") == 0.75);
  nearpick_plan* plan;
  CHECK_OK(nearpick_selector_plan(selector, &plan));
  CHECK(nearpick_endpoint_user_value(nearpick_plan_find(plan, "d:1")->endpoint) == 7);
  CHECK(nearpick_plan_find(plan, "c:1")->health == NEARPICK_UNHEALTHY);
  nearpick_plan_free(plan);

  specs[1].user_data = &host;
  CHECK_ERROR(nearpick_selector_apply(selector, &changes), NEARPICK_ERROR_INVALID,
              "upsert[1].user_value");
  nearpick_selector_free(selector);
  CHECK(host.detached == 4);
}

static void ViewsAndSubsetsFollowTheirSelector(void) {
  nearpick_selector* selector =
      NewSelector(ZONES "policy: {stages: [{subsets: {selectors: [[v]]}}]}", NULL);
  nearpick_config* config = Parse("policy: {stages: [preferSameZone]}");
  const nearpick_query query = {.size = sizeof query, .zone = "east"};
  const nearpick_label two = {"v", "two"};
  nearpick_selector *view, *subset;
  CHECK_OK(nearpick_selector_new_view(selector, config, &query, &view));
  CHECK_OK(nearpick_selector_new_subset(selector, &two, 1, &subset));
  CHECK(Count(view, 8, "a:1") == 8 && Count(subset, 8, "b:1") == 8);
  CHECK_ERROR(nearpick_selector_update(view, config, NULL), NEARPICK_ERROR_INVALID, "is a view");
  CHECK_ERROR(nearpick_selector_tick(subset), NEARPICK_ERROR_INVALID, "is a view");
  nearpick_config_free(config);

  CHECK_OK(nearpick_selector_set_health(selector, "a:1", NEARPICK_UNHEALTHY));
  nearpick_selector_free(selector);
  CHECK(Count(view, 8, "b:1") == 8);
  nearpick_selector_free(view);
  nearpick_selector_free(subset);
}

static void Hear(void* context, const nearpick_plan* plan) {
  Host* host = context;
  host->heard++;
  host->share = nearpick_plan_find(plan, "a:1")->share;
}

static void TellsOfChangesAndOfEarlierTicks(void) {
  Host host = {.wait = -1};
  const nearpick_options options = {
      .size = sizeof options, .context = &host, .clock = Now, .on_earlier_tick = OnEarlierTick};
  nearpick_selector* selector =
      NewSelector(ZONES "client: {zone: east}\npolicy: {stages: [preferSameZone]}", &options);
  CHECK_OK(nearpick_selector_set_listener(selector, Hear, &host, 1000));
  CHECK(host.heard == 1 && host.share == 1);
  CHECK_OK(nearpick_selector_set_health(selector, "a:1", NEARPICK_UNHEALTHY));
  CHECK(host.heard == 1 && host.wait == 1000);
  host.now += host.wait;
  CHECK_OK(nearpick_selector_tick(selector));
  CHECK(host.heard == 2 && host.share == 0);

  CHECK_OK(nearpick_selector_set_listener(selector, NULL, NULL, 0));
  host.now += 5000;
  CHECK_OK(nearpick_selector_set_health(selector, "a:1", NEARPICK_HEALTHY));
  CHECK(host.heard == 2);
  nearpick_selector_free(selector);
}

static void HearRoles(void* context, const nearpick_plan* plan, const nearpick_role_change* changes,
                      size_t count) {
  char* text = context;
  text += sprintf(text, "%zu:", nearpick_plan_size(plan));
  for (size_t i = 0; i < count; i++) {
    text += sprintf(text, " %s %d>%d", nearpick_endpoint_address(changes[i].endpoint),
                    changes[i].before, changes[i].after);
  }
}

static void TellsWhichEndpointsChangeTheirRole(void) {
  nearpick_selector* selector =
      NewSelector(ZONES "client: {zone: east}\npolicy: {stages: [preferSameZone]}", NULL);
  char heard[100];
  CHECK_OK(nearpick_selector_set_plan_listener(selector, HearRoles, heard));
  CHECK(strcmp(heard, "2: a:1 0>2 b:1 0>1") == 0);
  const char* gone = "a:1";
  const nearpick_changes changes = {.size = sizeof changes, .remove = &gone, .remove_count = 1};
  CHECK_OK(nearpick_selector_apply(selector, &changes));
  CHECK(strcmp(heard, "1: a:1 2>0 b:1 1>2") == 0);
  nearpick_endpoint_spec spec = SPEC(.address = "b:1", .user_value = 7);
  CHECK_OK(nearpick_selector_set_endpoints(selector, &spec, 1));
  CHECK(strcmp(heard, "1: b:1 2>0 b:1 0>2") == 0);
  spec.weight = 2;
  CHECK_OK(nearpick_selector_set_endpoints(selector, &spec, 1));
  CHECK(strcmp(heard, "1:") == 0);
  nearpick_selector_free(selector);
}

static void PeersDivideAnAperture(void) {
  nearpick_selector* selector = NewSelector("endpoints: ['a:1', 'b:1', 'c:1', 'd:1']", NULL);
  nearpick_client client = {.size = sizeof client, .peer_index = 0, .peer_count = 4};
  CHECK_OK(nearpick_selector_set_client(selector, &client));
  CHECK_OK(SetPolicy(selector, "policy: {stages: [{aperture: {size: 1}}]}"));
  int users = 0;
  for (; client.peer_index < 4; client.peer_index++) {
    CHECK_OK(nearpick_selector_set_client(selector, &client));
    users += IsNear(ShareOf(selector, "a:1"), 1);
  }
  CHECK(users == 1);
  CHECK_ERROR(nearpick_selector_set_client(selector, &client), NEARPICK_ERROR_INVALID, "peer");
  nearpick_selector_free(selector);
}

static void TakesAKeyThatIsAlreadyHashed(void) {
  nearpick_selector* selector =
      NewSelector("{endpoints: ['a:1', 'b:1', 'c:1', 'd:1'], policy: {picker: maglev}}", NULL);
  nearpick_picker* picker = NewPicker(selector);
  // The published XXH64 of the empty text.
  nearpick_request request = {
      .size = sizeof request, .hash = 0xef46db3751d8e999, .flags = NEARPICK_HASHED};
  const nearpick_endpoint* home = nearpick_pick(picker, "", 0);
  for (int i = 0; i < 20; i++) CHECK(nearpick_pick_for(picker, &request) == home);
  nearpick_lease tries[2];
  CHECK(nearpick_acquire_for(picker, &request, &tries[0]) == home);
  request.tries = tries;
  request.try_count = 1;
  const nearpick_endpoint* second = nearpick_acquire_for(picker, &request, &tries[1]);
  CHECK(second != NULL && second != home);
  for (int i = 0; i < 2; i++) nearpick_lease_release(&tries[i]);
  nearpick_picker_free(picker);
  nearpick_selector_free(selector);
}

static bool IsNot(void* address, const nearpick_endpoint* endpoint) {
  return !IsAt(endpoint, address);
}

static void PrefersAcceptsAndReportsEarly(void) {
  nearpick_selector* selector = NewSelector(ZONES "policy: {maxInFlight: 1}", NULL);
  nearpick_picker* picker = NewPicker(selector);
  char shunned[] = "b:1";
  const nearpick_request sticky = {.size = sizeof sticky, .prefer = "a:1; more", .prefer_size = 3};
  const nearpick_request choosy = {.size = sizeof choosy, .accept = IsNot, .context = shunned};
  for (int i = 0; i < 8; i++) {
    CHECK(IsAt(nearpick_pick_for(picker, &sticky), "a:1"));
    CHECK(IsAt(nearpick_pick_for(picker, &choosy), "a:1"));
  }
  nearpick_lease held, other;
  CHECK(IsAt(nearpick_acquire_for(picker, &sticky, &held), "a:1"));
  nearpick_lease_report(&held, true, 5);
  CHECK(nearpick_acquire_for(picker, &choosy, &other) == NULL);
  CHECK(IsAt(nearpick_acquire_for(picker, &sticky, &other), "b:1"));
  nearpick_lease_release(&other);

  nearpick_counters* counters;
  CHECK_OK(nearpick_selector_counters(selector, &counters));
  const nearpick_endpoint_counters* a = nearpick_counters_at(counters, 0);
  CHECK(a->in_flight == 1 && a->successes == 1 && a->latency_sum == 5);
  nearpick_counters_free(counters);
  nearpick_lease_release(&held);
  nearpick_picker_free(picker);
  nearpick_selector_free(selector);
}

static void PicksBatchesAndUserData(void) {
  nearpick_selector* selector = NewSelector("policy: {picker: maglev}", NULL);
  nearpick_picker* picker = NewPicker(selector);
  enum { kCount = 100 };
  const nearpick_endpoint* endpoints[kCount];
  CHECK(nearpick_pick_batch(picker, NULL, kCount, endpoints) == 0 && endpoints[kCount - 1] == NULL);

  int objects[2];
  const nearpick_endpoint_spec specs[] = {SPEC(.address = "a:1", .user_data = &objects[0]),
                                          SPEC(.address = "b:1", .user_data = &objects[1])};
  CHECK_OK(nearpick_selector_set_endpoints(selector, specs, 2));
  char keys[kCount];
  uint64_t hashes[kCount];
  void* data[kCount];
  for (int i = 0; i < kCount; i++) {
    keys[i] = (char)i;
    hashes[i] = nearpick_hash(&keys[i], 1);
  }
  CHECK(nearpick_pick_batch(picker, hashes, kCount, endpoints) == kCount);
  CHECK(nearpick_pick_batch_user_data(picker, hashes, kCount, data) == kCount);
  for (int i = 0; i < kCount; i++) {
    CHECK(endpoints[i] == nearpick_pick(picker, &keys[i], 1));
    CHECK(data[i] == nearpick_endpoint_user_data(endpoints[i]));
  }
  CHECK_OK(nearpick_selector_set_health(selector, "a:1", NEARPICK_UNHEALTHY));
  CHECK(nearpick_pick_user_data(picker) == &objects[1]);
  CHECK(nearpick_pick_batch_user_data(picker, NULL, 1, data) == 1 && data[0] == &objects[1]);
  nearpick_picker_free(picker);
  nearpick_selector_free(selector);
}

static void TakesLoadReports(void) {
  Host host = {0};
  const nearpick_options options = {.size = sizeof options, .context = &host, .clock = Now};
  nearpick_selector* selector =
      NewSelector("endpoints: ['a:1', {address: 'b:1', weight: 0}]", &options);
  nearpick_load load = {
      .size = sizeof load, .given = NEARPICK_LOAD_UTILIZATION, .utilization = 0.5};
  char* header;
  CHECK_OK(nearpick_load_to_header(&load, &header));
  const nearpick_load heard = {
      .size = sizeof heard, .header = header, .header_size = strlen(header)};
  nearpick_picker* picker = NewPicker(selector);
  nearpick_lease lease;
  nearpick_acquire(picker, NULL, 0, &lease);
  nearpick_lease_finish_with_load(&lease, true, 300, &heard);
  nearpick_string_free(header);
  load.utilization = NAN;
  CHECK_OK(nearpick_selector_report_load(selector, "b:1", &load));
  CHECK_OK(nearpick_selector_report_load(selector, "unknown", &load));
  host.now += 2000000000;
  CHECK_OK(nearpick_selector_tick(selector));

  nearpick_counters* counters;
  CHECK_OK(nearpick_selector_counters(selector, &counters));
  const nearpick_endpoint_counters* a = nearpick_counters_at(counters, 0);
  const nearpick_endpoint_counters* b = nearpick_counters_at(counters, 1);
  CHECK(a->successes == 1 && a->latency_sum == 300);
  CHECK(a->load->given == NEARPICK_LOAD_UTILIZATION && a->load->utilization == 0.5);
  CHECK(b->load == NULL && b->ignored_load_reports == 1);
  CHECK(nearpick_counters_at(counters, 2) == NULL);
  nearpick_counters_free(counters);
  nearpick_picker_free(picker);
  nearpick_selector_free(selector);
}

static void SeveralSelectorsMakeOnePage(void) {
  nearpick_selector* web = NewSelector("endpoints: ['a:1']", NULL);
  nearpick_selector* db = NewSelector("endpoints: ['a:1']", NULL);
  const nearpick_label labels[] = {{"service", "web"}, {"service", "db"}};
  nearpick_metrics_source sources[] = {{web, &labels[0], 1}, {db, &labels[1], 1}};
  char* page;
  CHECK_OK(nearpick_metrics(sources, 2, &page));
  const char* type = "# TYPE nearpick_in_flight";
  CHECK(strstr(strstr(page, type) + 1, type) == NULL);
  CHECK(Holds(page, "} 0\nnearpick_in_flight{service=\"db\""));
  sources[1].labels = labels;
  CHECK_ERROR(nearpick_metrics(sources, 2, &page), NEARPICK_ERROR_INVALID, "two Selectors");
  nearpick_selector_free(web);
  nearpick_selector_free(db);
}

static void AReloadRefusesAFileThatWasCut(void) {
  nearpick_selector* selector = NewSelector(ZONES "policy: {picker: roundRobin}", NULL);
  CHECK_ERROR(Reload(selector, "endpoints:\n"), NEARPICK_ERROR_INVALID, "\"endpoints: []\"");
  CHECK_ERROR(Reload(selector, ZONES), NEARPICK_ERROR_INVALID, "\"policy: {}\"");
  CHECK(ShareOf(selector, "a:1") == 0.5);
  CHECK_OK(Reload(selector, ZONES "policy: {}"));
  CHECK(ShareOf(selector, "a:1") == 0.25);
  CHECK_OK(Reload(selector, "endpoints: []\npolicy: {}"));
  CHECK(ShareOf(selector, "a:1") == -1);
  nearpick_selector_free(selector);
}

int main(void) {
  GivesSharesWithoutJson();
  SaysWhatRequestsNeedNotWorkOut();
  SettingAPolicyKeepsTheClientAndTheDemand();
  AppliesABatchWholeOrNotAtAll();
  ViewsAndSubsetsFollowTheirSelector();
  TellsOfChangesAndOfEarlierTicks();
  TellsWhichEndpointsChangeTheirRole();
  PeersDivideAnAperture();
  TakesAKeyThatIsAlreadyHashed();
  PrefersAcceptsAndReportsEarly();
  PicksBatchesAndUserData();
  TakesLoadReports();
  SeveralSelectorsMakeOnePage();
  AReloadRefusesAFileThatWasCut();
  return 0;
}
