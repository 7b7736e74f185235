#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings.hpp"
#include "runtime.hpp"
#include "tessella/core/machine.hpp"
#include "tessella/problem/error.hpp"
#include "tessella/version.hpp"

namespace nb = nanobind;

NB_MODULE(_native, module) {  // NOLINT(performance-unnecessary-value-param)
  using namespace tessella;
  nb::set_leak_warnings(false);  // a daemon thread keeps what it holds
  python::install_runtime();
  const nb::exception<Error> error(module, "Error", PyExc_RuntimeError);
  const nb::exception<InputError> input_error(module, "InputError",
                                              nb::make_tuple(error, nb::handle(PyExc_ValueError)));
  module.attr("version") = version;
  module.def("spaces", machine::spaces);
  python::bind_steps(module);
  python::bind_run(module);
}
