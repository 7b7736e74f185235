#include "tessella/morphology/detail/flat/key_loops.hpp"
#include "tessella/morphology/detail/rank/sliding_window.hpp"

// Sliding ranks on the host: a worker sorts a tile in its cache, and slides through it alone.
namespace tessella::detail {
namespace {

struct OneLane {
  using Word = std::uint64_t;
  static constexpr int size = 1;
  static constexpr int rank = 0;

  static void barrier() {}
  static int sum(int number) { return number; }
  static void flip(Word* word, Word bits) { *word ^= bits; }
};

template <class Key>
class SlidingRanks final : public UnaryOperation {
 public:
  explicit SlidingRanks(const Pass& pass)
      : space_(pass.space),
        order_(pass.order),
        slide_(plan_slide(pass)),
        pass_(pass, slide_, slide_.chords[0].data(), slide_.chords[1].data()),
        stream_{pass_.keys, pass.in_type} {
    const Index workers = space_.workers();
    tiles_ = arena_.take_each(workers, RankedTile<Key>::bytes(volume(slide_.padded)) + overrun_bytes);
    marks_ = arena_.take_each(workers, pass_.marks_bytes());
  }

  void apply(const Array& in, const Array& out, std::byte* workspace) const override {
    const Array source = in.in_order(order_);
    const Array target = out.in_order(order_);
    space_.for_tiles("tessella::morphology::sliding_ranks", target.box, slide_.tile, [&](const Box3& part, int worker) {
      const auto tile = RankedTile<Key>::in(tiles_.in(workspace, worker), volume(slide_.padded));
      rank_cells(source, part, tile);
      with_bit_instructions([&] { slide(tile, part, target, marks_.in<OneLane::Word>(workspace, worker)); });
    });
  }
  std::string algorithm() const override { return sliding_ranks_name; }
  std::size_t workspace_bytes() const override { return arena_.bytes(); }

 private:
  using Sorter = TileSorter<Key, OneLane, 8>;

  void rank_cells(const Array& in, const Box3& part, const RankedTile<Key>& tile) const {
    const Box3 read = reached(part, pass_.keys.reach);
    if (part.extents() != slide_.tile) std::fill_n(tile.keys, tile.cells, Key{});
    for (Index z = 0; z < read.extent(0); ++z) {
      stream_.read_rows(in, read.begin + Index3{z, 0, 0}, read.extent(2), read.extent(1),
                        tile.keys + z * slide_.stride[0], slide_.stride[1]);
    }
    std::uint32_t counts[Sorter::counters];
    Sorter({}, tile, counts).sort(pass_.bits);
    pass_.drop_ignored(OneLane(), tile, part);
  }

  void slide(const RankedTile<Key>& tile, const Box3& part, const Array& out, OneLane::Word* marks) const {
    const Index axis = slide_.axes[2];
    for (Box3 sheet = part; sheet.begin[axis] < part.end[axis]; ++sheet.begin[axis]) {
      sheet.end[axis] = sheet.begin[axis] + 1;
      slide_through(OneLane(), pass_, tile, part.begin, sheet, out, marks);
    }
  }

#ifdef __x86_64__
  template <class Work>
  __attribute__((target("popcnt,bmi2"), flatten)) static void with_bmi2(const Work& work) {
    work();
  }
#endif
  /// Plain x86-64 has no instruction that counts bits.
  template <class Work>
  static void with_bit_instructions(const Work& work) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("bmi2")) return with_bmi2(work);
#endif
    work();
  }

  Space space_;
  Order order_;
  Slide slide_;
  SlidingPass<Key> pass_;
  KeyStream<Key> stream_;
  Arena arena_;
  Arena::Parts tiles_, marks_;
};

}  // namespace

OperationPtr plan_sliding_ranks(const Pass& pass) {
  if constexpr (has_device) {
    if (pass.space.on_device()) return plan_sliding_ranks_on_device(pass);
  }
  return visit_size(size_of(pass.in_type),
                    [&]<class Key>(Key) -> OperationPtr { return std::make_shared<SlidingRanks<Key>>(pass); });
}

}  // namespace tessella::detail
