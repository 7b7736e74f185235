#include "tessella/core/detail/gpu/line_teams.hpp"
#include "tessella/morphology/detail/box/box.hpp"
#include "tessella/morphology/detail/flat/key_packs.hpp"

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

  template <int Step>
  KOKKOS_FORCEINLINE_FUNCTION void run(const Word* words, Word (&results)[run_cells]) const {
    using Peak = typename Words::Peak;
    const auto fetch = [&](int i) { return words[i * Step]; };
    if (length >= run_cells) return running_maxima<Peak, run_cells>(fetch, length, results);
    if (length >= 9) return running_maxima<Peak, 9>(fetch, length, results);
    length >= 5 ? running_maxima<Peak, 5>(fetch, length, results) : running_maxima<Peak, 2>(fetch, length, results);
  }
};

/// A kernel of its own, because even an untaken branch slows the other by a tenth.
template <class Key>
struct SubtractingMaximum : RunningMaximum<Key> {
  Subtraction subtraction;
};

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
    const auto launch = [&](const auto& filter) {
      filter_lines<InRows>("tessella::morphology::box", space_, in.in_order(order_), out.in_order(order_),
                           filter.edges.length, filter);
    };
    subtraction ? launch(SubtractingMaximum<Key>{filter_, subtraction}) : launch(filter_);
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
  turned.order = order_with_box_inside(pass);
  return visit_size(size_of(pass.in_type), [&]<class Key>(Key) -> OperationPtr {
    if (sides[2] > 1) return std::make_shared<BoxLine<Key, true>>(turned);
    return std::make_shared<BoxLine<Key, false>>(turned);
  });
}

}  // namespace tessella::detail
