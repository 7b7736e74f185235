#include <algorithm>
#include <map>

#include "tessella/core/detail/machine.hpp"
#include "tessella/core/detail/rows.hpp"
#include "tessella/formula/detail/evaluator.hpp"
#include "tessella/formula/detail/row_ops.hpp"
#include "tessella/stencil/detail/row_reader.hpp"
#include "tessella/stencil/detail/row_sums.hpp"

// The host's general evaluator. Each instruction is a vector loop over a part of a row, between buffers that stay in
// the first-level cache, so memory is crossed once.
namespace tessella::detail {
namespace {

Type real_type(bool wide) { return wide ? Type::float64 : Type::float32; }

class RowEvaluator final : public GridKernel {
  static constexpr Index longest = 512;
  static constexpr std::size_t row_bytes = longest * sizeof(double) + 64;

  /// An instruction with its operands as places in the table of rows: reads, then registers, then uniforms.
  struct Action {
    Instruction instruction;
    RowOp op;
    std::vector<int> rows;
    std::size_t weights;
    int output;  ///< that it writes itself, or -1
  };

 public:
  RowEvaluator(const GridJob& job, const Program& program)
      : job_(job),
        reader_(job, program.reads, longest),
        first_register_(static_cast<int>(program.reads.size())),
        first_uniform_(first_register_ + program.registers) {
    for (const Instruction& instruction : program.instructions) {
      Action action{instruction, row_op(instruction.op, instruction.wide), {}, shared_bytes_, -1};
      if (instruction.op == Op::sum) {
        for (int i = 0; i < instruction.sum.terms; ++i)
          action.rows.push_back(place(program.terms[instruction.first_term + i], instruction.wide));
        shared_bytes_ += aligned((instruction.sum.terms + 2) * sizeof(double));
      } else if (instruction.op != Op::index && instruction.op != Op::random) {
        for (const Operand& operand : instruction.operands) {
          action.rows.push_back(operand.kind == Operand::Kind::none ? action.rows[0]
                                                                    : place(operand, instruction.wide));
        }
      }
      most_terms_ = std::max(most_terms_, action.rows.size());
      actions_.push_back(action);
    }
    for (const Output& output : program.outputs) outputs_.push_back({place(output.value, output.wide), output.wide});
    let_sums_write_outputs();
    table_bytes_ = aligned((first_uniform_ + uniforms_.size() + most_terms_) * sizeof(void*));
    worker_bytes_ = aligned(reader_.scratch_bytes() + table_bytes_ + program.registers * row_bytes);
    shared_bytes_ = aligned(shared_bytes_ + uniforms_.size() * row_bytes);
  }

  void run(const GridCall& call) const override {
    for (const Action& action : actions_) {
      const Instruction& instruction = action.instruction;
      if (instruction.op == Op::sum)
        round_weights(instruction.sum, instruction.wide, call.uniforms, call.workspace + action.weights);
    }
    for (const auto& [uniform, number] : uniforms_) {
      visit_real(real_type(uniform.second), [&, at = uniform.first, row = uniform_row(call, number)]<class T>(T) {
        std::fill_n(reinterpret_cast<T*>(row), longest, static_cast<T>(call.uniforms[at]));
      });
    }
    job_.space.for_tiles("tessella::formula::rows", job_.order(call.out[0].box), reader_.tile(),
                         [&](const Box3& tile, int worker) {
                           compute(call, tile, call.workspace + shared_bytes_ + worker * worker_bytes_);
                         });
  }
  std::string algorithm() const override { return "general"; }
  std::size_t workspace_bytes() const override { return shared_bytes_ + worker_bytes_ * job_.space.workers(); }

 private:
  struct Result {
    int row;  ///< -1 if an action writes it
    bool wide;
  };

  int place(const Operand& operand, bool wide) {
    if (operand.kind == Operand::Kind::read) return operand.number;
    if (operand.kind == Operand::Kind::reg) return first_register_ + operand.number;
    return first_uniform_ +
           uniforms_.try_emplace({operand.number, wide}, static_cast<int>(uniforms_.size())).first->second;
  }

  std::byte* uniform_row(const GridCall& call, int number) const {
    return call.workspace + shared_bytes_ - (number + 1) * row_bytes;
  }

  /// A sum that only one output needs goes straight to memory.
  void let_sums_write_outputs() {
    for (std::size_t output = 0; output < outputs_.size(); ++output) {
      const int row = outputs_[output].row;
      const auto last = std::find_if(actions_.rbegin(), actions_.rend(), [&](const Action& action) {
        return first_register_ + action.instruction.result == row ||
               std::count(action.rows.begin(), action.rows.end(), row) > 0;
      });
      if (last == actions_.rend() || last->instruction.op != Op::sum ||
          first_register_ + last->instruction.result != row ||
          job_.outputs[output] != real_type(outputs_[output].wide) ||
          std::count_if(outputs_.begin(), outputs_.end(), [&](const Result& other) { return other.row == row; }) > 1) {
        continue;
      }
      last->output = static_cast<int>(output);
      outputs_[output].row = -1;
    }
  }

  void compute(const GridCall& call, const Box3& tile, std::byte* scratch) const {
    auto* rows = reinterpret_cast<const void**>(scratch + reader_.scratch_bytes());
    const void** terms = rows + first_uniform_ + uniforms_.size();
    std::byte* registers = scratch + reader_.scratch_bytes() + table_bytes_;
    for (int i = first_register_; i < first_uniform_; ++i) rows[i] = registers + (i - first_register_) * row_bytes;
    for (std::size_t i = 0; i < uniforms_.size(); ++i)
      rows[first_uniform_ + i] = uniform_row(call, static_cast<int>(i));
    const bool streams = worth_streaming(call.out[0].bytes());
    const Order logical = job_.order.inverse();
    const int row_axis = job_.order.logical[2];
    const Index3 numbers = numbering(job_.shape);
    const Index cells_an_action = ceil_div(lesser(longest, tile.extent(2)), greater<Index>(1, std::ssize(actions_)));

    reader_.each_part(
        call.in, tile, scratch, rows, [&](const Index3& first, Index count, std::span<const void*> upcoming) {
          const Index3 cell = logical(first);
          for (const Action& action : actions_) {
            // Each action fetches a share, so that the waits overlap the arithmetic.
            for (std::size_t field = 0; field < upcoming.size(); ++field) {
              const Index share = round_up(cells_an_action * size_of(call.in[field].type), 64);
              prefetch_bytes(static_cast<const std::byte*>(upcoming[field]) + (&action - actions_.data()) * share,
                             share);
            }
            const Instruction& instruction = action.instruction;
            void* result =
                action.output >= 0 ? call.out[action.output].address(cell) : registers + instruction.result * row_bytes;
            if (action.op != nullptr) {
              action.op(rows[action.rows[0]], rows[action.rows[1]], rows[action.rows[2]], result, count);
            } else if (instruction.op == Op::sum) {
              std::transform(action.rows.begin(), action.rows.end(), terms, [&](int row) { return rows[row]; });
              const bool finite = sum_row({instruction.sum, instruction.wide, terms, call.workspace + action.weights,
                                           result, count, streams && action.output >= 0});
              if (!finite && action.output >= 0 && call.watch.first != nullptr)
                note_non_finite(call.watch, action.output);
            } else if (instruction.op == Op::narrow) {
              convert_row(rows[action.rows[0]], Type::float64, 1, result, Type::float32, 1, count);
            } else if (instruction.op == Op::index) {
              index_row(cell[instruction.axis], instruction.axis == row_axis ? 1 : 0, static_cast<double*>(result),
                        count);
            } else {
              random_row(call.uniforms[instruction.operands[0].number], dot(cell, numbers), numbers[row_axis],
                         static_cast<double*>(result), count);
            }
          }
          store(call, rows, cell, count, streams);
        });
    if (streams) finish_streaming();
  }

  void store(const GridCall& call, const void* const* rows, const Index3& cell, Index count, bool streams) const {
    for (std::size_t output = 0; output < outputs_.size(); ++output) {
      const auto [row, wide] = outputs_[output];
      if (row < 0) continue;
      const Array& out = call.out[output];
      if (streams && out.type == real_type(wide)) {
        stream_bytes(out.address(cell), rows[row], count * size_of(out.type));
      } else {
        convert_row(rows[row], real_type(wide), 1, out.address(cell), out.type, 1, count);
      }
      if (call.watch.first != nullptr && is_float(out.type) && !all_finite(rows[row], wide, count))
        note_non_finite(call.watch, output);
    }
  }

  GridJob job_;
  RowReader reader_;
  int first_register_;
  int first_uniform_;
  std::map<std::pair<int, bool>, int> uniforms_;  ///< the row of each uniform, in each precision that is used
  std::vector<Action> actions_;
  std::vector<Result> outputs_;
  std::size_t most_terms_ = 0;
  std::size_t shared_bytes_ = 0;
  std::size_t table_bytes_ = 0;
  std::size_t worker_bytes_ = 0;
};

}  // namespace

GridKernelPtr plan_row_evaluator(const GridJob& job, const Program& program) {
  return std::make_shared<RowEvaluator>(job, program);
}

}  // namespace tessella::detail
