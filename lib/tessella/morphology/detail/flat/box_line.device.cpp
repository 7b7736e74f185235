#include <optional>

#include "tessella/core/detail/gpu/line_teams.hpp"
#include "tessella/morphology/detail/flat/flat.hpp"
#include "tessella/morphology/detail/flat/key_words.hpp"

namespace tessella::detail {
namespace {

template <class Key>
struct RunningMaximum {
  using Words = KeyWords<Key>;
  using Cell = Key;
  using Staged = Key;
  using Word = typename Words::Word;
  static constexpr int lanes = Words::lanes;

  KeyCode<Key> code;
  AxisEdges edges;
  Key low_face, high_face;
  Index first;
  int length;
  Index skipped;

  KOKKOS_FORCEINLINE_FUNCTION Key staged(Key cell) const { return code.encode(cell); }
  KOKKOS_FORCEINLINE_FUNCTION Key outside(const Key* cells, Index stride, Index at) const {
    const Folded folded = edges.fold(at);
    return folded.side < 0 ? staged(load_constant(cells + folded.index * stride))
                           : (folded.side == 0 ? low_face : high_face);
  }
  KOKKOS_FORCEINLINE_FUNCTION Key merged(Key a, Key b) const { return greater(a, b); }
  KOKKOS_FORCEINLINE_FUNCTION Key cell(Word word, int lane) const { return code.decode(Words::lane_of(word, lane)); }

  /// The windows of `Group` neighbours are a suffix of their own cells, a part that all share, and a prefix of the
  /// cells behind that.
  template <int Step, int Group>
  KOKKOS_FORCEINLINE_FUNCTION void run_groups(const Word* words, Word (&results)[run_cells]) const {
    TESSELLA_UNROLL
    for (int begin = 0; begin < run_cells; begin += Group) {
      const int count = lesser(Group, run_cells - begin);
      typename Words::Peak peak;
      for (int i = count - 1; i < length; ++i) peak.raise(words[(begin + i) * Step]);
      typename Words::Peak suffix = peak;
      results[begin + count - 1] = suffix.word();
      TESSELLA_UNROLL
      for (int i = Group - 2; i >= 0; --i) {
        if (i > count - 2) continue;
        suffix.raise(words[(begin + i) * Step]);
        results[begin + i] = suffix.word();
      }
      TESSELLA_UNROLL
      for (int i = 1; i < Group; ++i) {
        if (i >= count) continue;
        peak.raise(words[(begin + length - 1 + i) * Step]);
        typename Words::Peak whole = peak;
        whole.raise(results[begin + i]);
        results[begin + i] = whole.word();
      }
    }
  }

  template <int Step>
  KOKKOS_FORCEINLINE_FUNCTION void run(const Word* words, Word (&results)[run_cells]) const {
    if (length >= run_cells) return run_groups<Step, run_cells>(words, results);
    if (length >= 9) return run_groups<Step, 9>(words, results);
    length >= 5 ? run_groups<Step, 5>(words, results) : run_groups<Step, 2>(words, results);
  }
};

/// A kernel of its own, because even an untaken branch slows the other by a tenth.
template <class Key>
struct SubtractingMaximum : RunningMaximum<Key> {
  Subtraction subtraction;
};

/// The same for lines that lie side by side in the words of an array, so that no cell is moved by itself.
template <class Key>
struct WordMaximum : RunningMaximum<Key> {
  using Words = KeyWords<Key>;
  using Word = typename Words::Word;
  using Cell = Word;
  using Staged = Word;
  static constexpr int lanes = 1;

  KOKKOS_FORCEINLINE_FUNCTION Word staged(Word cells) const { return Words::encode(this->code, cells); }
  KOKKOS_FORCEINLINE_FUNCTION Word outside(const Word* cells, Index stride, Index at) const {
    const Folded folded = this->edges.fold(at);
    return folded.side < 0 ? staged(load_constant(cells + folded.index * stride))
                           : Words::in_all_lanes(folded.side == 0 ? this->low_face : this->high_face);
  }
  KOKKOS_FORCEINLINE_FUNCTION Word merged(Word a, Word b) const { return Words::greatest(a, b, b); }
  KOKKOS_FORCEINLINE_FUNCTION Word cell(Word word, int /*lane*/) const { return Words::decode(this->code, word); }
};

/// The array's cells in the columns of `box`, as words. Nothing if those are not whole and aligned.
std::optional<Array> as_words(const Array& array, const Box3& box) {
  const Index lanes = 4 / size_of(array.type);
  Array words = array.piece(
      {{array.box.begin[0], array.box.begin[1], box.begin[2]}, {array.box.end[0], array.box.end[1], box.end[2]}});
  if ((box.extent(2) | words.stride[0] | words.stride[1]) % lanes != 0 ||
      reinterpret_cast<std::uintptr_t>(words.data) % 4 != 0)
    return std::nullopt;
  words.type = Type::uint32;
  words.box.begin[2] = 0;
  words.box.end[2] = box.extent(2) / lanes;
  words.stride = {words.stride[0] / lanes, words.stride[1] / lanes, 1};
  return words;
}

template <class Key, bool InRows>
class BoxLine final : public SubtractingOperation {
  using Shape = LineShape<InRows, typename KeyWords<Key>::Word>;

 public:
  explicit BoxLine(const Pass& pass) : space_(pass.space), order_(pass.order) {
    const auto [code, surround, reach] = key_pass<Key>(pass);
    constexpr int axis = Shape::axis;
    // A longer window is cut: what all the windows of a part share is merged as it is staged.
    const Index length = lesser<Index>(reach.extent(axis), Shape::longest + Shape::threads);
    filter_ = {code,
               surround.edges.axes[axis],
               surround.outside[2 * axis],
               surround.outside[2 * axis + 1],
               reach.begin[axis],
               static_cast<int>(length),
               reach.extent(axis) - length};
  }
  void run_subtracting(const Array& in, const Array& out, std::byte* /*workspace*/,
                       const Subtraction& subtraction) const override {
    const Array source = in.in_order(order_);
    const Array target = out.in_order(order_);
    const auto launch = [&](const Array& from, const Array& to, const auto& filter) {
      filter_lines<InRows>("tessella::morphology::box", space_, from, to, filter.edges.length, filter);
    };
    if (subtraction) return launch(source, target, SubtractingMaximum<Key>{filter_, subtraction});
    if constexpr (!InRows && sizeof(Key) < 4) {
      const std::optional<Array> from = as_words(source, target.box);
      const std::optional<Array> to = as_words(target, target.box);
      if (from && to) return launch(*from, *to, WordMaximum<Key>{filter_});
    }
    launch(source, target, filter_);
  }
  std::string algorithm() const override { return box_lines_name; }

 private:
  Space space_;
  Order order_;
  RunningMaximum<Key> filter_;
};

}  // namespace

OperationPtr plan_box_line_on_device(const Pass& pass) {
  const Index3 sides = pass.order(pass.window.reach()).extents();
  Pass turned = pass;
  if (sides[0] > 1) turned.order = pass.order.outer_swapped();
  return visit_size(size_of(pass.in_type), [&]<class Key>(Key) -> OperationPtr {
    if (sides[2] > 1) return std::make_shared<BoxLine<Key, true>>(turned);
    return std::make_shared<BoxLine<Key, false>>(turned);
  });
}

}  // namespace tessella::detail
