#include "tessella/regions/detail/table/measurement.hpp"

#include <algorithm>
#include <utility>

#include "tessella/distributed/detail/messages/route.hpp"

namespace tessella::detail {
namespace {

/// Makes a row's second-pass sums count from the centre that it has together with another row (Chan, Golub and LeVeque,
/// "Algorithms for computing the sample variance", 1983).
void move_centre(RegionSums& sums, std::size_t row, std::size_t other) {
  auto& values = sums.values;
  const double cells = values[Sum::cells][row];
  const auto shift = [&](int sum, bool is_whole) {
    return Sum::centre(values[sum][row], cells, is_whole) -
           Sum::centre(values[sum][row] + values[sum][other], cells + values[Sum::cells][other], is_whole);
  };
  if (!values[Sum::squares].empty()) {
    const double by = shift(Sum::intensity, sums.has_whole_intensity);
    values[Sum::squares][row] += by * (2 * values[Sum::excess][row] + cells * by);
    values[Sum::excess][row] += cells * by;
  }
  for (int k = 0; k < 6 && !values[Sum::moments].empty(); ++k) {
    const int a = Sum::moment_axis(k, 0);
    const int b = Sum::moment_axis(k, 1);
    const double along_a = shift(Sum::index + a, true);
    const double along_b = shift(Sum::index + b, true);
    values[Sum::moments + k][row] +=
        along_a * sums.index_excess(b, row) + along_b * sums.index_excess(a, row) + cells * along_a * along_b;
  }
}

/// Adds a part of a region to the rest.
void merge_row(RegionSums& parts, std::size_t part, std::size_t row) {
  move_centre(parts, part, row);
  move_centre(parts, row, part);
  for (int sum = 0; sum < Sum::count; ++sum) {
    if (parts.values[sum].empty()) continue;
    double& total = parts.values[sum][row];
    total = Sum::is_maximum(sum) ? greater(total, parts.values[sum][part]) : total + parts.values[sum][part];
  }
}

struct Merged {
  RegionSums sums;                ///< by rising label
  std::vector<std::size_t> rows;  ///< of the parts that came
};

/// Sends each part of a region along the route, and joins those that come here.
Merged merged(RegionSums parts, const Route& route, const SumSet& present, const ColumnMaker& columns) {
  parts.labels = route.send(std::move(parts.labels));
  for (int sum = 0; sum < Sum::count; ++sum) {
    if (present[sum]) parts.values[sum] = route.send(std::move(parts.values[sum]));
  }
  std::vector<std::pair<std::uint64_t, std::size_t>> order(parts.labels.size());
  for (std::size_t part = 0; part < order.size(); ++part) order[part] = {columns.sort_key(parts.labels[part]), part};
  std::ranges::sort(order);

  Merged all{{}, std::vector<std::size_t>(order.size())};
  std::vector<std::size_t> firsts;
  for (const auto& [key, part] : order) {
    if (firsts.empty() || parts.labels[firsts.back()] != parts.labels[part]) {
      firsts.push_back(part);
    } else {
      merge_row(parts, part, firsts.back());
    }
    all.rows[part] = firsts.size() - 1;
  }
  const auto take = [&](auto& from, auto& to) {
    to.resize(from.empty() ? 0 : firsts.size());
    for (std::size_t row = 0; row < to.size(); ++row) to[row] = from[firsts[row]];
    from = std::remove_reference_t<decltype(from)>();
  };
  take(parts.labels, all.sums.labels);
  for (int sum = 0; sum < Sum::count; ++sum) take(parts.values[sum], all.sums.values[sum]);
  return all;
}

const Array* intensity_of(std::span<const Array> in) { return in.size() > 1 ? &in[1] : nullptr; }

}  // namespace

Measurement::Measurement(const RegionGrid& grid, Type labels, std::vector<ColumnKind> columns, const Spacing& spacing,
                         const Spacing& origin, std::uint64_t against)
    : comm_(grid.comm()),
      columns_(grid, labels, std::move(columns), spacing, origin),
      sums_(grid, labels, columns_.sums_needed(), against) {}

RegionTable Measurement::table(std::span<const Array> in, std::byte* workspace) const {
  RegionSums own = sums_.run(in[0], intensity_of(in), workspace).sums;
  const Route to_first_rank(comm_, std::vector<int>(own.labels.size()));
  return columns_.table(merged(std::move(own), to_first_rank, columns_.sums_needed(), columns_).sums);
}

void Measurement::select(std::span<const Array> in, const Selector& keep, const Array& out,
                         std::byte* workspace) const {
  BlockSums::Found own = sums_.run(in[0], intensity_of(in), workspace);
  std::vector<int> owners(own.sums.labels.size());
  std::ranges::transform(own.sums.labels, owners.begin(),
                         [&](std::uint64_t label) { return (scrambled(label) >> 32) % comm_.size(); });
  const Route route(comm_, owners);
  const Merged all = merged(std::move(own.sums), route, columns_.sums_needed(), columns_);
  const std::vector<std::uint8_t> verdicts = keep(columns_.table(all.sums));
  std::vector<std::uint8_t> answers(all.rows.size());
  std::ranges::transform(all.rows, answers.begin(), [&](std::size_t row) { return verdicts[row]; });
  sums_.keep(*own.index, route.reply(answers), in[0], out, workspace);
}

}  // namespace tessella::detail
