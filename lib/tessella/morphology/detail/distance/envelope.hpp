#pragma once
#include <cmath>

#include "tessella/core/detail/exec/operation.hpp"

// The lower envelope of parabolas along one axis: out[i] = min over j of f[j] + weight (i - j)². Distances, large balls
// and paraboloids are one such pass for each axis.
//
// Lines are staged in blocks, under a tree of minima. A block of outputs, in registers, visits the blocks around it
// outwards, and skips each subtree whose minimum cannot lower any output. Unlike a stack of parabolas, this is parallel
// within a line, has no division, and gives the minimum of the rounded sums exactly.
namespace tessella::detail {

inline constexpr int block_bits = 4;
inline constexpr int block_cells = 1 << block_bits;

/// How a pass turns cells into f, and the envelope into cells.
struct EnvelopeRule {
  enum class Seed : std::uint8_t { signed_cell, at_zeros, at_others };
  enum class Finish : std::uint8_t { signed_value, root, within_cap, beyond_cap };

  Seed seed = Seed::signed_cell;
  Finish finish = Finish::signed_value;
  bool skips_nan = false;
  double sign = 1;
  double scale = 1;  ///< of a root
  double weight = 1;
  double cap = highest<double>;  ///< no result is higher, which ends searches early

  template <class T>
  TESSELLA_INLINE T seeded(T cell) const {
    if (seed == Seed::signed_cell) return static_cast<T>(sign) * cell;
    return (cell == 0) == (seed == Seed::at_zeros) ? T{} : highest<T>;
  }
  template <class T>
  TESSELLA_INLINE T finished(T value) const {
    if (finish == Finish::signed_value) return static_cast<T>(sign) * value;
    if (finish == Finish::root) return std::sqrt(value) * static_cast<T>(scale);
    return (value < static_cast<T>(cap)) == (finish == Finish::within_cap) ? 1 : 0;
  }
  /// The lesser, for the tree. A line whose root is NaN gives NaN.
  template <class T>
  TESSELLA_INLINE T joined(T a, T b) const {
    return b < a || (skips_nan ? is_nan(a) : is_nan(b)) ? b : a;
  }
};

/// The nodes of a tree over `blocks`, level after level; the last is the root.
TESSELLA_INLINE Index tree_nodes(Index blocks) {
  Index nodes = blocks;
  for (; blocks > 1; nodes += blocks) blocks = (blocks + block_cells - 1) >> block_bits;
  return nodes;
}

/// For values that are not NaN.
template <class T>
TESSELLA_INLINE T least(T a, T b) {
#ifdef __CUDA_ARCH__
  if constexpr (sizeof(T) == 4) return std::fmin(a, b);  // one instruction
#endif
  return a < b ? a : b;
}

/// One staged line. It holds no NaN, and infinity after its end.
template <class T>
struct StagedLine {
  T* cells;
  T* tree;
  Index block_stride, cell_stride, node_stride;
  Index blocks, nodes;

  TESSELLA_INLINE const T* root() const { return tree + (nodes - 1) * node_stride; }

  /// `Block` holds a block of outputs. `lower(f, stride, weight, offset)` takes in a block whose first cell lies
  /// `offset` before its own, and `may_lower(node, rise)` tells whether their sum is below its highest output.
  template <class Block>
  TESSELLA_INLINE void envelope(Index own, T weight, Block& best) const {
    Index next[2] = {own, own + 1};
    for (bool searching = true; searching;) {
      searching = false;
      TESSELLA_UNROLL
      for (int side = 0; side < 2; ++side) {
        // Finding a block is a loop of its own, so that the threads of a warp take theirs in together.
        const Index block = next_useful(own, side, next[side], weight, best);
        next[side] = block < 0 ? block : block + (side == 0 ? -1 : 1);
        if (block < 0) continue;
        searching = true;
        best.lower(cells + block * block_stride, cell_stride, weight, static_cast<T>((own - block) * block_cells));
      }
    }
  }

 private:
  /// The nearest block on that side, from `block` on, that may lower an output; or -1.
  template <class Block>
  TESSELLA_INLINE Index next_useful(Index own, int side, Index block, T weight, const Block& best) const {
    while (block >= 0 && block < blocks) {
      if (block == own) return block;
      const auto gap = static_cast<T>(((side == 0 ? own - block : block - own) - 1) * block_cells + 1);
      const T rise = weight * (gap * gap);
      if (!best.may_lower(root(), rise)) break;
      if (best.may_lower(tree + block * node_stride, rise)) return block;
      block += (side == 0 ? -1 : 1) * skippable(block, side == 0 ? block + 1 : block, rise, best);
    }
    return -1;
  }

  /// The blocks of the largest subtree that begins at `block`, seen from the output, and cannot lower an output.
  template <class Block>
  TESSELLA_INLINE Index skippable(Index block, Index border, T rise, const Block& best) const {
    Index passed = 1;
    for (Index level = 0, count = blocks; count > 1 && (border & ((passed << block_bits) - 1)) == 0;
         passed <<= block_bits) {
      level += count;
      count = (count + block_cells - 1) >> block_bits;
      block >>= block_bits;
      if (best.may_lower(tree + (level + block) * node_stride, rise)) break;
    }
    return passed;
  }
};

/// One pass, on arrays in memory order. They may be the same. The output may lack some of the input's cells.
struct EnvelopePass {
  Array in, out;
  int axis;
  Type real;
  EnvelopeRule rule;
  Index3 largest;  ///< the shape that the workspace was sized for
};

std::size_t envelope_workspace(const Space& space, const Index3& shape, int axis, Type real);
void run_envelope(const Space& space, const EnvelopePass& given, std::byte* workspace);
/// On the host, the lines along axis 1 through a tile of one plane. With their number rounded up to `block_cells`, each
/// takes scratch for its whole blocks, one more block and its tree.
void lower_columns(const EnvelopePass& pass, const Box3& tile, void* scratch);
std::size_t portable_envelope_workspace(const Index3& shape, int axis, Type real);
void run_portable_envelope(const Space& space, const EnvelopePass& pass, std::byte* workspace);
std::size_t envelope_workspace_on_device(const Index3& shape, int axis, Type real);
void run_envelope_on_device(const Space& space, const EnvelopePass& pass, std::byte* workspace);

}  // namespace tessella::detail
