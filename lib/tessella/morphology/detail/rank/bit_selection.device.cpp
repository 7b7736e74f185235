#include <algorithm>

#include "tessella/morphology/detail/flat/chord_program.hpp"
#include "tessella/morphology/detail/flat/key_tiles.hpp"
#include "tessella/morphology/detail/rank/rank.hpp"

// Finds the result a bit at a time: it is the greatest key that enough of the window's keys reach.
namespace tessella::detail {
namespace {

constexpr int thread_words = 4;

/// The search in one word of a wide key.
template <class Word>
struct WideSearch {
  Word found = 0;
  Word trial = 0;
  unsigned reaching = 0;

  KOKKOS_FORCEINLINE_FUNCTION void begin(int bit) {
    trial = found | Word{1} << bit;
    reaching = 0;
  }
  KOKKOS_FORCEINLINE_FUNCTION void count(Word keys) { reaching += keys >= trial ? 1 : 0; }
  KOKKOS_FORCEINLINE_FUNCTION void end(unsigned needed) { found = reaching >= needed ? trial : found; }
};

/// The same in both halves of a word. A key reaches t if min(key, t) exceeds min(key, t - 1), and then by 1.
struct HalvesSearch {
  static constexpr std::uint32_t ones = 0x10001;
  std::uint32_t found = 0;
  std::uint32_t trial = 0;
  std::uint32_t reaching = 0;

  KOKKOS_FORCEINLINE_FUNCTION void begin(int bit) {
    trial = found | ones << bit;
    reaching = 0;
  }
  KOKKOS_FORCEINLINE_FUNCTION void count(std::uint32_t keys) {
    reaching += min_uint16s(keys, trial) - min_uint16s(keys, trial - ones);
  }
  KOKKOS_FORCEINLINE_FUNCTION void end(unsigned needed) {
    found |= trial & (((reaching & 0xffffU) >= needed ? 0xffffU : 0) | (reaching >> 16 >= needed ? 0xffff0000U : 0));
  }
};

/// The same in four bytes, as the upper bytes of the halves of two words.
struct BytesSearch {
  HalvesSearch odd, even;
  std::uint32_t found = 0;

  KOKKOS_FORCEINLINE_FUNCTION void begin(int bit) {
    odd.begin(bit + 8);
    even.begin(bit + 8);
  }
  KOKKOS_FORCEINLINE_FUNCTION void count(std::uint32_t keys) {
    odd.count(keys);
    even.count(keys << 8);
  }
  KOKKOS_FORCEINLINE_FUNCTION void end(unsigned needed) {
    odd.end(needed);
    even.end(needed);
    found = odd.found | even.found >> 8;
  }
};

/// Members that follow each other on the axis along which a thread's words lie. Those then share their loads.
struct alignas(8) MemberRun {
  int offset, length;
};

/// In the order of memory. `stride` is that of the words.
std::vector<MemberRun> member_runs(const Window& window, int axis, const Index3& stride) {
  std::vector<MemberRun> runs;
  each_chord(window, axis, [&](const Index3& first, Index length) {
    runs.push_back({static_cast<int>(dot(first, stride)), static_cast<int>(length)});
  });
  std::ranges::sort(runs, {}, &MemberRun::offset);
  return runs;
}

template <class Words>
struct BitSelectionKernel {
  using Word = typename Words::Word;
  using Search = std::conditional_t<Words::lanes == 1, WideSearch<Word>,
                                    std::conditional_t<Words::lanes == 2, HalvesSearch, BytesSearch>>;

  KeyTile<Words> tile;
  Index3 along;  ///< from one word of a thread to the next
  int step;      ///< the same in memory
  Index last;    ///< on that axis, where the last thread begins; it repeats some of its neighbour's words
  const MemberRun* runs;
  int run_count;
  unsigned needed;
  int bits;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& thread) const {
    const Index own = dot(thread, along);
    const Index3 first = thread + scaled(lesser(own * thread_words, last) - own);
    const Word* const words = tile.words + dot(first, {tile.plane, tile.pitch, 1});
    Search searches[thread_words];
    for (int bit = bits - 1; bit >= 0; --bit) {
      TESSELLA_UNROLL
      for (Search& search : searches) search.begin(bit);
      each_word(words, [&](int i, Word keys) { searches[i].count(keys); });
      TESSELLA_UNROLL
      for (Search& search : searches) search.end(needed);
    }
    if constexpr (Words::lanes == 1) {
      if (tile.code.magnitude != 0) {
        each_word(words, [&](int i, Word key) {
          if (tile.code.is_nan(key)) searches[i].found = greater(searches[i].found, key);
        });
      }
    }
    TESSELLA_UNROLL
    for (int i = 0; i < thread_words; ++i) {
      if (const Index3 cell = first + scaled(i); Box3{{}, tile.split.first().extents()}.contains(cell))
        tile.store(cell[0], static_cast<unsigned>(cell[1] * tile.pitch + cell[2]), searches[i].found);
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION Index3 scaled(Index words) const {
    return {words * along[0], words * along[1], words * along[2]};
  }

  /// Calls `visit(i, keys)` for each member of the window of each of the thread's words.
  template <class Visit>
  KOKKOS_FORCEINLINE_FUNCTION void each_word(const Word* words, const Visit& visit) const {
    TESSELLA_NO_UNROLL
    for (int number = 0; number < run_count; ++number) {
      const MemberRun run = runs[number];
      const Word* next = words + run.offset;
      Word ring[thread_words];
      TESSELLA_UNROLL
      for (int i = 0; i + 1 < thread_words; ++i, next += step) ring[i] = load_constant(next);
      const auto slide = [&](int turn) {
        ring[(turn + thread_words - 1) % thread_words] = load_constant(next);
        next += step;
        TESSELLA_UNROLL
        for (int i = 0; i < thread_words; ++i) visit(i, ring[(turn + i) % thread_words]);
      };
      int left = run.length;
      TESSELLA_NO_UNROLL
      for (; left >= thread_words; left -= thread_words) {
        TESSELLA_UNROLL
        for (int turn = 0; turn < thread_words; ++turn) slide(turn);
      }
      TESSELLA_UNROLL
      for (int turn = 0; turn + 1 < thread_words; ++turn) {
        if (turn >= left) break;
        slide(turn);
      }
    }
  }
};

template <class Words>
class DeviceBitSelection final : public UnaryOperation {
 public:
  explicit DeviceBitSelection(const Pass& pass)
      : space_(pass.space),
        tiles_(pass, false, thread_words),
        needed_(static_cast<unsigned>(pass.window.count() - rank_among(pass.window.count(), pass.percentile))),
        bits_(key_bits(pass.in_type)) {
    const Window window = pass.window.in_order(pass.order);
    const Index3 stride = tiles_.stride();
    std::vector<MemberRun> runs;
    Index fewest_loads = highest<Index>;
    for (const int axis : {2, 1, 0}) {
      if (axis < 2 && tiles_.words()[axis] < thread_words) continue;
      std::vector<MemberRun> own = member_runs(window, axis, stride);
      // Along the rows, the loads of a warp are spread out.
      const Index loads = (window.count() + (thread_words - 1) * std::ssize(own)) * (axis == 2 ? 3 : 1);
      if (loads > fewest_loads) continue;
      fewest_loads = loads;
      runs = std::move(own);
      along_ = {};
      along_[axis] = 1;
    }
    step_ = static_cast<int>(dot(along_, stride));
    run_count_ = static_cast<int>(runs.size());
    runs_ = tables_.add(runs);
    tables_.send(space_);
  }

  void apply(const Array& in, const Array& out, std::byte* workspace) const override {
    tiles_.run(in, out, workspace, [&](const KeyTile<Words>& tile, Index /*planes*/, Index /*words*/) {
      Index3 threads = tile.split.first().extents();
      const Index last = greater<Index>(0, dot(threads, along_) - thread_words);
      for (int axis = 0; axis < 3; ++axis)
        threads[axis] = ceil_div(threads[axis], along_[axis] != 0 ? thread_words : 1);
      // A compact block reads its windows from the first-level cache.
      const Index3 block = threads[1] >= 8 ? Index3{1, 8, 32} : Index3{};
      launch_threads<4>("tessella::morphology::bit_selection", device_of(space_), {{}, threads}, block,
                        BitSelectionKernel<Words>{tile, along_, step_, last, tables_.at<MemberRun>(runs_), run_count_,
                                                  needed_, bits_});
    });
  }
  std::string algorithm() const override { return bit_selection_name; }
  std::size_t workspace_bytes() const override { return tiles_.workspace_bytes(); }

 private:
  Space space_;
  KeyTiles<Words> tiles_;
  unsigned needed_;
  int bits_;
  Tables tables_;
  Index3 along_{};
  int step_ = 0;
  int run_count_ = 0;
  std::size_t runs_ = 0;
};

}  // namespace

OperationPtr plan_bit_selection_on_device(const Pass& pass) {
  return visit_size(size_of(pass.in_type), [&]<class Key>(Key) -> OperationPtr {
    return std::make_shared<DeviceBitSelection<KeyWords<Key>>>(pass);
  });
}

}  // namespace tessella::detail
