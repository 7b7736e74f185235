#include "tessella/regions/detail/on_views.hpp"

#include <algorithm>
#include <utility>

#include "tessella/arrays/detail/copy/copy.hpp"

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

class Adapter final : public Operation {
 public:
  Adapter(std::string algorithm, std::size_t bytes, std::function<void(const Call&)> work)
      : algorithm_(std::move(algorithm)), bytes_(bytes), work_(std::move(work)) {}

  void run(const Call& call) const override { work_(call); }
  std::string algorithm() const override { return algorithm_; }
  std::size_t workspace_bytes() const override { return bytes_; }

 private:
  std::string algorithm_;
  std::size_t bytes_;
  std::function<void(const Call&)> work_;
};

Measurement measurement_of(const RegionGrid& grid, std::span<const Array> in, const MeasureOptions& options) {
  return {grid, in[0].type, columns_named(options.columns, grid.rank(), in.size() > 1),
          options.spacing.padded(grid.rank(), 1, "the spacing"), options.origin.padded(grid.rank(), 0, "the origin")};
}

Sample sample_of(const RegionGrid& grid, const Call& call) {
  const auto each = [&call](const Sample::Visit& visit) {
    if (!call.in[0].box.empty()) visit(call.in[0], nullptr);
  };
  return {grid.distribution(), call.in[0].type, each, call.workspace};
}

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

RegionTable measure_arrays(const Space& space, std::span<const Array> in, const MeasureOptions& options) {
  const RegionGrid grid = grid_of(space, in[0], options.boundary);
  const Measurement measurement = measurement_of(grid, in, options);
  RegionTable table;
  const auto work = [&](const Call& call) { table = measurement.table(call.in, call.workspace); };
  run_on_packed_arrays(grid, std::make_shared<Adapter>(Measurement::algorithm, measurement.workspace_bytes(), work),
                       in);
  return table;
}

OperationPtr plan_selection(const RegionGrid& grid, std::span<const Array> in, const RegionTest& keep,
                            const MeasureOptions& options) {
  const Measurement measurement = measurement_of(grid, in, options);
  const Selector judge = [keep](const RegionTable& table) {
    std::vector<std::uint8_t> kept(table.rows());
    for (std::size_t row = 0; row < kept.size(); ++row) kept[row] = keep(table[row]) ? 1 : 0;
    return kept;
  };
  return std::make_shared<Adapter>(Measurement::algorithm, measurement.workspace_bytes(), [=](const Call& call) {
    measurement.select(call.in, judge, call.out[0], call.workspace);
  });
}

OperationPtr plan_threshold(const RegionGrid& grid, const ThresholdOptions& options) {
  check_threshold(options);
  return std::make_shared<Adapter>("histogram", Sample::workspace_bytes(grid.space()), [=](const Call& call) {
    *call.results = threshold_levels(sample_of(grid, call), options);
    if (!call.out.empty()) classify(grid.space(), call.in[0], *call.results, call.out[0]);
  });
}

double reduce_array(const Space& space, const Array& in,
                    const std::function<double(const Sample&, const Statistics&)>& reduce) {
  const RegionGrid grid = grid_of(space, in, {});
  const auto work = [&](const Call& call) {
    const Sample sample = sample_of(grid, call);
    call.results->push_back(reduce(sample, sample.statistics()));
  };
  return run_on_packed_arrays(grid, std::make_shared<Adapter>("histogram", Sample::workspace_bytes(space), work),
                              {&in, 1})[0];
}

}  // namespace tessella::detail
