#include "tessella/core/detail/array/views.hpp"
#include "tessella/core/detail/exec/policy.hpp"
#include "tessella/core/detail/gpu/packs.hpp"
#include "tessella/morphology/detail/rank/sliding_window.hpp"

// Sliding ranks on a device, for a batch of tiles at a time: a team sorts each tile, and then a warp slides through
// each part of it, with a chord for each thread.
namespace tessella::detail {
namespace {

constexpr int warp_threads = 32;
constexpr Index warps_a_tile = 32;
constexpr Index batch_bytes = Index{256} << 20;

template <int Size>
struct TeamLanes {
  using Word = std::uint32_t;
  static constexpr int size = Size;

  const TeamMember<DeviceExec>* team;
  int rank;

  KOKKOS_FORCEINLINE_FUNCTION void barrier() const { team->team_barrier(); }
  KOKKOS_FORCEINLINE_FUNCTION static int sum(int number) { return sum_in_warp(number); }
  KOKKOS_FORCEINLINE_FUNCTION static void flip(Word* word, Word bits) { Kokkos::atomic_fetch_xor(word, bits); }
};

template <class Key>
struct Batch {
  SlidingPass<Key> pass;
  Tiles<3> tiles;
  Index first_tile;
  std::byte* memory;

  KOKKOS_FORCEINLINE_FUNCTION Box3 results(Index number) const { return tiles[first_tile + number]; }
  KOKKOS_FORCEINLINE_FUNCTION RankedTile<Key> ranked(Index number) const {
    return RankedTile<Key>::in(memory + number * RankedTile<Key>::bytes(volume(pass.padded)), volume(pass.padded));
  }
};

template <class Key>
struct SortTiles {
  using Lanes = TeamLanes<block_threads>;
  using Sorter = TileSorter<Key, Lanes, 4>;

  Batch<Key> batch;
  Array in;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const TeamMember<DeviceExec>& team) const {
    const Lanes lanes{&team, team.team_rank()};
    const KeyPass<Key>& keys = batch.pass.keys;
    const Box3 results = batch.results(team.league_rank());
    const Box3 read = reached(results, keys.reach);
    const RankedTile<Key> tile = batch.ranked(team.league_rank());
    for (std::uint32_t place = lanes.rank; place < tile.cells; place += Lanes::size) {
      Index3 cell = batch.pass.cell_at(results.begin, place);
      const int face = read.contains(cell) ? keys.surround.resolve(cell) : 0;
      tile.keys[place] = face < 0 ? keys.code.encode(load_constant(in.at<Key>(cell))) : keys.surround.face_value(face);
    }
    Sorter(lanes, tile, team_scratch<std::uint32_t>(team, Sorter::counters)).sort(batch.pass.bits);
    batch.pass.drop_ignored(lanes, tile, results);
  }
};

/// A warp's marks are in fast memory if they fit.
template <class Key, bool Fit>
struct SlideWarps {
  Batch<Key> batch;
  Array out;
  Index3 sheet_shape;
  std::byte* spilled_marks;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const TeamMember<DeviceExec>& team) const {
    const Index bytes = batch.pass.marks_bytes();
    auto* marks = Fit ? team_scratch<std::uint32_t>(team, bytes / 4)
                      : reinterpret_cast<std::uint32_t*>(spilled_marks + team.league_rank() * bytes);
    const Index number = team.league_rank() / warps_a_tile;
    const Box3 results = batch.results(number);
    const Tiles<3> sheets(results, sheet_shape);
    for (Index i = team.league_rank() % warps_a_tile; i < sheets.size(); i += warps_a_tile) {
      slide_through(TeamLanes<warp_threads>{&team, team.team_rank()}, batch.pass, batch.ranked(number), results.begin,
                    sheets[i], out, marks);
    }
  }
};

template <class Key>
class DeviceSlidingRanks final : public UnaryOperation {
 public:
  DeviceSlidingRanks(const Pass& pass, const Slide& slide)
      : space_(pass.space), order_(pass.order), tile_(slide.tile), pass_(pass, slide, nullptr, nullptr) {
    const std::size_t places[] = {tables_.add(slide.chords[0]), tables_.add(slide.chords[1])};
    tables_.send(space_);
    for (int i = 0; i < 2; ++i) pass_.chords[i].ends = tables_.at<ChordEnds>(places[i]);
    sheet_ = sheet_shape(slide);
    const Index tile_bytes = RankedTile<Key>::bytes(volume(slide.padded));
    const Index tiles = Tiles<3>({{}, pass.order(pass.out_shape)}, tile_).size();
    batch_ = even_length(tiles, greater<Index>(1, batch_bytes / tile_bytes));
    tiles_ = arena_.take(batch_ * tile_bytes);
    marks_ = arena_.take(marks_fit() ? 0 : batch_ * warps_a_tile * pass_.marks_bytes());
  }

  void apply(const Array& in, const Array& out, std::byte* workspace) const override {
    const Array target = out.in_order(order_);
    if (target.box.empty()) return;
    const Tiles<3> tiles(target.box, tile_);
    const DeviceExec& exec = device_of(space_);
    for (Index first = 0; first < tiles.size(); first += batch_) {
      const Batch<Key> batch{pass_, tiles, first, tiles_.in(workspace)};
      const Index count = lesser(batch_, tiles.size() - first);
      launch_teams<block_threads, 4>("tessella::morphology::sort_tiles", exec, count, block_threads,
                                     SortTiles<Key>::Sorter::counters * 4, SortTiles<Key>{batch, in.in_order(order_)});
      const auto slide = [&](Index scratch, const auto& kernel) {
        launch_teams<warp_threads, 16>("tessella::morphology::sliding_ranks", exec, count * warps_a_tile, warp_threads,
                                       scratch, kernel);
      };
      marks_fit() ? slide(pass_.marks_bytes(), SlideWarps<Key, true>{batch, target, sheet_, nullptr})
                  : slide(0, SlideWarps<Key, false>{batch, target, sheet_, marks_.in(workspace)});
    }
  }
  std::string algorithm() const override { return sliding_ranks_name; }
  std::size_t workspace_bytes() const override { return arena_.bytes(); }

 private:
  bool marks_fit() const { return pass_.marks_bytes() <= team_scratch_bytes; }

  /// A part for each warp, if the tile has lines enough.
  static Index3 sheet_shape(const Slide& slide) {
    Index3 shape = slide.tile;
    const Index turning = slide.axes[1];
    shape[turning] = ceil_div(shape[turning], greater<Index>(1, warps_a_tile / shape[slide.axes[2]]));
    shape[slide.axes[2]] = 1;
    return shape;
  }

  Space space_;
  Order order_;
  Index3 tile_;
  SlidingPass<Key> pass_;
  Index3 sheet_{};
  Index batch_ = 0;
  Tables tables_;
  Arena arena_;
  Arena::Part tiles_, marks_;
};

}  // namespace

OperationPtr plan_sliding_ranks_on_device(const Pass& pass) {
  return visit_size(size_of(pass.in_type), [&]<class Key>(Key) -> OperationPtr {
    return std::make_shared<DeviceSlidingRanks<Key>>(pass, plan_slide(pass));
  });
}

}  // namespace tessella::detail
