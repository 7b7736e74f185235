#include "conversions.hpp"

#include <algorithm>
#include <array>

#include "runtime.hpp"
#include "tessella/core/foreign_array.hpp"

namespace nb = nanobind;

namespace tessella::python {
namespace {

struct TypeNames {
  CellType type;
  nb::dlpack::dtype dlpack;
  const char* numpy;
};

constexpr std::array types{TypeNames{CellType::boolean, nb::dtype<bool>(), "bool"},
                           TypeNames{CellType::int8, nb::dtype<std::int8_t>(), "int8"},
                           TypeNames{CellType::uint8, nb::dtype<std::uint8_t>(), "uint8"},
                           TypeNames{CellType::int16, nb::dtype<std::int16_t>(), "int16"},
                           TypeNames{CellType::uint16, nb::dtype<std::uint16_t>(), "uint16"},
                           TypeNames{CellType::int32, nb::dtype<std::int32_t>(), "int32"},
                           TypeNames{CellType::uint32, nb::dtype<std::uint32_t>(), "uint32"},
                           TypeNames{CellType::int64, nb::dtype<std::int64_t>(), "int64"},
                           TypeNames{CellType::uint64, nb::dtype<std::uint64_t>(), "uint64"},
                           TypeNames{CellType::float32, nb::dtype<float>(), "float32"},
                           TypeNames{CellType::float64, nb::dtype<double>(), "float64"}};

const TypeNames& names_of(CellType type) { return *std::ranges::find(types, type, &TypeNames::type); }

template <class Array>
AnyArray any_array_of(const Array& array, bool writable) {
  const auto* names = std::ranges::find(types, array.dtype(), &TypeNames::dlpack);
  if (names == types.end()) throw nb::type_error("cells are bool, integers, float32 or float64");
  const bool on_host = array.device_type() == nb::device::cpu::value;
  return foreign_array(const_cast<void*>(static_cast<const void*>(array.data())), names->type,
                       {array.shape_ptr(), array.ndim()}, {array.stride_ptr(), array.ndim()},
                       {.writable = writable, .on_host = on_host, .on_device = !on_host});
}

/// A copy of 64-bit values.
template <class T>
nb::object numpy_copy(const std::vector<T>& values, nb::dlpack::dtype type = nb::dtype<T>()) {
  return nb::ndarray<nb::numpy>(const_cast<T*>(values.data()), {values.size()}, {}, {}, type).cast(nb::rv_policy::copy);
}

struct ResultConverter {
  nb::object operator()(double number) const { return nb::float_(number); }
  nb::object operator()(WholeNumber number) const {
    const nb::int_ high(static_cast<std::int64_t>(number >> 64));
    return (high << nb::int_(64)) | nb::int_(static_cast<std::uint64_t>(number));
  }
  nb::object operator()(const std::vector<double>& points) const { return numpy_copy(points); }
  nb::object operator()(const HistogramResult& histogram) const {
    nb::dict parts;
    parts["counts"] = numpy_copy(histogram.counts, nb::dtype<std::int64_t>());
    parts["edges"] = numpy_copy(histogram.edges);
    parts["below"] = histogram.below;
    parts["above"] = histogram.above;
    parts["nan"] = histogram.nan;
    return parts;
  }
  nb::object operator()(const RegionTable& table) const {
    nb::dict columns;
    for (const RegionTable::Column& column : table.columns())
      columns[column.name.c_str()] = numpy_copy(column.bits, names_of(column.type).dlpack);
    return columns;
  }
};

}  // namespace

AnyArray cells_of(const Readable& array) { return any_array_of(array, false); }
AnyArray cells_of(const Writable& array) { return any_array_of(array, true); }

nb::object exported(const AnyArray& array, int gpu) {
  std::array<std::size_t, 3> shape{};
  std::array<std::int64_t, 3> strides{};
  for (int axis = 0; axis < array.rank(); ++axis) {
    shape[axis] = array.extent(axis);
    strides[axis] = array.stride(axis);
  }
  using Held = std::shared_ptr<AnyArray>;
  const nb::capsule owner(new Held(held_while_usable(array)),
                          [](void* held) noexcept { delete static_cast<Held*>(held); });
  const bool on_host = array.access().on_host;
  return nb::cast(nb::ndarray<nb::array_api>(
      array.data(), array.rank(), shape.data(), owner, strides.data(), names_of(array.type()).dlpack,
      on_host ? nb::device::cpu::value : nb::device::cuda::value, on_host ? 0 : gpu));
}

const char* name_of(CellType type) { return names_of(type).numpy; }

nb::object to_python(const ResultValue& value) { return std::visit(ResultConverter(), value); }

}  // namespace tessella::python
