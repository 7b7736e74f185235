#include "tessella/problem/detail/formulas/graph_kernel.hpp"

#include <algorithm>

#include "tessella/formula/detail/ir/ghosts.hpp"
#include "tessella/problem/detail/formulas/varying_faces.hpp"
#include "tessella/problem/detail/planning/grids.hpp"

namespace tessella::detail {
namespace {

/// What of a graph decides its speed.
std::string signature(const Graph& graph, const GridJob& job) {
  int operations = 0;
  for (int node = 0; node < graph.size(); ++node) operations += graph[node].uniform() ? 0 : 1;
  std::string words = text("formulas of ", operations, " operations and reach ",
                           shape_text(reach_of(graph.reads()).extents(), 3), " from");
  for (const GridInput& input : job.inputs) words += " " + type_name(input.type);
  words += " to";
  for (const Type type : job.outputs) words += " " + type_name(type);
  return words;
}

/// Whether the graph has other numbers in each pass of the innermost loop.
bool counts_passes(const Planner& planner, const Graph& graph) {
  const Loop& loop = planner.state.loops.back();
  const auto counts = [&](int scalar) {
    return scalar == loop.variable || (loop.step->evolves() && scalar == planner.state.time);
  };
  for (int node = 0; node < graph.size(); ++node) {
    if (graph[node].op == Op::scalar && counts(graph[node].number)) return true;
  }
  return std::ranges::any_of(planner.contract.values, [&](const auto& used) { return counts(used.first); });
}

/// `assigned` are the fields of the job's outputs.
TimeBlock plan_block(const Planner& planner, const GridJob& job, const KernelGraph& kernel,
                     const LoweredFormulas& lowered, const std::vector<int>& assigned) {
  TimeBlock block;
  for (const GraphInput& input : kernel.inputs) {
    if (input.field < 0) return {};
    const int field = lowered.fields[input.field];
    const auto output = std::ranges::find(assigned, field);
    block.successors.push_back(output == assigned.end() ? -1 : static_cast<int>(output - assigned.begin()));
    const Binding* bound = planner.state.fields[field].binding;
    // On many ranks, which must decide alike, steps work in a copy of such a View.
    if (bound != nullptr && bound->boxes.empty() && job.space.on_device() &&
        reinterpret_cast<std::uintptr_t>(bound->view.data()) % 32 != 0)
      return {};
  }
  if (counts_passes(planner, kernel.graph)) return {};
  block.passes = passes_at_once(job, kernel.graph.reads(), block.successors, planner.context.block_steps);
  return block;
}

/// Measured on the equations of `tessella bench`.
int cost_of_storing(const Space& space) { return space.on_device() ? 140 : 12; }

/// Checks each read, and adds the values of the faces that vary.
class FaceReads {
 public:
  FaceReads(Planner& planner, const LoweredFormulas& lowered) : planner_(planner), lowered_(lowered) {}

  int operator()(Graph& graph, int read, const GraphInput& input) {
    const Index3 offset = graph[read].read.offset;
    if (input.field >= 0) require_readable(input, offset);
    const Grid& grid = lowered_.grid();
    const auto correction = ghost_correction(graph, grid, input.rules, offset, [&](const FaceFormula& formula) {
      if (!values_.contains(&formula)) values_[&formula] = lower_face(planner_, formula, grid, graph);
      return values_[&formula];
    });
    if (!correction) return read;
    Box3 cells = regular.value_or(grid.box());
    for (int axis = 0; axis < 3; ++axis) {
      if (input.rules[axis][0].formula != nullptr) cells.begin[axis] = greater(cells.begin[axis], -offset[axis]);
      if (input.rules[axis][1].formula != nullptr)
        cells.end[axis] = lesser(cells.end[axis], grid.shape[axis] - offset[axis]);
    }
    regular = cells;
    return graph.ghost(read, graph.apply(Op::add, read, *correction));
  }

  std::optional<Box3> regular;  ///< as in EvaluatorOptions

 private:
  void require_readable(const GraphInput& input, const Index3& offset) const {
    const int number = lowered_.fields[input.field];
    const auto reader = std::ranges::find_if(
        lowered_.formulas, [&](const FieldFormula& formula) { return std::ranges::count(formula.fields, number) > 0; });
    for (int axis = 0; axis < 3; ++axis) {
      if (offset[axis] == 0 || input.rules[axis] != lowered_.inputs[input.field].rules[axis]) continue;
      reader->source->blame([&] {
        require_neighbours(planner_.state.fields[number], axis);
        require_boundary(planner_.state, planner_.state.fields[number], axis, offset[axis] > 0 ? 1 : 0);
      });
    }
  }

  Planner& planner_;
  const LoweredFormulas& lowered_;
  std::map<const FaceFormula*, int> values_;
};

}  // namespace

GraphKernel::GraphKernel(Planner& planner, const LoweredFormulas& lowered, KernelRequest request)
    : passes_on_(request.options.passed_on.has_value()) {
  Extraction extraction(lowered.graph, lowered.inputs, lowered.grid());
  lowered.formulas[0].source->blame([&] { add_kernel(planner, lowered, extraction, std::move(request), -1); });
}

void GraphKernel::add_kernel(Planner& planner, const LoweredFormulas& lowered, Extraction& extraction,
                             KernelRequest request, int stores) {
  const Grid& grid = lowered.grid();
  std::vector<int> nodes(request.roots.size());
  std::ranges::transform(request.roots, nodes.begin(), &Root::node);
  FaceReads faces(planner, lowered);
  KernelGraph kernel = extraction.for_kernel(nodes, cost_of_storing(planner.space()), std::ref(faces));
  for (std::size_t i = 0; i < nodes.size(); ++i) request.roots[i].node = kernel.roots[i];
  if (kernel.inputs.size() > most_inputs)
    fail("a kernel reads at most ", most_inputs, " fields, stages and stored parts, but this has ",
         kernel.inputs.size());

  const Distribution blocks = planner.distribution(grid);
  GridJob job{planner.arithmetic_space(), blocks.order(), grid.shape, {{}, blocks.largest()}, {}, {}, request.outputs};
  for (const GraphInput& input : kernel.inputs)
    job.inputs.push_back({input.type, make_edges(input.rules, grid.shape, grid.spacing)});
  job.reduced_output = request.reduced;
  EvaluatorOptions& options = request.options;
  options.regular = faces.regular;
  const bool is_blocked = !request.assigned.empty();
  if (is_blocked && !faces.regular) options.block = plan_block(planner, job, kernel, lowered, request.assigned);
  if (is_blocked && options.block.passes == 1) return;
  job.tile = planner.tile(grid, signature(kernel.graph, job) + (is_blocked ? ", blocked in time" : ""));
  if (is_blocked && planner.context.block_steps == 0) job.tile = {};  // one for single passes may be far too thin

  for (const GraphInput& input : kernel.inputs) add_stored(planner, lowered, extraction, input, options);
  auto evaluator = std::make_unique<Evaluator>(blocks, job, std::move(kernel.graph), request.roots, options);
  if (!evaluator->warning().empty()) {
    planner.context.warn(
        text(lowered.formulas[0].source->where(),
             ": warning: this formula runs without a generated kernel, and so slower: ", evaluator->warning()));
  }
  if (!evaluator->has_kernel()) return;
  passes_ = options.block.passes;
  arena_.lend(evaluator->workspace_bytes());
  kernels_.push_back({kernel.inputs, std::move(evaluator), stores});
}

void GraphKernel::add_stored(Planner& planner, const LoweredFormulas& lowered, Extraction& extraction,
                             const GraphInput& part, const EvaluatorOptions& options) {
  if (part.field >= 0 || stored_.contains(part.node)) return;
  KernelRequest request;
  request.roots = {{part.node, part.type == Type::float64}};
  request.outputs = {part.type};
  request.options.path = options.path;
  request.options.calls = options.calls;
  request.options.sure_calls = options.sure_calls;
  add_kernel(planner, lowered, extraction, std::move(request), part.node);
  const FieldInfo info{part.type, lowered.grid()};
  stored_[part.node] = arena_.take(planner.context.geometry(info));
  stored_bytes_ += 2 * static_cast<double>(info.bytes());
}

std::string GraphKernel::algorithm() const {
  if (kernels_.empty()) return {};
  const std::size_t parts = stored_.size();
  return kernels_.back().evaluator->algorithm() +
         (parts == 0 ? "" : text(" (", parts, parts == 1 ? " part" : " parts", " stored)"));
}

void GraphKernel::run(const Call& call, const ScalarValues& scalars) {
  for (const Kernel& kernel : kernels_) {
    const bool is_last = kernel.stores < 0;
    const Array part = is_last ? Array{} : stored_[kernel.stores].in(call.workspace);
    in_.clear();
    for (const GraphInput& input : kernel.inputs)
      in_.push_back(input.field >= 0 ? call.in[input.field] : stored_[input.node].in(call.workspace));
    if (is_last && passes_on_) in_.push_back(call.in.back());
    Call own = is_last ? call : Call{.out = {&part, 1}};
    own.in = in_;
    own.workspace = arena_.scratch(call.workspace);
    kernel.evaluator->run(own, scalars);
  }
}

}  // namespace tessella::detail
