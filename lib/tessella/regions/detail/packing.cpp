#include "tessella/regions/detail/packing.hpp"

#include <utility>

#include "tessella/arrays/detail/copy/copy.hpp"
#include "tessella/core/detail/text.hpp"

namespace tessella::detail {
namespace {

class OnPackedArrays final : public Operation {
 public:
  OnPackedArrays(const RegionGrid& grid, OperationPtr inner, std::span<const Array> in, std::span<const Array> out)
      : space_(grid.space()), inner_(std::move(inner)) {
    const auto place = [&](const Array& array, bool is_overwritten) {
      if (array.box != in[0].box) {
        fail("the Views must have one shape, but they have ", shape_text(in[0].box.end, in[0].rank), " and ",
             shape_text(array.box.end, array.rank));
      }
      const Array packed = grid.distribution().geometry(array.type, array.rank);
      const bool stays = !is_overwritten && same_cells(array, packed.with_data(array.data));
      places_.push_back({stays ? Arena::Cells{packed} : arena_.take(packed), stays});
    };
    for (const Array& array : in) place(array, !out.empty() && overlap(array, out[0]));
    for (const Array& array : out) place(array, false);
    arena_.lend(inner_->workspace_bytes());
  }

  void run(const Call& call) const override {
    const std::size_t inputs = call.in.size();
    std::vector<Array> arrays;
    for (const auto& [cells, stays] : places_) {
      const Array& given = arrays.size() < inputs ? call.in[arrays.size()] : call.out[0];
      arrays.push_back(stays ? cells.geometry.with_data(given.data) : cells.in(call.workspace));
      if (!stays && arrays.size() <= inputs) copy_cells(space_, given, arrays.back());
    }
    inner_->run({.in = std::span(arrays).first(inputs),
                 .out = std::span(arrays).subspan(inputs),
                 .workspace = arena_.scratch(call.workspace),
                 .results = call.results});
    if (!call.out.empty() && !places_.back().stays) copy_cells(space_, arrays.back(), call.out[0]);
  }
  std::string algorithm() const override { return inner_->algorithm(); }
  std::size_t workspace_bytes() const override { return arena_.bytes(); }

 private:
  struct Place {
    Arena::Cells cells;
    bool stays;
  };

  Space space_;
  OperationPtr inner_;
  Arena arena_;
  std::vector<Place> places_;
};

}  // namespace

RegionGrid grid_of(const Space& space, const Array& array, const Boundary& boundary) {
  const Decomposition whole(array.box.extents(), memory_order(array), Index3{1, 1, 1});
  return {std::make_shared<const Distribution>(Channel({}, space), whole), array.rank,
          BoundaryAccess::rules(boundary, array.rank)};
}

OperationPtr on_packed_arrays(const RegionGrid& grid, OperationPtr inner, std::span<const Array> in,
                              std::span<const Array> out) {
  return std::make_shared<OnPackedArrays>(grid, std::move(inner), in, out);
}

std::vector<double> run_on_packed_arrays(const RegionGrid& grid, OperationPtr inner, std::span<const Array> in) {
  const OnPackedArrays whole(grid, std::move(inner), in, {});
  const Buffer workspace = grid.space().allocate("tessella::workspace", whole.workspace_bytes());
  std::vector<double> results;
  whole.run({.in = in, .workspace = workspace.get(), .results = &results});
  return results;
}

}  // namespace tessella::detail
