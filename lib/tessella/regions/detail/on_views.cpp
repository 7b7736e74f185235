#include "tessella/regions/detail/on_views.hpp"

#include <utility>

namespace tessella::detail {
namespace {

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
