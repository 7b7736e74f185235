#include "tessella/stencil/detail/filter/filters.hpp"

#include <algorithm>
#include <numeric>

#include "tessella/arrays/detail/chain.hpp"
#include "tessella/arrays/detail/copy/copy.hpp"
#include "tessella/core/detail/text.hpp"
#include "tessella/stencil/detail/linear/grid_kernel.hpp"

namespace tessella::detail {
namespace {

/// The non-zero weights.
struct Taps {
  std::vector<Read> reads;
  std::vector<double> weights;

  void add(const Index3& offset, double weight, Type type) {
    if (weight == 0) return;
    reads.push_back({0, offset, type == Type::float64});
    weights.push_back(weight);
  }
};

class WeightedStage final : public UnaryOperation {
 public:
  WeightedStage(const GridJob& job, Taps taps)
      : kernel_(plan_linear(job, taps.reads, {static_cast<int>(taps.reads.size()), 0, 0})) {
    taps.weights.insert(taps.weights.end(), {1, 0});
    weights_ = tables_.add(taps.weights);
    tables_.send(job.space);
  }
  void apply(const Array& in, const Array& out, std::byte* workspace) const override {
    kernel_->run({{&in, 1}, {&out, 1}, workspace, tables_.at<double>(weights_)});
  }
  std::string algorithm() const override { return kernel_->algorithm(); }
  std::size_t workspace_bytes() const override { return kernel_->workspace_bytes(); }

 private:
  OperationPtr kernel_;
  Tables tables_;
  std::size_t weights_;
};

class Zeros final : public UnaryOperation {
 public:
  explicit Zeros(Space space) : space_(std::move(space)) {}
  void apply(const Array& /*in*/, const Array& out, std::byte* /*workspace*/) const override {
    fill_cells(space_, out, 0);
  }
  std::string algorithm() const override { return "fill"; }

 private:
  Space space_;
};

Edges checked_edges(const Job& job, const FilterEdges& given) {
  check_filter_boundary(given.rules);
  return make_edges(given.rules, job.shape, given.spacing);
}

Stage weighted_stage(const Job& job, Type from, const Edges& edges, Taps taps) {
  const Box3 reach = reach_of(taps.reads);
  const GridJob pass{job.space, working_order(job), job.shape, job.out.box, job.tile, {{from, edges}}, {job.out.type}};
  if (job.space.is_portable()) return {plan_portable_filter(pass, taps.reads, taps.weights), job.out.type, reach};
  return {std::make_shared<WeightedStage>(pass, std::move(taps)), job.out.type, reach};
}

/// A stage for the leading lines, and how many of them it takes.
std::pair<Stage, std::size_t> line_stage(const Job& job, Type from, const Edges& edges,
                                         std::span<const AxisWeights> lines) {
  const AxisWeights& line = lines.front();
  const Box3 reach = reach_of(lines.first(1));
  if (!job.space.on_device() && !job.space.is_portable()) {
    if (auto all = plan_ring_filter(job, working_order(job), edges, lines))
      return {{all, job.out.type, reach_of(lines)}, lines.size()};
  }
  if constexpr (has_device) {
    if (job.space.on_device() && !job.space.is_portable() && from == job.out.type) {
      if (lines.size() > 1 && from == Type::float32) {
        if (auto both = plan_plane_filter_on_device(job.space, working_order(job), edges, line, lines[1]))
          return {{both, from, reach_of(lines.first(2))}, 2};
      }
      if (auto one = plan_axis_filter_on_device(job.space, working_order(job), from, edges, line))
        return {{one, from, reach}, 1};
    }
  }
  Taps taps;
  each_cell(reach, [&](const Index3& offset) {
    taps.add(offset, line.weights[offset[line.axis] - line.first], job.out.type);
  });
  return {weighted_stage(job, from, edges, std::move(taps)), 1};
}

/// The lines are in logical order, in which corners are padded.
OperationPtr plan_separable(const Job& job, Edges edges, const std::vector<AxisWeights>& lines) {
  std::vector<Stage> stages;
  for (std::size_t next = 0; next < lines.size();) {
    const auto rest = std::span(lines).subspan(next);
    const Type from = stages.empty() ? job.in.type : job.out.type;
    const auto [stage, taken] = line_stage(job, from, edges, rest);
    stages.push_back(stage);
    // The later axes' ghost cells have been through these filters too.
    for (const AxisWeights& line : rest.first(taken)) {
      const double gain = std::accumulate(line.weights.begin(), line.weights.end(), 0.0);
      for (AxisEdges& axis : edges.axes) {
        axis.low_value *= gain;
        axis.high_value *= gain;
      }
    }
    next += taken;
  }
  return plan_chain(job, edges, std::move(stages), job.space.is_portable() ? "portable" : "separable");
}

/// The factors of the weights, if they are a product to within the precision of `type`.
std::vector<AxisWeights> factors(const Array& table, Type type) {
  const auto weight = [&](const Index3& offset) { return *table.at<double>(offset); };
  Index3 pivot = table.box.begin;
  each_cell(table.box,
            [&](const Index3& offset) { pivot = std::abs(weight(offset)) > std::abs(weight(pivot)) ? offset : pivot; });
  std::vector<AxisWeights> lines;
  for (int axis = 0; axis < 3; ++axis) {
    if (table.box.extent(axis) == 1) continue;
    AxisWeights line{axis, table.box.begin[axis], {}};
    for (Index3 at = pivot; static_cast<Index>(line.weights.size()) < table.box.extent(axis);) {
      at[axis] = line.first + static_cast<Index>(line.weights.size());
      line.weights.push_back(weight(at) / (lines.empty() ? 1 : weight(pivot)));
    }
    lines.push_back(line);
  }
  const double tolerance =
      4 * (type == Type::float32 ? std::numeric_limits<float>::epsilon() : std::numeric_limits<double>::epsilon());
  bool agree = true;
  each_cell(table.box, [&](const Index3& offset) {
    double product = 1;
    for (const AxisWeights& line : lines) product *= line.weights[offset[line.axis] - line.first];
    agree &= std::abs(product - weight(offset)) <= tolerance * std::abs(weight(offset));
  });
  return agree ? lines : std::vector<AxisWeights>{};
}

OperationPtr plan_weights(const Job& job, const SmallArray& given, const FilterEdges& faces, bool reversed) {
  if (given.rank != job.in.rank) fail("the weights have rank ", given.rank, ", but the array has rank ", job.in.rank);
  if (given.values.empty()) fail("the weights are empty: they have shape ", shape_text(given.shape, given.rank));
  const Edges edges = checked_edges(job, faces);
  std::vector<double> values(given.values.begin(), given.values.end());
  if (reversed) std::reverse(values.begin(), values.end());
  Index3 begin{};
  for (int axis = 0; axis < 3; ++axis) begin[axis] = -((given.shape[axis] - (reversed ? 1 : 0)) / 2);
  const Array table = packed_array(values.data(), Type::float64, given.rank, {begin, begin + given.shape});

  Taps taps;
  each_cell(table.box, [&](const Index3& offset) { taps.add(offset, *table.at<double>(offset), job.out.type); });
  if (taps.reads.empty()) return std::make_shared<Zeros>(job.space);
  const std::vector<AxisWeights> lines = factors(table, job.out.type);
  // A pass over memory costs about as much as several weights do.
  std::size_t cost = 0;
  for (const AxisWeights& line : lines) cost += line.weights.size() + 4;
  if (lines.size() == 1 || (lines.size() > 1 && cost < taps.reads.size())) return plan_separable(job, edges, lines);
  return plan_chain(job, edges, {weighted_stage(job, job.in.type, edges, std::move(taps))});
}

}  // namespace

void check_filter_boundary(const FaceRules& rules) {
  if (has_rule(rules, Rule::ignore))
    fail("the boundary 'ignore' is for morphology; a filter needs a value for each neighbour");
}

OperationPtr plan_correlation(const Job& job, const SmallArray& weights, const FilterEdges& edges) {
  return plan_weights(job, weights, edges, false);
}

OperationPtr plan_convolution(const Job& job, const SmallArray& weights, const FilterEdges& edges) {
  return plan_weights(job, weights, edges, true);
}

OperationPtr plan_lines(const Job& job, const std::vector<AxisWeights>& lines, const FilterEdges& edges) {
  return plan_separable(job, checked_edges(job, edges), lines);
}

}  // namespace tessella::detail
