// The placements that Envoy's own tests expect, from tests/cases/envoy-hash-vectors.json.

#include <fstream>
#include <limits>
#include <nlohmann/json.hpp>

#include "core/requests.h"
#include "tables/maglev.h"
#include "tables/ring.h"

namespace nearpick::test {
namespace {

using internal::Ring;
using Json = nlohmann::json;

Json Cases(const char* kind) {
  std::ifstream file(NEARPICK_SOURCE_DIR "/tests/cases/envoy-hash-vectors.json");
  return Json::parse(file).at(kind);
}

std::uint64_t Big(const Json& decimal) { return std::stoull(decimal.get<std::string>()); }

// One case's hosts, each with its index as its identity.
struct Hosts {
  explicit Hosts(const Json& each) {
    const auto localities = each.value("locality_weights", std::vector<double>{1});
    double total = 0;
    for (const double weight : localities) total += weight;
    std::vector<double> sums(localities.size());
    for (const Json& host : each["hosts"]) {
      sums.at(host.value("locality", 0U)) += host["weight"].get<double>();
    }
    for (const Json& host : each["hosts"]) {
      const unsigned locality = host.value("locality", 0U);
      if (localities[locality] > 0) {
        indices.push_back(endpoints.size());
        sites.push_back(
            {host.at(host.contains("hash_key") ? "hash_key" : "address")
                 .get_ref<const std::string&>(),
             host["weight"].get<double>() * (localities[locality] / total) / sums[locality], 1});
      }
      endpoints.push_back({.address = host["address"],
                           .identity = std::to_string(endpoints.size()),
                           .weight = host["weight"],
                           .hash_key = host.value("hash_key", "")});
    }
  }

  std::vector<Endpoint> endpoints;
  std::vector<internal::HashMember> sites;  // Points into the case.
  std::vector<std::size_t> indices;         // Of the sites' hosts.
};

// Calls check(host of a hash) for the table and, unless it is one table across weighted localities,
// for a Selector too.
template <typename Table, typename Check>
void ThroughBoth(const Json& each, const Hosts& hosts, const Table& table, const AnyPicker& kind,
                 const Check& check) {
  SCOPED_TRACE(each["test"].get<std::string>());
  check([&](std::uint64_t hash) { return hosts.indices.at(table.At(hash)); });
  if (each.contains("locality_weights")) return;
  Rig rig({.picker = kind});
  ASSERT_OK(rig.selector.Update(hosts.endpoints));
  Picker picker = rig.selector.NewPicker();
  check([&](std::uint64_t hash) {
    return std::stoul(Who(picker.Pick({.key = RequestKey::Hashed(hash)})));
  });
}

// A case's "retries" are not checked. Envoy rehashes or steps on, and can come back to the host
// that failed; our order is another, which never does.
TEST(EnvoyHashes, MaglevFillsTheSameTable) {
  const Json cases = Cases("maglev");
  ASSERT_EQ(cases.size(), 5);
  for (const Json& each : cases) {
    const Hosts hosts(each);
    const std::uint32_t size = each["table_size"];
    ThroughBoth(each, hosts, internal::MaglevTable(hosts.sites, size), Maglev{.table_size = size},
                [&](const auto& host_of) {
                  for (std::uint32_t hash = 0; hash < 3 * size; ++hash) {
                    EXPECT_EQ(host_of(hash), each["table"][hash % size].get<std::size_t>());
                  }
                });
  }
}

template <typename HostOf>
void CheckRing(const Json& each, const HostOf& host_of) {
  const Json points = each.value("ring", Json::array());
  for (std::size_t i = 0; i < points.size(); ++i) {
    const std::uint64_t place = Big(points[i][0]);
    EXPECT_EQ(host_of(place), points[i][1].get<std::size_t>());
    EXPECT_EQ(host_of(place + 1), points[(i + 1) % points.size()][1].get<std::size_t>());
  }
  for (const Json& pick : each.value("picks", Json::array())) {
    if (pick.value("attempt", 0) > 0) continue;
    EXPECT_EQ(host_of(Big(pick["hash"])), pick["host"].get<std::size_t>());
  }
  if (!each.contains("sweep")) return;
  const std::uint64_t count = each["sweep"]["count"];
  std::vector<int> hits(each["hosts"].size());
  for (std::uint64_t i = 0; i < count; ++i) {
    ++hits.at(host_of(i * (std::numeric_limits<std::uint64_t>::max() / count)));
  }
  EXPECT_EQ(hits, each["sweep"]["hits"].get<std::vector<int>>());
}

TEST(EnvoyHashes, ARingWithEnvoysSizingHasTheSamePoints) {
  const Json cases = Cases("ring_hash");
  ASSERT_EQ(cases.size(), 9);
  for (const Json& each : cases) {
    const Hosts hosts(each);
    const bool is_murmur = each["hash_function"] == "MURMUR_HASH_2";
    const RingHash kind{.sizing = RingHash::kEnvoy,
                        .min_size = each["minimum_ring_size"],
                        .max_size = each["maximum_ring_size"],
                        .function = is_murmur ? RingHash::kMurmur2 : RingHash::kXxHash};
    const Ring::Function xxhash = [](std::string_view text) { return internal::XxHash64(text); };
    const Ring ring = Ring::Rescaled(hosts.sites, kind.min_size, kind.max_size,
                                     is_murmur ? internal::Murmur2 : xxhash);
    EXPECT_EQ(ring.layout().arc_count(), each["size"].get<std::size_t>()) << each["test"];
    ThroughBoth(each, hosts, ring, kind, [&](const auto& host_of) { CheckRing(each, host_of); });
  }
}

}  // namespace
}  // namespace nearpick::test
