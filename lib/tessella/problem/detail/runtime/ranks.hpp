#pragma once

#include "tessella/problem/detail/passes/trace.hpp"
#include "tessella/problem/detail/planning/context.hpp"

// What the ranks of a run must agree on. All of this is collective.
namespace tessella::detail {

/// Runs `work` on every rank. If it throws on any, all throw the same Error or InputError.
void together(const Communicator& comm, const std::function<void()>& work);

/// A run's blocks `must_tile` their fields. A check plans for one rank, whatever part of a field its View holds.
std::map<std::string, Binding> bindings_of(const Communicator& comm, const BoundViews& views, bool must_tile);

/// Throws unless all ranks have the same problem and space. They then take the same steps to compile it.
void require_one_problem(const Context& context);
/// Throws unless they have the same folders and shapes of inputs.
void require_same_files(const Context& context, const Trace& trace);

}  // namespace tessella::detail
