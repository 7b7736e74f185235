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

template <class Words>
struct BitSelectionKernel {
  using Word = typename Words::Word;
  using Search = std::conditional_t<Words::lanes == 1, WideSearch<Word>,
                                    std::conditional_t<Words::lanes == 2, HalvesSearch, BytesSearch>>;

  KeyTile<Words> tile;
  ThreadCells<thread_words> mapping;
  const Index* members;
  int count;
  unsigned needed;
  int bits;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& thread) const {
    const Word* words[thread_words];
    TESSELLA_UNROLL
    for (int i = 0; i < thread_words; ++i) {
      const Index3 cell = mapping.cell(thread, mapping.holds(mapping.cell(thread, i)) ? i : 0);
      words[i] = tile.words + dot(cell, {tile.plane, tile.pitch, 1});
    }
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
      if (const Index3 cell = mapping.cell(thread, i); mapping.holds(cell))
        tile.store(cell[0], static_cast<unsigned>(cell[1] * tile.pitch + cell[2]), searches[i].found);
    }
  }

  template <class Visit>
  KOKKOS_FORCEINLINE_FUNCTION void each_word(const Word* const (&words)[thread_words], const Visit& visit) const {
    for (int member = 0; member < count; ++member) {
      const Index offset = load_constant(members + member);
      TESSELLA_UNROLL
      for (int i = 0; i < thread_words; ++i) visit(i, load_constant(words[i] + offset));
    }
  }
};

template <class Words>
class DeviceBitSelection final : public UnaryOperation {
 public:
  explicit DeviceBitSelection(const Pass& pass)
      : space_(pass.space),
        tiles_(pass, false, 0),
        count_(static_cast<int>(pass.window.count())),
        needed_(static_cast<unsigned>(count_ - rank_among(count_, pass.percentile))),
        bits_(key_bits(pass.in_type)) {
    members_ = tables_.add(tiles_.offsets(members_of(pass.window.in_order(pass.order))));
    tables_.send(space_);
  }

  void apply(const Array& in, const Array& out, std::byte* workspace) const override {
    tiles_.run(in, out, workspace, [&](const KeyTile<Words>& tile, Index /*planes*/, Index /*words*/) {
      const ThreadCells<thread_words> mapping({{}, tile.split.first().extents()});
      // A compact block reads its windows from the first-level cache.
      const Index3 block = mapping.threads.extent(1) >= 8 ? Index3{1, 8, 32} : Index3{};
      launch_threads<3>("tessella::morphology::bit_selection", device_of(space_), mapping.threads, block,
                        BitSelectionKernel<Words>{tile, mapping, tables_.at<Index>(members_), count_, needed_, bits_});
    });
  }
  std::string algorithm() const override { return bit_selection_name; }
  std::size_t workspace_bytes() const override { return tiles_.workspace_bytes(); }

 private:
  Space space_;
  KeyTiles<Words> tiles_;
  int count_;
  unsigned needed_;
  int bits_;
  Tables tables_;
  std::size_t members_;
};

}  // namespace

OperationPtr plan_bit_selection_on_device(const Pass& pass) {
  return visit_size(size_of(pass.in_type), [&]<class Key>(Key) -> OperationPtr {
    return std::make_shared<DeviceBitSelection<KeyWords<Key>>>(pass);
  });
}

}  // namespace tessella::detail
