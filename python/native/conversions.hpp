#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include "tessella/problem/report.hpp"

// Arrays and results, between Python's forms and the library's. All of this needs the GIL.
namespace tessella::python {

/// Anything with DLPack or the buffer protocol. It keeps that alive.
using Readable = nanobind::ndarray<nanobind::ro>;
using Writable = nanobind::ndarray<>;

/// These refer to the same cells, and last as long as their arguments.
AnyArray cells_of(const Readable& array);
AnyArray cells_of(const Writable& array);

/// An object with DLPack, and on the host the buffer protocol, that shares in owning the cells.
nanobind::object exported(const AnyArray& array, int gpu);

/// NumPy's name.
const char* name_of(CellType type);

/// A number, a NumPy array, or a dict of those.
nanobind::object to_python(const ResultValue& value);

}  // namespace tessella::python
