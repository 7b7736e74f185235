#include "tessella/arrays/detail/copy/copy.hpp"
#include "tessella/regions/detail/components/label.hpp"
#include "tessella/regions/detail/flood/flood.hpp"
#include "tessella/regions/detail/flood/propagation.hpp"

// Grey reconstruction (Vincent, "Morphological grayscale reconstruction in image analysis", 1993).
namespace tessella::detail {
namespace {

template <class Key>
struct PlaceSeeds {
  RegionBlock block;
  KeyedCells<Key> seeds, mask;  ///< without seeds, the mask's cells on the grid's faces serve
  Line<Key> keys;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& cell) const {
    const Index place = block.own_place(cell);
    const Key seed = seeds.bits.cells != nullptr ? seeds(place) : (block.on_face(cell) ? highest<Key> : 0);
    keys(block.place(cell)) = lesser(seed, mask(place));
  }
};

template <class Key>
struct StoreCells {
  RegionBlock block;
  Line<Key> keys;
  KeyedCells<Key> mask;
  CellBits out;
  int* has_unreached;  ///< or null

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& cell) const {
    const Key key = keys(block.place(cell));
    const Index place = block.own_place(cell);
    out.store(place, mask.cell_of(key));
    if (has_unreached != nullptr && mask.is_gap(key) && !mask.is_gap(mask(place))) Flag::set(has_unreached);
  }
};

/// With one input, it fills holes.
template <class Key>
class Reconstruction final : public Operation {
 public:
  Reconstruction(const RegionGrid& grid, Type mask, Type out, int connectivity, bool erodes)
      : grid_(grid),
        erodes_(erodes),
        keys_(arena_.take(grid.padded(type_of<Key>()))),
        converted_mask_(arena_.take(mask == out ? 0 : grid.own(out).bytes())),
        has_unreached_(arena_),
        propagation_(grid, connectivity, arena_) {}

  void run(const Call& call) const override {
    const Space& space = grid_.space();
    const RegionBlock& block = grid_.block();
    const Array& out = call.out[0];
    const bool fills = call.in.size() == 1;
    const auto keyed = [&](const Array& in, void* spare) {
      if (in.type != out.type) copy_cells(space, in, out.with_data(spare));
      return KeyedCells<Key>(in.type != out.type ? out.with_data(spare) : in, erodes_);
    };
    const KeyedCells<Key> mask = keyed(call.in.back(), converted_mask_.in(call.workspace));
    const Line<Key> keys = line_of<Key>(keys_.in(call.workspace));
    for_block("tessella::reconstruct::seed", space, block.own,
              PlaceSeeds<Key>{block, fills ? KeyedCells<Key>() : keyed(call.in[0], out.data), mask, keys});
    propagation_.run(keys, {mask}, 0, call.workspace);
    int* const flag = fills ? has_unreached_.cleared(space, call.workspace) : nullptr;
    for_block("tessella::reconstruct::store", space, block.own,
              StoreCells<Key>{block, keys, mask, CellBits(out), flag});
    if (fills && has_unreached_.is_set(grid_, call.workspace)) {
      fail(
          "gaps (NaN) cut some cells off from every face, so those have no level to spill at; to let them drain "
          "through the gaps, make those -inf first, as in where(isnan(a), -inf, a)");
    }
  }
  std::string algorithm() const override { return "tile sweeps"; }
  std::size_t workspace_bytes() const override { return arena_.bytes(); }

 private:
  RegionGrid grid_;
  bool erodes_;
  Arena arena_;
  Arena::Cells keys_;
  Arena::Part converted_mask_;
  Flag has_unreached_;
  Propagation<Key> propagation_;
};

}  // namespace

OperationPtr plan_reconstruction(const RegionGrid& grid, Type seed, Type mask, int connectivity, bool erodes) {
  const Type out = common_type(seed, mask);
  if (out == Type::boolean) return plan_binary_reconstruction(grid, connectivity, erodes);
  return visit_key(out, [&]<class Key>(Key) -> OperationPtr {
    return std::make_shared<Reconstruction<Key>>(grid, mask, out, connectivity, erodes);
  });
}

OperationPtr plan_hole_filling(const RegionGrid& grid, Type type, int connectivity) {
  const auto& bounded = grid.block().bounded;
  if (!bounded[0] && !bounded[1] && !bounded[2])
    fail("every axis is periodic, so no face tells holes from the outside; give an axis another boundary");
  return plan_reconstruction(grid, type, type, connectivity, true);
}

}  // namespace tessella::detail
