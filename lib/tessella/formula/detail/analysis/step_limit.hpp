#pragma once

#include <map>

#include "tessella/formula/detail/analysis/von_neumann.hpp"

namespace tessella::detail {

/// Whether the rule adds to its field's own value, so that its leading factors are steps in time.
bool evolves(const LinearRule& rule);

/// Makes dt a leading factor in `u + dt * change`, where a stencil has made `change`.
void lead_stored_stencils(std::vector<LinearStep>& pass);

/// How to make a pass stable.
struct StepLimit {
  std::vector<int> fields;
  std::map<double, double> factors;  ///< each leading one in those fields' rules, with its limit in four digits
};

/// It changes the factors of all those rules alike.
std::optional<StepLimit> limit_of(const VonNeumann& analysis, std::span<const LinearRule> rules);

/// It changes as few rules as it can, and those that evolve first: the others' factors may be physics. Forward Euler
/// with central advection, for one, has no limit.
std::optional<StepLimit> step_limit(const VonNeumann& analysis, const std::vector<LinearStep>& pass);

/// To so many significant digits.
double significant(double value, int digits, bool towards_zero = false);

}  // namespace tessella::detail
