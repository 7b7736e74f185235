#include "tessella/morphology/detail/rank/median_network.hpp"
#include "tessella/morphology/detail/flat/chord_program.hpp"
#include "tessella/morphology/detail/flat/key_tiles.hpp"

namespace tessella::detail {
namespace {

template <class Words, int Size>
struct MedianKernel {
  using Word = typename Words::Word;
  using Network = SortingNetwork<Size>;

  KeyTile<Words> tile;
  const Index* members;
  int count;

  KOKKOS_FORCEINLINE_FUNCTION static void order(Word& a, Word& b) {
    const Word low = Words::bits <= 16 ? min_uint16s(a, b) : lesser(a, b);
    b = Words::bits <= 16 ? max_uint16s(a, b) : greater(a, b);
    a = low;
  }

  template <int... Step>
  KOKKOS_FORCEINLINE_FUNCTION static Word median(const Word (&all)[Size], std::integer_sequence<int, Step...>) {
    Word keys[Size];
    TESSELLA_UNROLL
    for (int i = 0; i < Size; ++i) keys[i] = all[i];
    (order(keys[Network::template low<Step>], keys[Network::template high<Step>]), ...);
    return keys[Size / 2];
  }

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& thread) const {
    const Word* words = tile.words + thread[0] * tile.plane + thread[2];
    Word all[Size];
    typename Words::Peak peak;
    TESSELLA_UNROLL
    for (int i = 0; i < Size; ++i) {
      all[i] =
          i < count ? load_constant(words + load_constant(members + i)) : ((i - count) % 2 == 0 ? highest<Word> : 0);
      if (Words::lanes == 1 && i < count) peak.raise(all[i]);
    }
    Word result = median(all, typename Network::Steps());
    if constexpr (Words::bits == 8) {
      TESSELLA_UNROLL
      for (int i = 0; i < Size; ++i) all[i] <<= 8;
      result = Words::upper_bytes(result, median(all, typename Network::Steps()));
    } else if constexpr (Words::lanes == 1) {
      if (tile.code.is_nan(peak.keys())) result = peak.keys();
    }
    tile.store(thread[0], static_cast<unsigned>(thread[2]), result);
  }
};

template <class Words>
class MedianNetwork final : public UnaryOperation {
 public:
  explicit MedianNetwork(const Pass& pass)
      : space_(pass.space), tiles_(pass, false, 0), count_(static_cast<int>(pass.window.count())) {
    members_ = tables_.add(tiles_.offsets(members_of(pass.window.in_order(pass.order))));
    tables_.send(space_);
  }

  void apply(const Array& in, const Array& out, std::byte* workspace) const override {
    tiles_.run(in, out, workspace, [&](const KeyTile<Words>& tile, Index planes, Index words) {
      visit_network(count_, [&](auto size) { launch<size.value>(tile, {planes, 1, words}); });
    });
  }
  std::string algorithm() const override { return median_network_name; }
  std::size_t workspace_bytes() const override { return tiles_.workspace_bytes(); }

 private:
  template <int Size>
  void launch(const KeyTile<Words>& tile, const Index3& threads) const {
    launch_threads<2>("tessella::morphology::median", device_of(space_), {{}, threads}, {},
                      MedianKernel<Words, Size>{tile, tables_.at<Index>(members_), count_});
  }

  Space space_;
  KeyTiles<Words> tiles_;
  int count_;
  Tables tables_;
  std::size_t members_;
};

}  // namespace

OperationPtr plan_median_network_on_device(const Pass& pass) {
  return visit_size(size_of(pass.in_type), [&]<class Key>(Key) -> OperationPtr {
    return std::make_shared<MedianNetwork<KeyWords<Key>>>(pass);
  });
}

}  // namespace tessella::detail
