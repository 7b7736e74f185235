#include "tessella/formula/detail/interpret/row_program.hpp"

#include <algorithm>

#include "tessella/core/detail/simd/rows.hpp"
#include "tessella/formula/detail/interpret/evaluator.hpp"
#include "tessella/stencil/detail/linear/row_reader.hpp"
#include "tessella/stencil/detail/linear/row_sums.hpp"

namespace tessella::detail {

RowProgram::RowProgram(const GridJob& job, const Program& program)
    : job_(job),
      first_register_(static_cast<int>(program.reads.size())),
      first_uniform_(first_register_ + program.registers) {
  for (const Instruction& instruction : program.instructions) {
    Action action{instruction, row_op(instruction.op, instruction.wide), {}, shared_bytes_, -1};
    if (instruction.op == Op::sum || instruction.op == Op::random) {
      for (int i = 0; i < instruction.sum.terms; ++i)
        action.rows.push_back(place(program.terms[instruction.first_term + i], instruction.wide));
      shared_bytes_ += aligned((instruction.sum.terms + 2) * sizeof(double));
    } else if (instruction.op != Op::index) {
      for (const Operand& operand : instruction.operands)
        action.rows.push_back(operand.kind == Operand::Kind::none ? action.rows[0] : place(operand, instruction.wide));
    }
    most_terms_ = std::max(most_terms_, action.rows.size());
    actions_.push_back(action);
  }
  for (const Output& output : program.outputs) outputs_.push_back({place(output.value, output.wide), output.wide});
  let_sums_write_outputs();
  is_one_sum_ = program.is_linear() && outputs_[0].row < 0 && uniforms_.empty();
  table_bytes_ = aligned((first_uniform_ + uniforms_.size() + most_terms_) * sizeof(void*));
  scratch_bytes_ = aligned(table_bytes_ + program.registers * row_bytes);
  shared_bytes_ = aligned(shared_bytes_ + uniforms_.size() * row_bytes);
}

int RowProgram::place(const Operand& operand, bool wide) {
  if (operand.kind == Operand::Kind::read) return operand.number;
  if (operand.kind == Operand::Kind::reg) return first_register_ + operand.number;
  return first_uniform_ +
         uniforms_.try_emplace({operand.number, wide}, static_cast<int>(uniforms_.size())).first->second;
}

/// A sum that only one output needs goes straight to memory.
void RowProgram::let_sums_write_outputs() {
  for (int output = 0; output < std::ssize(outputs_); ++output) {
    const int row = outputs_[output].row;
    const auto last = std::find_if(actions_.rbegin(), actions_.rend(), [&](const Action& action) {
      return first_register_ + action.instruction.result == row ||
             std::count(action.rows.begin(), action.rows.end(), row) > 0;
    });
    if (last == actions_.rend() || last->instruction.op != Op::sum ||
        first_register_ + last->instruction.result != row || output == job_.reduced_output ||
        job_.outputs[output] != real_type(outputs_[output].wide) ||
        std::count_if(outputs_.begin(), outputs_.end(), [&](const Result& other) { return other.row == row; }) > 1) {
      continue;
    }
    last->output = output;
    outputs_[output].row = -1;
  }
}

void RowProgram::prepare(const double* uniforms, std::byte* shared) const {
  for (const auto& [instruction, op, rows, constants, output] : actions_) {
    if (instruction.op == Op::sum) round_weights(instruction.sum, instruction.wide, uniforms, shared + constants);
    if (instruction.op == Op::random)
      *reinterpret_cast<double*>(shared + constants) = uniforms[instruction.operands[0].number];
  }
  for (const auto& [uniform, number] : uniforms_) {
    visit_real(real_type(uniform.second), [&, at = uniform.first, row = shared + uniform_row(number)]<class T>(T) {
      std::fill_n(reinterpret_cast<T*>(row), buffered, static_cast<T>(uniforms[at]));
    });
  }
}

const void** RowProgram::begin(std::byte* shared, std::byte* scratch) const {
  auto* rows = reinterpret_cast<const void**>(scratch);
  for (int i = first_register_; i < first_uniform_; ++i)
    rows[i] = scratch + table_bytes_ + (i - first_register_) * row_bytes;
  for (int i = 0; i < std::ssize(uniforms_); ++i) rows[first_uniform_ + i] = shared + uniform_row(i);
  return rows;
}

void RowProgram::compute(const std::byte* shared, std::byte* scratch, const Row& row) const {
  auto* rows = reinterpret_cast<const void**>(scratch);
  const void** terms = rows + first_uniform_ + uniforms_.size();
  const Index count = row.count;
  const int row_axis = job_.order.logical[2];
  const Index cells_an_action = actions_.size() > 1 ? ceil_div(count, std::ssize(actions_)) : count;
  for (const Action& action : actions_) {
    // Each action fetches a part, so that the waits overlap the arithmetic.
    for (std::size_t field = 0; field < row.upcoming.size(); ++field) {
      const Index fetched = round_up(cells_an_action * size_of(job_.inputs[field].type), 64);
      prefetch_bytes(static_cast<const std::byte*>(row.upcoming[field]) + (&action - actions_.data()) * fetched,
                     fetched);
    }
    const Instruction& instruction = action.instruction;
    void* result =
        action.output >= 0 ? row.targets[action.output] : scratch + table_bytes_ + instruction.result * row_bytes;
    if (action.op != nullptr) {
      action.op(rows[action.rows[0]], rows[action.rows[1]], rows[action.rows[2]], result, count);
    } else if (instruction.op == Op::sum) {
      std::transform(action.rows.begin(), action.rows.end(), terms, [&](int number) { return rows[number]; });
      const bool finite = sum_row({instruction.sum, instruction.wide, terms, shared + action.constants, result, count,
                                   row.streams && action.output >= 0});
      if (!finite && action.output >= 0 && row.watch.first != nullptr) note_non_finite(row.watch, action.output);
    } else if (instruction.op == Op::narrow) {
      convert_row(rows[action.rows[0]], Type::float64, 1, result, Type::float32, 1, count);
    } else if (instruction.op == Op::index) {
      index_row(job_.placement.global(row.cell)[instruction.axis], instruction.axis == row_axis ? 1 : 0,
                static_cast<double*>(result), count);
    } else {
      const Index3 numbers = numbering(job_.placement.whole);
      random_row(*reinterpret_cast<const double*>(shared + action.constants),
                 dot(job_.placement.global(row.cell), numbers), numbers[row_axis], static_cast<double*>(result), count);
    }
  }
  store(rows, row);
}

void RowProgram::compute_sums(const std::byte* shared, std::byte* scratch, const Row& first, const RowRun& run) const {
  auto* rows = reinterpret_cast<const void**>(scratch);
  const void** terms = rows + first_uniform_;
  const Action& action = actions_[0];
  std::transform(action.rows.begin(), action.rows.end(), terms, [&](int number) { return rows[number]; });
  const bool finite = sum_rows({action.instruction.sum, action.instruction.wide, terms, shared + action.constants,
                                first.targets[0], first.count, first.streams},
                               run);
  if (!finite && first.watch.first != nullptr) note_non_finite(first.watch, 0);
}

void RowProgram::store(const void* const* rows, const Row& row) const {
  for (int output = 0; output < std::ssize(outputs_); ++output) {
    const auto [number, wide] = outputs_[output];
    if (number < 0) continue;
    const Type type = job_.outputs[output];
    const bool as_it_is = type == real_type(wide);
    if (row.streams && as_it_is) {
      stream_bytes(row.targets[output], rows[number], row.count * size_of(type));
    } else {
      convert_row(rows[number], real_type(wide), 1, row.targets[output], type, 1, row.count);
    }
    if (row.watch.first != nullptr && is_float(type) && !all_finite(rows[number], wide, row.count))
      note_non_finite(row.watch, output);
    if (output == job_.reduced_output && row.statistics != nullptr)
      row.statistics->merge(row_statistics(as_it_is ? rows[number] : row.targets[output], type, nullptr, row.count));
  }
}

}  // namespace tessella::detail
