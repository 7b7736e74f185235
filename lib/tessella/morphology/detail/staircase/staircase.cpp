#include "tessella/morphology/detail/staircase/staircase.hpp"

#include <algorithm>
#include <functional>

namespace tessella::detail {
namespace {

constexpr Index most_slab_packs = (Index{256} << 20) / 16;

/// Sorts the chords from the longest to the shortest. Returns whether each covers the next, and the last `centre`.
bool sort_if_nested(std::vector<Chord>& chords, Index centre) {
  std::ranges::stable_sort(chords, std::greater(), &Chord::length);
  return chords.back().covers({{0, 0, centre}, 1}) &&
         std::ranges::adjacent_find(chords, [](const Chord& a, const Chord& b) { return !a.covers(b); }) ==
             chords.end();
}

class StaircasePlanner {
 public:
  StaircasePlanner(const Pass& pass, SharedChords shared)
      : shared_(std::move(shared)),
        reach_(pass.order(pass.window.reach())),
        shape_(pass.order(pass.out_shape)),
        type_(pass.in_type),
        pack_cells_(type_ == Type::boolean ? 128 : 16 / size_of(type_)) {}

  /// Nothing if a level of that tile does not fit.
  std::optional<Staircase> with_width(int width, bool marches) const {
    StaircaseTile tile{packs_of(-reach_.begin[2]), packs_of(reach_.end[2] - 1), width, 0, 0, 0};
    if (tile.results() < 1) return std::nullopt;
    tile.rows = staircase_warps * staircase_thread_rows * tile.warp_rows();
    if (marches) {
      tile.rows = static_cast<int>(lesser<Index>(tile.rows, staircase_team_packs / width - (reach_.extent(1) - 1)));
      if (tile.rows < 1 || marching_levels() == 0) return std::nullopt;
    }
    const Index table_packs = (tile.rows + reach_.extent(1) - 1) * width;
    if (table_packs > staircase_table_packs) return std::nullopt;
    tile.table_packs = static_cast<int>(table_packs);
    tile.levels_at_once =
        static_cast<int>(even_length(std::ssize(shared_.levels), staircase_table_packs / table_packs));

    Staircase plan{tile, marches ? marching_levels() : 0, shape_, {}, {}, {}, {{0, 0}}, 0};
    for (int axis = 0; axis < (marches ? 2 : 3); ++axis) {
      while (volume(padded(plan)) > most_slab_packs && plan.slab[axis] > 4 * reach_.extent(axis))
        plan.slab[axis] = ceil_div(plan.slab[axis], 2);
    }
    plan.packs = padded(plan);
    if (volume(plan.packs) > 4 * most_slab_packs) return std::nullopt;
    for (Index first = 0; first < std::ssize(shared_.levels); first += tile.levels_at_once) {
      add_planes(plan, first);
      add_chords(plan, first);
      plan.batches.push_back({static_cast<int>(plan.planes.size()), static_cast<int>(plan.chords.size())});
    }
    plan.cost = cost(plan);
    return plan;
  }

 private:
  int packs_of(Index cells) const { return static_cast<int>(lesser<Index>(ceil_div(cells, pack_cells_), 32)); }

  /// 0 if the levels do not suit a march. Bits gain little, as their time goes to packing them.
  unsigned marching_levels() const {
    const Index middle = reach_.extent(0) / 2;
    if (type_ == Type::boolean || middle < shallowest_march || middle > deepest_march) return 0;
    unsigned levels = 0;
    Index planes = 0;
    Index distance = 0;
    for (const Level& level : shared_.levels) {
      planes += std::ssize(level.planes);
      for (const Index plane : level.planes) distance = greater(distance, std::abs(plane - middle));
      if (planes != 2 * distance + 1) return 0;
      levels |= 1U << distance;
    }
    return distance == middle ? levels : 0;
  }

  /// Rows consist of whole tiles, and of whole 32-byte sectors. A march needs only their ends: the halos, and a pack
  /// or two that the input holds in part.
  Index3 padded(const Staircase& plan) const {
    const StaircaseTile& tile = plan.tile;
    const Index results = plan.marching_levels != 0 ? 2 : round_up(ceil_div(plan.slab[2], pack_cells_), tile.results());
    const Index row = results + tile.before + tile.after;
    return {plan.slab[0] + reach_.extent(0) - 1, plan.slab[1] + reach_.extent(1) - 1, round_up(row, 2)};
  }

  /// For the batch that begins with level `first`.
  void add_planes(Staircase& plan, Index first) const {
    const auto offset = [&](Index plane) { return static_cast<unsigned>(16 * plane * plan.packs[1] * plan.packs[2]); };
    for (Index level = first; level < lesser(first + plan.tile.levels_at_once, std::ssize(shared_.levels)); ++level) {
      const std::vector<Index>& planes = shared_.levels[level].planes;
      for (std::size_t i = 0; i < planes.size(); i += 2)
        plan.planes.push_back({offset(planes[i]), offset(planes[lesser(i + 1, planes.size() - 1)]), 0});
      plan.planes.back().ends_level = 1;
    }
  }

  void add_chords(Staircase& plan, Index first) const {
    const StaircaseTile& tile = plan.tile;
    std::vector<Chord> chords;
    std::ranges::copy_if(shared_.chords, std::back_inserter(chords), [&](const Chord& chord) {
      return chord.first[0] >= first && chord.first[0] < first + tile.levels_at_once;
    });
    const auto offset = [&](const Chord& chord) {
      return static_cast<unsigned>(16 * ((chord.first[0] - first) * tile.table_packs + chord.first[1] * tile.width));
    };
    for (auto next = chords.begin(); next != chords.end();) {
      const Chord one = *next++;
      const Chord other = next != chords.end() && next->length == one.length ? *next++ : one;
      const Chord shorter = next != chords.end() ? *next : Chord{{0, 0, -reach_.begin[2]}, 1};
      plan.chords.push_back({offset(one), offset(other), static_cast<int>(shorter.first[2] - one.first[2]),
                             static_cast<int>(one.end() - shorter.end())});
    }
  }

  double cost(const Staircase& plan) const {
    const StaircaseTile& tile = plan.tile;
    const auto teams = static_cast<double>(plan.slab[0] * ceil_div(plan.slab[1], tile.rows) *
                                           ceil_div(plan.slab[2], tile.results() * pack_cells_));
    double widenings = 0;
    for (const ChordPair& pair : plan.chords) widenings += greater(pair.before, pair.after);
    const auto chords = static_cast<double>(2 * plan.chords.size());
    const auto planes = static_cast<double>(2 * plan.planes.size() - 1);
    const double bytes_padded = static_cast<double>(volume(plan.packs) * pack_cells_ * size_of(type_));
    const bool marches = plan.marching_levels != 0;
    const double of_team =
        16 * ((marches ? 0.007 : 0.025) * planes * tile.table_packs +
              0.0047 * staircase_team_packs * (12 + chords + (pack_cells_ == 16 ? 2 : 1) * widenings));
    const double padding = marches ? 0.3 : (type_ == Type::boolean ? 0.05 : 0.11);
    return (padding * bytes_padded + teams * of_team) / static_cast<double>(volume(plan.slab));
  }

  SharedChords shared_;
  Box3 reach_;
  Index3 shape_;
  Type type_;
  Index pack_cells_;
};

}  // namespace

std::optional<Staircase> plan_staircase(const Pass& pass) {
  const Window window = pass.window.in_order(pass.order);
  std::optional<SharedChords> shared = share_chords(window);
  if (volume(pass.out_shape) == 0 || !shared || !sort_if_nested(shared->chords, -window.reach().begin[2]) ||
      !std::all_of(shared->levels.begin() + 1, shared->levels.end(), std::mem_fn(&Level::extends)))
    return std::nullopt;
  const StaircasePlanner planner(pass, std::move(*shared));
  std::optional<Staircase> best;
  for (const int width : {1, 2, 3, 4, 5, 6, 8, 10, 16, 32}) {
    for (const bool marches : {false, true}) {
      std::optional<Staircase> plan = planner.with_width(width, marches);
      if (plan && (!best || plan->cost < best->cost)) best = std::move(plan);
    }
  }
  return best;
}

}  // namespace tessella::detail
