// The path of a request: pickers, leases and endpoints.

#include <cstring>
#include <new>
#include <span>

#include "c/boundary.h"
#include "c/input.h"
#include "c/selector.h"

struct nearpick_picker {
  nearpick::Picker picker;
  bool had_too_many_tries = false;  // Of the last miss.
};

namespace nearpick::c {
namespace {

// The spare room lets a Lease grow. It must stay empty when all zeros, and movable by memcpy.
static_assert(sizeof(Lease) <= sizeof(nearpick_lease));
static_assert(alignof(nearpick_lease) % alignof(Lease) == 0);
static_assert(NEARPICK_MISS_NO_ENDPOINTS == static_cast<int>(Miss::kNoEndpoints) &&
              NEARPICK_MISS_NONE_USABLE == static_cast<int>(Miss::kNoneUsable) &&
              NEARPICK_MISS_DROPPED == static_cast<int>(Miss::kDropped) &&
              NEARPICK_MISS_ALL_AVOIDED == static_cast<int>(Miss::kAllAvoided) &&
              NEARPICK_MISS_ALL_FULL == static_cast<int>(Miss::kAllFull));
static_assert(NEARPICK_ADVICE_KEEP == static_cast<int>(Advice::kKeep) &&
              NEARPICK_ADVICE_ENDPOINT_LEFT == static_cast<int>(Advice::kEndpointLeft) &&
              NEARPICK_ADVICE_NEARER_TIER == static_cast<int>(Advice::kNearerTier) &&
              NEARPICK_ADVICE_OVER_SHARE == static_cast<int>(Advice::kOverShare) &&
              NEARPICK_ADVICE_KEY_MOVED == static_cast<int>(Advice::kKeyMoved));

const Endpoint& Unwrap(const nearpick_endpoint* endpoint) {
  return *reinterpret_cast<const Endpoint*>(endpoint);
}

Lease& Unwrap(nearpick_lease* lease) { return *std::launder(reinterpret_cast<Lease*>(lease)); }

const Lease& Unwrap(const nearpick_lease* lease) {
  return *std::launder(reinterpret_cast<const Lease*>(lease));
}

RequestKey KeyOf(const char* key, std::size_t size) {
  return key != nullptr ? RequestKey(std::string_view(key, size)) : RequestKey();
}

const nearpick_endpoint* Answer(nearpick_picker* picker, const Endpoint* endpoint) {
  if (endpoint == nullptr) picker->had_too_many_tries = false;
  return Wrap(endpoint);
}

// Calls `pick` with the request as PickOptions, unless it has had too many tries.
template <typename Pick>
const nearpick_endpoint* PickFor(nearpick_picker* picker, const nearpick_request& request,
                                 Pick pick) {
  if (request.try_count >= NEARPICK_MAX_TRIES) {
    picker->had_too_many_tries = true;
    return nullptr;
  }
  // Avoid needs them side by side, without the spare room. The copies are read, and never ended.
  alignas(Lease) std::byte packed[NEARPICK_MAX_TRIES * sizeof(Lease)];
  for (std::size_t i = 0; i < request.try_count; ++i) {
    std::memcpy(packed + i * sizeof(Lease), &request.tries[i], sizeof(Lease));
  }
  PickOptions options = {.key = (request.flags & NEARPICK_HASHED) != 0
                                    ? RequestKey::Hashed(request.hash)
                                    : KeyOf(request.key, request.key_size)};
  if (request.try_count != 0) {
    options.avoid =
        std::span(std::launder(reinterpret_cast<const Lease*>(packed)), request.try_count);
  }
  if (request.prefer != nullptr) options.prefer = {request.prefer, request.prefer_size};
  const auto accepts = [&request](const Endpoint& endpoint) {
    return request.accept(request.context, Wrap(&endpoint));
  };
  if (request.accept != nullptr) options.accept = accepts;
  return Answer(picker, pick(options));
}

const nearpick_endpoint* AcquireFor(nearpick_picker* picker, const nearpick_request& request,
                                    nearpick_lease* lease) {
  const nearpick_endpoint* endpoint = PickFor(picker, request, [&](const PickOptions& options) {
    return (new (lease) Lease(picker->picker.Acquire(options)))->endpoint();
  });
  if (request.try_count >= NEARPICK_MAX_TRIES) *lease = {};
  return endpoint;
}

template <typename Result>
std::size_t PickBatch(nearpick_picker* picker, const std::uint64_t* hashes, std::span<Result> out) {
  picker->had_too_many_tries = false;
  return hashes != nullptr ? picker->picker.PickBatch({hashes, out.size()}, out)
                           : picker->picker.PickBatch(out);
}

}  // namespace
}  // namespace nearpick::c

namespace c = nearpick::c;

nearpick_error* nearpick_picker_new(const nearpick_selector* selector,
                                    nearpick_picker** result) noexcept {
  *result = nullptr;
  return c::Run([&] {
    // NOLINTNEXTLINE(bugprone-unhandled-exception-at-new): Run() catches it.
    *result = new nearpick_picker{selector->view().NewPicker()};
    return absl::OkStatus();
  });
}

void nearpick_picker_free(nearpick_picker* picker) noexcept { delete picker; }

void nearpick_picker_release(nearpick_picker* picker) noexcept { picker->picker.Release(); }

int nearpick_picker_miss(const nearpick_picker* picker) noexcept {
  if (picker->had_too_many_tries) return NEARPICK_MISS_ALL_AVOIDED;
  return static_cast<int>(picker->picker.miss());
}

const char* nearpick_miss_name(int miss) noexcept {
  if (miss < NEARPICK_MISS_NO_ENDPOINTS || miss > NEARPICK_MISS_ALL_FULL) return "unknown";
  return nearpick::MissName(static_cast<nearpick::Miss>(miss)).data();  // A whole literal.
}

const nearpick_endpoint* nearpick_pick(nearpick_picker* picker, const char* key,
                                       size_t key_size) noexcept {
  if (key == nullptr) return c::Answer(picker, picker->picker.Pick());
  return c::Answer(picker, picker->picker.Pick({.key = c::KeyOf(key, key_size)}));
}

void* nearpick_pick_user_data(nearpick_picker* picker) noexcept {
  void* user_data = picker->picker.PickUserData();
  if (user_data == nullptr) picker->had_too_many_tries = false;
  return user_data;
}

size_t nearpick_pick_batch(nearpick_picker* picker, const uint64_t* hashes, size_t count,
                           const nearpick_endpoint** results) noexcept {
  const std::span out(reinterpret_cast<const nearpick::Endpoint**>(results), count);
  const size_t found = c::PickBatch(picker, hashes, out);
  // Or link-time optimization could take the stores for those of another type than the host reads.
  __asm__ volatile("" : : "r"(results) : "memory");
  return found;
}

size_t nearpick_pick_batch_user_data(nearpick_picker* picker, const uint64_t* hashes, size_t count,
                                     void** results) noexcept {
  return c::PickBatch(picker, hashes, std::span(results, count));
}

uint64_t nearpick_hash(const char* key, size_t key_size) noexcept {
  return nearpick::RequestKey(std::string_view(key, key_size)).hash();
}

const nearpick_endpoint* nearpick_acquire(nearpick_picker* picker, const char* key, size_t key_size,
                                          nearpick_lease* lease) noexcept {
  const auto* made = new (lease)
      nearpick::Lease(key == nullptr ? picker->picker.Acquire()
                                     : picker->picker.Acquire({.key = c::KeyOf(key, key_size)}));
  return c::Answer(picker, made->endpoint());
}

const nearpick_endpoint* nearpick_retry(nearpick_picker* picker, const char* key, size_t key_size,
                                        const nearpick_lease* tries, size_t try_count,
                                        nearpick_lease* lease) noexcept {
  if (try_count == 0) return nearpick_acquire(picker, key, key_size, lease);
  nearpick_request request = {};
  request.key = key;
  request.key_size = key_size;
  request.tries = tries;
  request.try_count = try_count;
  return c::AcquireFor(picker, request, lease);
}

const nearpick_endpoint* nearpick_pick_for(nearpick_picker* picker,
                                           const nearpick_request* request) noexcept {
  return c::PickFor(picker, c::CopySized(request), [&](const nearpick::PickOptions& options) {
    return picker->picker.Pick(options);
  });
}

const nearpick_endpoint* nearpick_acquire_for(nearpick_picker* picker,
                                              const nearpick_request* request,
                                              nearpick_lease* lease) noexcept {
  return c::AcquireFor(picker, c::CopySized(request), lease);
}

const nearpick_endpoint* nearpick_lease_endpoint(const nearpick_lease* lease) noexcept {
  return c::Wrap(c::Unwrap(lease).endpoint());
}

void nearpick_lease_finish(nearpick_lease* lease, bool ok) noexcept { c::Unwrap(lease).Finish(ok); }

void nearpick_lease_finish_timed(nearpick_lease* lease, bool ok, int64_t latency) noexcept {
  c::Unwrap(lease).Finish(ok, absl::Nanoseconds(latency));
}

void nearpick_lease_finish_with_load(nearpick_lease* lease, bool ok, int64_t latency,
                                     const nearpick_load* load) noexcept {
  const nearpick::LoadReport report = c::ReportOf(c::CopySized(load));
  if (latency < 0) return c::Unwrap(lease).Finish(ok, report);
  c::Unwrap(lease).Finish(ok, absl::Nanoseconds(latency), report);
}

void nearpick_lease_release(nearpick_lease* lease) noexcept { c::Unwrap(lease).Release(); }

void nearpick_lease_release_timed(nearpick_lease* lease, int64_t latency) noexcept {
  c::Unwrap(lease).Release(absl::Nanoseconds(latency));
}

void nearpick_lease_report(nearpick_lease* lease, bool ok, int64_t latency) noexcept {
  if (latency < 0) return c::Unwrap(lease).Report(ok);
  c::Unwrap(lease).Report(ok, absl::Nanoseconds(latency));
}

int nearpick_lease_advise(nearpick_lease* lease) noexcept {
  nearpick::Advice advice = nearpick::Advice::kKeep;  // Without memory, the host will ask again.
  nearpick_error_free(c::Run([&] {
    advice = c::Unwrap(lease).Advise();
    return absl::OkStatus();
  }));
  return static_cast<int>(advice);
}

const char* nearpick_endpoint_address(const nearpick_endpoint* endpoint) noexcept {
  return c::Unwrap(endpoint).address.c_str();
}

const char* nearpick_endpoint_identity(const nearpick_endpoint* endpoint) noexcept {
  return c::Unwrap(endpoint).identity.c_str();
}

const char* nearpick_endpoint_name(const nearpick_endpoint* endpoint) noexcept {
  return c::Unwrap(endpoint).name.c_str();
}

const char* nearpick_endpoint_node(const nearpick_endpoint* endpoint) noexcept {
  return c::Unwrap(endpoint).node.c_str();
}

const char* nearpick_endpoint_zone(const nearpick_endpoint* endpoint) noexcept {
  return c::Unwrap(endpoint).zone.c_str();
}

const char* nearpick_endpoint_region(const nearpick_endpoint* endpoint) noexcept {
  return c::Unwrap(endpoint).region.c_str();
}

const char* nearpick_endpoint_subzone(const nearpick_endpoint* endpoint) noexcept {
  return c::Unwrap(endpoint).subzone.c_str();
}

uint32_t nearpick_endpoint_weight(const nearpick_endpoint* endpoint) noexcept {
  return c::Unwrap(endpoint).weight;
}

uint32_t nearpick_endpoint_priority(const nearpick_endpoint* endpoint) noexcept {
  return c::Unwrap(endpoint).priority;
}

const char* nearpick_endpoint_label(const nearpick_endpoint* endpoint, const char* key) noexcept {
  // A look-up would have to allocate a string for the key.
  for (const auto& [name, value] : c::Unwrap(endpoint).labels) {
    if (name == key) return value.c_str();
  }
  return nullptr;
}

void* nearpick_endpoint_user_data(const nearpick_endpoint* endpoint) noexcept {
  return c::Unwrap(endpoint).user_data.get();
}

uintptr_t nearpick_endpoint_user_value(const nearpick_endpoint* endpoint) noexcept {
  return reinterpret_cast<uintptr_t>(c::Unwrap(endpoint).user_data.get());
}
