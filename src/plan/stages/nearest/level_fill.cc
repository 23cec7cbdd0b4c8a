#include "plan/stages/nearest/level_fill.h"

#include <cstddef>
#include <utility>

namespace nearpick::internal {

double SumOver(const Rows& rows, const std::vector<double>& by_row) {
  double sum = 0;
  for (const Row row : rows) sum += by_row[row];
  return sum;
}

std::vector<LevelFill> FillLevels(const DomainTable& domains, std::vector<double> capacity,
                                  std::vector<double> unserved) {
  std::vector<LevelFill> levels;
  levels.reserve(domains.size() + 1);
  for (const std::vector<const Rows*>& domain_of : domains) {
    LevelFill& level = levels.emplace_back(LevelFill{capacity});
    for (std::size_t i = 0; i < domain_of.size(); ++i) {
      if (domain_of[i] != nullptr) level.fractions[domain_of[i]] += unserved[i];
    }
    for (auto& [domain, wanted_then_fraction] : level.fractions) {
      const double wanted = wanted_then_fraction;
      const double room = SumOver(*domain, capacity);
      const bool fits = room > 0 && wanted - room < kNegligible * wanted + 1e-300;
      wanted_then_fraction = fits ? 1 : room > 0 ? room / wanted : 0;
      const double left = room - wanted > kNegligible * room ? 1 - wanted / room : 0;
      for (const Row row : *domain) capacity[row] *= left;
    }
    for (std::size_t i = 0; i < domain_of.size(); ++i) {
      if (domain_of[i] != nullptr) unserved[i] *= 1 - level.fractions[domain_of[i]];
    }
  }
  levels.push_back({std::move(capacity)});
  return levels;
}

}  // namespace nearpick::internal
