#include "tessella/regions/detail/flood/flood.hpp"
#include "tessella/regions/detail/flood/plateaus.hpp"

// A regional maximum is a plateau without an outlet. The extended ones are those of the input less a height,
// reconstructed under the input (Soille, Morphological Image Analysis, section 6.3.4).
namespace tessella::detail {
namespace {

template <class Key>
struct Lower {
  using Real = std::conditional_t<sizeof(Key) == 4, float, double>;

  RegionBlock block;
  KeyedCells<Key> cells;
  Real height;       ///< negative for minima
  Key whole_height;  ///< for integers, whose plateaus a fraction does not change
  Line<Key> levels;
  Line<std::uint8_t> status;

  KOKKOS_FORCEINLINE_FUNCTION Key lowered(Index place) const {
    const Real value = static_cast<const Real*>(cells.bits.cells)[place] - height;
    Key bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return cells.key_of(bits);
  }

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& cell) const {
    const Index place = block.own_place(cell);
    const Key key = cells(place);
    levels(block.place(cell)) = cells.is_real() ? lowered(place) : greater(key, whole_height) - whole_height;
    status(block.place(cell)) = cells.is_gap(key) ? wall : plateau;
  }
};

/// Raises `ends[0]` to the greatest level of a cell that is no wall, and `ends[1]` to the complement of the least.
template <class Key>
struct FindEnds {
  Line<Key> levels;
  Line<std::uint8_t> status;
  Key* ends;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index place) const {
    if (status(place) == wall) return;
    const Key level = levels(place);
    if (level > ends[0]) Kokkos::atomic_fetch_max(ends, level);
    if (~level > ends[1]) Kokkos::atomic_fetch_max(ends + 1, ~level);
  }
};

struct MarkExtrema {
  RegionBlock block;
  Line<std::uint8_t> status;
  Line<std::uint32_t> nearness;
  Line<std::uint8_t> out;
  bool varies;  ///< a constant field has no extrema

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& cell) const {
    const Index place = block.place(cell);
    out(block.own_place(cell)) = varies & (status(place) == plateau) & (nearness(place) == 0) ? 1 : 0;
  }
};

template <class Key>
class Extrema final : public UnaryOperation {
 public:
  Extrema(const RegionGrid& grid, int connectivity, double height, bool minima)
      : grid_(grid),
        height_(height),
        minima_(minima),
        levels_(arena_.take(grid.padded(type_of<Key>()))),
        plateaus_(grid, connectivity, arena_) {
    if (height > 0) {
      propagation_.emplace(grid, connectivity, arena_);
    } else {
      ghosts_.emplace(grid, type_of<Key>());
    }
  }

  void apply(const Array& in, const Array& out, std::byte* workspace) const override {
    using Real = typename Lower<Key>::Real;
    const RegionBlock& block = grid_.block();
    const KeyedCells<Key> cells(in, minima_);
    const Line<Key> levels = line_of<Key>(levels_.in(workspace));
    const Line<std::uint8_t> status = plateaus_.status(out, workspace);
    const auto height = static_cast<Real>(lesser<double>(height_, std::numeric_limits<Real>::max()));
    for_block("tessella::extrema::lower", grid_.space(), block.own,
              Lower<Key>{block, cells, minima_ ? -height : height, convert<Key>(std::floor(height_)), levels, status});
    if (propagation_) propagation_->run(levels, {cells}, 0, workspace);
    if (ghosts_) ghosts_->run(levels.data());

    plateaus_.classify(levels, status);
    const bool varies = has_two_levels(levels, status, ends_.in<Key>(workspace));
    const Line<std::uint32_t> nearness = line_of<std::uint32_t>(levels_.in(workspace));
    plateaus_.search(status, nearness, 0, workspace);
    for_block("tessella::extrema::mark", grid_.space(), block.own,
              MarkExtrema{block, status, nearness, line_of<std::uint8_t>(out), varies});
  }
  std::string algorithm() const override { return "tile sweeps"; }
  std::size_t workspace_bytes() const override { return arena_.bytes(); }

 private:
  bool has_two_levels(const Line<Key>& levels, const Line<std::uint8_t>& status, Key* ends) const {
    const std::array<Key, 2> none{};
    grid_.space().upload(ends, none.data(), sizeof none);
    for_numbers("tessella::extrema::ends", grid_.space(), grid_.block().padded.size(),
                FindEnds<Key>{levels, status, ends});
    const std::vector<Key> all = grid_.comm().all_gather(downloaded(grid_.space(), ends, 2));
    std::array<Key, 2> greatest{};
    for (std::size_t i = 0; i < all.size(); ++i) greatest[i % 2] = greater(greatest[i % 2], all[i]);
    return greatest[0] > ~greatest[1];
  }

  RegionGrid grid_;
  double height_;
  bool minima_;
  Arena arena_;
  Arena::Cells levels_;
  Arena::Part ends_ = arena_.take(2 * sizeof(Key));
  Plateaus plateaus_;
  std::optional<Propagation<Key>> propagation_;
  std::optional<GhostExchange> ghosts_;
};

}  // namespace

void check_height(double height) {
  if (!(height >= 0) || std::isinf(height)) fail("a height is finite and not negative, but it is ", height);
}

OperationPtr plan_extrema(const RegionGrid& grid, Type type, int connectivity, double height, bool minima) {
  check_height(height);
  return visit_key(type, [&]<class Key>(Key) -> OperationPtr {
    return std::make_shared<Extrema<Key>>(grid, connectivity, height, minima);
  });
}

}  // namespace tessella::detail
