#include <algorithm>
#include <numeric>

#include "tessella/problem/detail/passes/passes.hpp"

namespace tessella::detail {

void check_rank_count(const Context& context) {
  const auto& given = context.model.execution.decomposition;
  const Index blocks = std::reduce(context.cuts.begin(), context.cuts.end(), Index{1}, std::multiplies());
  const int ranks = context.comm().size();
  if (given && blocks != ranks) {
    given->fail("this decomposition makes ", blocks, blocks == 1 ? " block" : " blocks", ", but there ",
                ranks == 1 ? "is " : "are ", ranks, ranks == 1 ? " rank" : " ranks",
                "; launch as many ranks, check with --ranks ", blocks, ", or set the decomposition to auto");
  }
}

void check_cut_axes(const Context& context, const Trace& trace) {
  const auto& given = context.model.execution.decomposition;
  const auto axes = context.cuts.end() - std::ranges::find_if(context.cuts, [](Index count) { return count > 1; });
  int most = 0;
  for (const Trace::Event& event : trace.events) {
    if (!event.contract) continue;
    for (const Contract::Write& write : event.contract->writes) most = std::max(most, write.info.grid.rank);
  }
  if (given && most > 0 && most < axes)
    given->fail("this decomposition cuts ", axes, " axes, counted back from x, but no field has more than ", most);
}

}  // namespace tessella::detail
