#include "tessella/io/array_info.hpp"

#include "tessella/core/detail/text.hpp"
#include "tessella/io/detail/format.hpp"

namespace tessella {

std::size_t ArrayInfo::bytes() const {
  auto total = static_cast<std::size_t>(detail::size_of(type));
  for (const Index length : shape) total *= static_cast<std::size_t>(length);
  return total;
}

std::string ArrayInfo::cells_text() const {
  std::vector<std::string> lengths;
  lengths.reserve(shape.size());
  for (const Index length : shape) lengths.push_back(detail::text(length));
  return detail::text(detail::type_name(type), " (", detail::joined(lengths), ")");
}

std::string ArrayInfo::spacing_text() const {
  return detail::calibration_of(*this).spacing_text(static_cast<int>(shape.size())) +
         (spacing_from.empty() ? ", assumed: none is given" : ", from " + spacing_from);
}

}  // namespace tessella
