// Leases, retries, keys and time. Linked to the archives, so that it can watch operator new.

#include "check.h"

#define SECOND INT64_C(1000000000)

static long allocations = 0;
static long failing_allocation = -1;

void* __real__Znwm(size_t size);
void* __wrap__Znwm(size_t size);
void _ZSt17__throw_bad_allocv(void);

void* __wrap__Znwm(size_t size) {
  if (allocations++ == failing_allocation) _ZSt17__throw_bad_allocv();
  return __real__Znwm(size);
}

static int64_t now = 0;

static int64_t ReadClock(void* context) { return *(int64_t*)context; }

static const nearpick_options kOptions = {.size = sizeof kOptions,
                                          .context = &now,
                                          .clock = ReadClock,
                                          .seed = 1,
                                          .flags = NEARPICK_FIXED_SEED};

static void RetriesGoElsewhereAndAllocateNothing(void) {
  const long at_start = allocations;
  nearpick_selector* selector = NewSelector(
      "{endpoints: [a:1, b:1, {address: c:1, priority: 1}],"
      " policy: {stages: [priority], picker: ringHash}}",
      &kOptions);
  nearpick_picker* picker = NewPicker(selector);
  const long before = allocations;
  CHECK(before > at_start);

  const nearpick_endpoint* home = nearpick_pick(picker, "user-7 and more", 6);
  const char* other = IsAt(home, "a:1") ? "b:1" : "a:1";
  for (int i = 0; i < 20; ++i) {
    nearpick_lease tries[4];
    CHECK(nearpick_acquire(picker, "user-7", 6, &tries[0]) == home);
    nearpick_lease_finish(&tries[0], false);
    CHECK(nearpick_lease_endpoint(&tries[0]) == NULL);
    CHECK(IsAt(nearpick_retry(picker, "user-7", 6, tries, 1, &tries[1]), other));
    CHECK(IsAt(nearpick_retry(picker, "user-7", 6, tries, 2, &tries[2]), "c:1"));
    CHECK(nearpick_retry(picker, "user-7", 6, tries, 3, &tries[3]) == NULL);
    CHECK(nearpick_picker_miss(picker) == NEARPICK_MISS_ALL_AVOIDED);
    nearpick_lease_release(&tries[1]);
    nearpick_lease moved = tries[2];
    nearpick_lease_finish_timed(&moved, true, SECOND);
    nearpick_lease_finish(&moved, true);
    nearpick_lease_finish(&tries[3], true);
  }
  CHECK(allocations == before);

  const nearpick_label label = {"service", "web"};
  char* text;
  CHECK_OK(nearpick_selector_metrics(selector, &label, 1, &text));
  CHECK(strstr(text, "service=\"web\"") != NULL);
  CHECK(Holds(text, "outcome=\"success\"} 20\n"));
  nearpick_picker_free(picker);
  nearpick_selector_free(selector);
}

static void SaysWhyItMissed(void) {
  nearpick_selector* selector =
      NewSelector("{endpoints: [a:1], policy: {maxInFlight: 1}}", &kOptions);
  nearpick_picker* picker = NewPicker(selector);
  static const nearpick_lease kMany[NEARPICK_MAX_TRIES];
  nearpick_lease held, refused;
  CHECK(nearpick_retry(picker, NULL, 0, kMany, NEARPICK_MAX_TRIES, &refused) == NULL);
  CHECK(nearpick_picker_miss(picker) == NEARPICK_MISS_ALL_AVOIDED);
  CHECK(nearpick_acquire(picker, NULL, 0, &held) != NULL);
  CHECK(nearpick_acquire(picker, NULL, 0, &refused) == NULL);
  CHECK(nearpick_picker_miss(picker) == NEARPICK_MISS_ALL_FULL);
  CHECK(nearpick_lease_advise(&held) == NEARPICK_ADVICE_KEEP);
  nearpick_lease_release(&held);
  nearpick_picker_free(picker);
  nearpick_selector_free(selector);
}

static void TicksAdvanceARamp(void) {
  nearpick_selector* selector =
      NewSelector("{endpoints: [a:1], policy: {slowStart: {window: 60s}}}", &kOptions);
  CHECK(nearpick_selector_time_until_tick(selector) == NEARPICK_NEVER);
  const nearpick_endpoint_spec specs[] = {SPEC(.address = "a:1"), SPEC(.address = "b:1")};
  CHECK_OK(nearpick_selector_set_endpoints(selector, specs, 2));
  CHECK(nearpick_selector_time_until_tick(selector) < 60 * SECOND);
  now += 60 * SECOND;
  CHECK(abs(Count(selector, 1100, "b:1") - 100) <= 3);
  CHECK_OK(nearpick_selector_tick(selector));
  CHECK(Count(selector, 1100, "b:1") == 550);
  CHECK(nearpick_selector_time_until_tick(selector) == NEARPICK_NEVER);
  nearpick_selector_free(selector);
}

static void OnlyTheEndpointsPartOfACancelledWaitCounts(void) {
  nearpick_selector* selector =
      NewSelector("{endpoints: [a:1, b:1], policy: {picker: peakEwma}}", &kOptions);
  nearpick_picker* picker = NewPicker(selector);
  nearpick_request request = {.size = sizeof request, .prefer = "a:1", .prefer_size = 3};
  nearpick_lease a, b;
  nearpick_acquire_for(picker, &request, &a);
  request.prefer = "b:1";
  nearpick_acquire_for(picker, &request, &b);
  now += 5 * SECOND;
  nearpick_lease_finish_timed(&b, true, SECOND);
  nearpick_lease_release_timed(&a, SECOND / 100);
  int won = 0;
  for (int i = 0; i < 100; ++i) {
    won += IsAt(nearpick_acquire(picker, NULL, 0, &a), "a:1");
    nearpick_lease_release(&a);
  }
  CHECK(won == 50);
  nearpick_picker_free(picker);
  nearpick_selector_free(selector);
}

static void RunningOutOfMemoryIsAnError(void) {
  nearpick_selector* selector = NewSelector("endpoints: [a:1]", &kOptions);
  const nearpick_endpoint_spec spec = SPEC(.address = "b:1");
  failing_allocation = allocations;
  CHECK_ERROR(nearpick_selector_set_endpoints(selector, &spec, 1), NEARPICK_ERROR_NO_MEMORY,
              "out of memory");
  CHECK(Count(selector, 10, "a:1") == 10);
  nearpick_selector_free(selector);
}

int main(void) {
  RetriesGoElsewhereAndAllocateNothing();
  SaysWhyItMissed();
  TicksAdvanceARamp();
  OnlyTheEndpointsPartOfACancelledWaitCounts();
  RunningOutOfMemoryIsAnError();
  return 0;
}
