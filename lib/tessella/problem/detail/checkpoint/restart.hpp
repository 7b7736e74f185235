#pragma once

#include "tessella/problem/detail/checkpoint/reader.hpp"
#include "tessella/problem/detail/runtime/field_store.hpp"

namespace tessella::detail {

/// That of the run which a restart goes on with, or a new one. Collective.
std::string run_mark_for(const Context& context);

/// Gives a fresh state the fields and results of the checkpoint that the options name.
Resume restore(const Context& context, const Trace& trace, State& state, FieldStore& store);

}  // namespace tessella::detail
