#include "tessella/solve/detail/seams.hpp"

#include <algorithm>
#include <numeric>

namespace tessella::detail {
namespace {

/// Pairs of roots that a link joins across the subdomain's high face, each as its cell's place in the whole grid.
std::vector<Index> joined_roots(const Space& space, const System& system) {
  system.fill_margins(system.solution);
  if (system.own.empty()) return {};
  const Index plane = system.margin();
  const Index last = system.own.size() - plane;
  std::vector<double> links(plane);
  std::vector<double> roots(2 * plane);
  space.download(links.data(), system.links[system.split] + last, links.size() * sizeof(double));
  space.download(roots.data(), system.solution + last, roots.size() * sizeof(double));
  const Index own_first = system.own.begin[system.split] * plane;
  const Index next_first = system.own.end[system.split] % system.edges.axes[system.split].length * plane;
  std::vector<std::pair<Index, Index>> pairs;
  for (Index i = 0; i < plane; ++i) {
    if (links[i] > 0)
      pairs.emplace_back(own_first + static_cast<Index>(roots[i]), next_first + static_cast<Index>(roots[plane + i]));
  }
  std::sort(pairs.begin(), pairs.end());
  pairs.erase(std::unique(pairs.begin(), pairs.end()), pairs.end());
  std::vector<Index> flat;
  for (const auto& [own, next] : pairs) flat.insert(flat.end(), {own, next});
  return flat;
}

}  // namespace

Seams::Seams(const Space& space, const System& system) : space_(space), partition_(system.partition) {
  if (partition_ == nullptr) return;
  const std::vector<Index> pairs = partition_->all_gather(joined_roots(space, system));
  std::vector<Index> roots = pairs;
  std::sort(roots.begin(), roots.end());
  roots.erase(std::unique(roots.begin(), roots.end()), roots.end());

  std::vector<std::size_t> parents(roots.size());
  std::iota(parents.begin(), parents.end(), 0);
  const auto top = [&](Index root) {
    std::size_t at = std::lower_bound(roots.begin(), roots.end(), root) - roots.begin();
    while (parents[at] != at) at = parents[at] = parents[parents[at]];
    return at;
  };
  for (std::size_t i = 0; i < pairs.size(); i += 2) parents[top(pairs[i])] = top(pairs[i + 1]);

  whole_count_ = roots.size();
  const Index first = system.own.begin[system.split] * system.margin();
  std::vector<Index> places;
  for (const Index root : roots) {
    if (root < first || root >= first + system.own.size()) continue;
    places.push_back(root - first);
    wholes_.push_back(top(root));
  }
  roots_ = space.allocate("tessella::seams", places.size() * sizeof(Index));
  picked_ = space.allocate("tessella::seams", places.size() * sizeof(double));
  space.upload(roots_.get(), places.data(), places.size() * sizeof(Index));
}

void Seams::all_reduce(double* values) const {
  if (whole_count_ == 0) return;
  const Picks picks{values, reinterpret_cast<const Index*>(roots_.get()), reinterpret_cast<double*>(picked_.get())};
  std::vector<double> parts(wholes_.size());
  std::vector<double> sums(whole_count_);
  pick(space_, picks, std::ssize(parts), false);
  space_.download(parts.data(), picks.picked, parts.size() * sizeof(double));
  for (std::size_t i = 0; i < parts.size(); ++i) sums[wholes_[i]] += parts[i];
  partition_->all_reduce(sums);
  for (std::size_t i = 0; i < parts.size(); ++i) parts[i] = sums[wholes_[i]];
  space_.upload(picks.picked, parts.data(), parts.size() * sizeof(double));
  pick(space_, picks, std::ssize(parts), true);
}

}  // namespace tessella::detail
