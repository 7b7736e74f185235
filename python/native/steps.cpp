#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "bindings.hpp"
#include "conversions.hpp"
#include "runtime.hpp"
#include "spaces.hpp"

namespace nb = nanobind;
using namespace nb::literals;

namespace tessella::python {
namespace {

/// As far as a Python function tells them apart.
const char* role_of(KeyType type) {
  switch (type) {
    case KeyType::input: return "input";
    case KeyType::output: return "output";
    case KeyType::in_place: return "in_place";
    case KeyType::result: return "result";
    case KeyType::formula: return "formula";
    case KeyType::numbers: return "numbers";
    case KeyType::word: return "word";
    case KeyType::words: return "words";
    case KeyType::flag: return "flag";
    case KeyType::boundary: return "boundary";
    case KeyType::element: return "element";
    case KeyType::cells: return "cells";
    default: return "other";
  }
}

nb::list step_kinds() {
  nb::list kinds;
  for (const Problem empty = Problem::parse("{}"); const StepKind& kind : empty.step_kinds()) {
    if (!kind.plan || kind.traits.has_effects || kind.traits.reads_file) continue;
    nb::list keys;
    for (const StepKey& key : kind.keys)
      keys.append(nb::make_tuple(key.name, role_of(key.type), key.required, key.help));
    kinds.append(nb::make_tuple(kind.name, kind.summary, kind.traits.assigns == KeyType::output, keys));
  }
  return kinds;
}

template <class Array>
std::vector<AnyArray> all_cells(const std::vector<Array>& arrays) {
  std::vector<AnyArray> cells;
  cells.reserve(arrays.size());
  for (const Array& array : arrays) cells.push_back(cells_of(array));
  return cells;
}

/// Both are packed.
bool overlap(const Readable& input, const Writable& output) {
  const auto in = reinterpret_cast<std::uintptr_t>(input.data()), out = reinterpret_cast<std::uintptr_t>(output.data());
  return in < out + output.nbytes() && out < in + input.nbytes();
}

bool has_bytes_above_one(const Readable& packed) {
  constexpr std::size_t most_for_one_thread = 1 << 18;
  const std::span bytes(static_cast<const std::uint8_t*>(packed.data()), packed.nbytes());
  if (bytes.size() <= most_for_one_thread) return bits_in(bytes) > 1;
  unsigned bits = 0;
  with_kokkos(no_gpu, [&] { bits = bits_in_parallel(bytes); });
  return bits > 1;
}

class Function {
 public:
  Function(const std::string& yaml, const std::map<std::string, Readable>& arrays, int gpu, bool on_one_thread)
      : gpu_(gpu) {
    const Where where = gpu != no_gpu ? Where::gpu : (on_one_thread ? Where::one_thread : Where::host);
    Problem problem = Problem::parse(yaml);
    for (const auto& [name, array] : arrays) problem.supply(name, cells_of(array));
    with_kokkos(gpu, [&] { function_ = std::make_shared<StepFunction>(function_on(where, problem)); });
  }
  Function(const Function&) = delete;
  Function& operator=(const Function&) = delete;
  ~Function() { discard(std::move(function_)); }

  std::size_t workspace_bytes() const { return function_->workspace_bytes(); }
  const std::vector<std::string>& warnings() const { return function_->warnings(); }

  nb::list inputs() const {
    nb::list names;
    for (const FieldSummary& input : function_->inputs()) names.append(input.name);
    return names;
  }

  nb::list outputs() const {
    nb::list described;
    for (const FieldSummary& output : function_->outputs())
      described.append(nb::make_tuple(nb::tuple(nb::cast(output.info.shape)), name_of(output.info.type)));
    return described;
  }

  nb::object run(const std::vector<Readable>& inputs, const std::vector<Writable>& outputs,
                 const std::optional<Writable>& workspace, const Streams& streams) const {
    const std::vector<AnyArray> in = all_cells(inputs), out = all_cells(outputs);
    for (const Writable& output : outputs) {
      if (std::ranges::any_of(inputs, [&](const Readable& input) { return overlap(input, output); })) return nb::none();
    }
    const auto memory =
        workspace ? std::span(static_cast<std::byte*>(workspace->data()), workspace->nbytes()) : std::span<std::byte>();
    std::map<std::string, ResultValue> results;
    with_kokkos(gpu_, [&] {
      const StreamOrder order(streams);
      results = function_->run(in, out, memory);
    });
    nb::dict converted;
    for (const auto& [name, value] : results) converted[name.c_str()] = to_python(value);
    return converted;
  }

 private:
  int gpu_;
  std::shared_ptr<StepFunction> function_;
};

}  // namespace

void bind_steps(nb::module_& module) {
  module.def("step_kinds", step_kinds);
  module.def("has_bytes_above_one", has_bytes_above_one);
  nb::class_<Function>(module, "Function")
      .def(nb::init<const std::string&, const std::map<std::string, Readable>&, int, bool>())
      .def_prop_ro("inputs", &Function::inputs)
      .def_prop_ro("outputs", &Function::outputs)
      .def_prop_ro("workspace_bytes", &Function::workspace_bytes)
      .def_prop_ro("warnings", &Function::warnings)
      .def("run", &Function::run, "inputs"_a, "outputs"_a.noconvert(), "workspace"_a.noconvert().none(), "streams"_a);
}

}  // namespace tessella::python
