#include "tessella/regions/detail/cells.hpp"
#include "tessella/regions/detail/table/measurement.hpp"

namespace tessella::detail {
namespace {

enum Phase : std::uint8_t { neither, inside, other };

struct FindPhases {
  Array first, second;  ///< the second may have no data
  Line<std::uint8_t> phases;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index place) const {
    const auto holds = [&](const Array& in) {
      return in.data != nullptr && load_as<double>(in.data, in.type, place) != 0;
    };
    phases(place) = holds(first) ? inside : (holds(second) ? other : neither);
  }
};

class Surface final : public Operation {
 public:
  Surface(const RegionGrid& grid, const Spacing& spacing, bool has_other)
      : grid_(grid),
        phases_(arena_.take(grid.own(Type::uint8))),
        measurement_(grid, Type::uint8, columns_named({"surface"}, grid.rank(), false), spacing, {},
                     has_other ? other : neither) {
    arena_.lend(measurement_.workspace_bytes());
  }

  void run(const Call& call) const override {
    const Array phases = phases_.in(call.workspace);
    for_numbers("tessella::surface::phases", grid_.space(), phases.box.size(),
                FindPhases{call.in[0], call.in.size() > 1 ? call.in[1] : Array{}, line_of<std::uint8_t>(phases)});
    const RegionTable table = measurement_.table({&phases, 1}, arena_.scratch(call.workspace));
    const bool has_area = table.rows() > 0 && table[0]["label"] == static_cast<int>(inside);
    call.results->push_back(grid_.comm().sum(has_area ? table[0]["surface"] : 0));
  }
  std::string algorithm() const override { return "Crofton's formula"; }
  std::size_t workspace_bytes() const override { return arena_.bytes(); }

 private:
  RegionGrid grid_;
  Arena arena_;
  Arena::Cells phases_;
  Measurement measurement_;
};

}  // namespace

OperationPtr plan_surface(const RegionGrid& grid, const Spacing& spacing, bool has_other) {
  return std::make_shared<Surface>(grid, spacing, has_other);
}

}  // namespace tessella::detail
