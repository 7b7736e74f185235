#pragma once

#include "tessella/core/detail/text.hpp"
#include "tessella/io/detail/format.hpp"

// The Climate and Forecast conventions, which netCDF and xarray follow in HDF5 and in Zarr.
namespace tessella::detail {

/// The numbers of an array's attribute; none if it has no such attribute.
using NumbersOf = std::function<std::vector<long double>(const std::string& attribute)>;

Decoding cf_decoding(const NumbersOf& numbers);
/// Throws for a type that the attribute _Unsigned contradicts.
void require_plain_sign(Type type, const std::string& unsigned_attribute);

/// The positions of an axis's cells.
struct Coordinates {
  std::string name{};
  std::string units{};
  std::vector<double> values{};
  bool is_single = false;  ///< whether they were stored as float32

  void unpack(const Decoding& rule) {
    for (double& value : values) value = rule.scale * value + rule.offset;
  }
};
/// Longer lists are not read.
inline constexpr std::uint64_t most_coordinates = 1 << 24;

inline bool is_time(const std::string& axis) { return lower_case(axis) == "time"; }
/// The place of such an axis.
std::optional<std::size_t> time_among(const std::vector<std::string>& axes);

/// With one entry for each of the field's axes. Only even steps of a length give a spacing.
void place_by_coordinates(const std::vector<Coordinates>& axes, FileInfo& info);

}  // namespace tessella::detail
