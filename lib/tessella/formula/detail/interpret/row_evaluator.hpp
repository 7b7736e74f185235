#pragma once

#include "tessella/formula/detail/interpret/row_program.hpp"
#include "tessella/stencil/detail/linear/row_reader.hpp"

namespace tessella::detail {

/// The host's interpreter: a RowProgram that reads straight from the fields.
class RowEvaluator final : public Operation {
 public:
  RowEvaluator(const GridJob& job, const Program& program);

  void run(const Call& call) const override;
  std::string algorithm() const override { return "general"; }
  std::size_t workspace_bytes() const override { return arena_.bytes(); }
  bool reduces() const override { return job_.reduced_output >= 0; }

  // The parts of `run`, for an operation that leaves it some of the cells. Boxes are in memory order.
  void prepare(const Call& call) const { program_.prepare(call.uniforms, shared_.in(call.workspace)); }
  void compute(const Call& call, const Box3& cells, int worker) const;

 private:
  GridJob job_;
  RowProgram program_;
  RowReader reader_;
  Arena arena_;
  Arena::Part shared_;
  Arena::Parts statistics_, rows_, registers_;
};

}  // namespace tessella::detail
