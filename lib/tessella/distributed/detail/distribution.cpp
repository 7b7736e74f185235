#include "tessella/distributed/detail/distribution.hpp"

namespace tessella::detail {

Statistics Distribution::statistics(const Array& cells, const bool* mask, std::byte* workspace) const {
  return merged(cells.box.empty() ? Statistics{} : detail::statistics(space(), cells, mask, workspace));
}

Statistics Distribution::merged(const Statistics& own) const {
  if (comm().alone()) return own;
  Statistics total;
  for (const Statistics& part : comm().all_gather(std::vector{own})) total.merge(part);
  return total;
}

void Distribution::add_up(std::vector<Index>& counts) const {
  if (comm().alone()) return;
  std::vector<double> sums(counts.begin(), counts.end());
  comm().all_reduce(sums);
  counts.assign(sums.begin(), sums.end());
}

std::string Distribution::cell(const Array& cells, const Index3& index) const {
  std::string bytes(cells.box.contains(index) ? size_of(cells.type) : 0, '\0');
  if (!bytes.empty()) space().download(bytes.data(), cells.address(index), bytes.size());
  return comm().all_gather(bytes);
}

}  // namespace tessella::detail
