#include "tessella/core/detail/exec/operation.hpp"

#include <utility>

namespace tessella::detail {
namespace {

class Interior final : public UnaryOperation {
 public:
  Interior(const GhostCells& ghosts, OperationPtr inner) : ghosts_(ghosts), inner_(std::move(inner)) {}

  void apply(const Array& in, const Array& out, std::byte* workspace) const override {
    if (!ghosts_.interior().empty()) run_unary(*inner_, in, ghosts_.interior_of(out), workspace);
  }
  std::string algorithm() const override { return inner_->algorithm(); }
  std::size_t workspace_bytes() const override { return inner_->workspace_bytes(); }

 private:
  GhostCells ghosts_;
  OperationPtr inner_;
};

}  // namespace

OperationPtr plan_interior(Job job, const FaceRules& rules, const PlanWithFaces& plan) {
  job.ghosts = {rules, job.in};
  job.out = job.ghosts.interior_of(job.out);
  if (!job.ghosts.any()) return plan(job, rules);
  return std::make_shared<Interior>(job.ghosts, plan(job, without_ghosts(rules)));
}

}  // namespace tessella::detail
