#include "tessella/regions/table.hpp"

#include "tessella/core/detail/text.hpp"

namespace tessella {

const RegionTable::Column& RegionTable::column(std::string_view name) const {
  for (const Column& each : columns_) {
    if (each.name == name) return each;
  }
  detail::fail("the table has no column '", name, "'; it has ", detail::joined(names()),
               "; ask for others with 'columns'");
}

std::vector<std::string> RegionTable::names() const {
  std::vector<std::string> all;
  all.reserve(columns_.size());
  for (const Column& each : columns_) all.push_back(each.name);
  return all;
}

}  // namespace tessella
