#pragma once

#include <nanobind/nanobind.h>

// The parts of tessella._native, whose types and meanings are in _native.pyi.
namespace tessella::python {

void bind_steps(nanobind::module_& module);
void bind_run(nanobind::module_& module);

}  // namespace tessella::python
