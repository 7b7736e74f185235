#include "tessella/solve/detail/seams.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "tessella/solve/detail/blas.hpp"

namespace tessella::detail {
namespace {

std::vector<double> on_host(const Space& space, const Array& cells) {
  std::vector<double> values(cells.box.size());
  const Buffer packed = space.allocate("tessella::seams", cells.bytes());
  copy_cells(space, cells, packed_array(packed.get(), Type::float64, 3, cells.box));
  space.download(values.data(), packed.get(), cells.bytes());
  return values;
}

/// Pairs of roots that a link joins across the block's high faces. Those of this rank are numbered from `first` on.
std::vector<Index> joined_roots(const Space& space, const System& system, Index first) {
  double* const numbers = system.work[1];
  fill_cells(space, vector_of(numbers, system.span()), static_cast<long double>(first));
  scale_and_add(space, 1, system.solution, 1, numbers, system.span());
  system.fill_ghosts(numbers);

  std::set<std::pair<double, double>> pairs;
  for (int axis = 0; axis < 3; ++axis) {
    if (system.padded.box.end[axis] == system.own.end[axis]) continue;
    Box3 face = system.own;
    face.begin[axis] = face.end[axis] - 1;
    Index3 step{};
    step[axis] = 1;
    const std::vector<double> links = on_host(space, system.cells_of(system.links[axis]).piece(face));
    const std::vector<double> own = on_host(space, system.cells_of(numbers).piece(face));
    const std::vector<double> next = on_host(space, system.cells_of(numbers).piece(shifted(face, step)));
    for (std::size_t i = 0; i < links.size(); ++i) {
      if (links[i] > 0) pairs.emplace(own[i], next[i]);
    }
  }
  std::vector<Index> flat;
  for (const auto& [own, next] : pairs) flat.insert(flat.end(), {static_cast<Index>(own), static_cast<Index>(next)});
  return flat;
}

}  // namespace

Seams::Seams(const Space& space, const System& system) : space_(space), comm_(system.grid->comm()) {
  if (comm_.alone()) return;
  const std::vector<Index> spans = comm_.all_gather(std::vector{system.span()});
  const Index first = std::accumulate(spans.begin(), spans.begin() + comm_.rank(), Index{0});
  const std::vector<Index> pairs = comm_.all_gather(joined_roots(space, system, first));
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
  std::vector<Index> places;
  for (const Index root : roots) {
    if (root < first || root >= first + system.span()) continue;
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
  comm_.all_reduce(sums);
  for (std::size_t i = 0; i < parts.size(); ++i) parts[i] = sums[wholes_[i]];
  space_.upload(picks.picked, parts.data(), parts.size() * sizeof(double));
  pick(space_, picks, std::ssize(parts), true);
}

}  // namespace tessella::detail
