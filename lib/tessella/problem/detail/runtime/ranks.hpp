#pragma once

#include "tessella/problem/detail/passes/trace.hpp"
#include "tessella/problem/detail/planning/context.hpp"

// What the ranks of a run must agree on. All of this is collective.
namespace tessella::detail {

/// Runs `work` on every rank. If it throws on any, all throw the same Error or InputError.
void together(const Communicator& comm, const std::function<void()>& work);

/// The ranks' Views of each field, one behind the other.
std::map<std::string, Binding> stacked_bindings(const Communicator& comm, const std::map<std::string, AnyArray>& views);

/// Throws unless all ranks have the same problem, space, folders and shapes of inputs.
void require_one_problem(const Context& context, const Trace& trace);

}  // namespace tessella::detail
