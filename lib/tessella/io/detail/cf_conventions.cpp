#include "tessella/io/detail/cf_conventions.hpp"

#include <algorithm>

#include "tessella/core/detail/text.hpp"

namespace tessella::detail {
namespace {

bool is_angle(const Coordinates& axis) {
  const std::string name = lower_case(axis.name);
  if (!axis.units.empty()) return lower_case(axis.units).starts_with("degree");
  return name == "lat" || name == "lon" || name == "latitude" || name == "longitude";
}

std::string unit_of(const Coordinates& axis) { return axis.units == "1" ? "" : unit_named(axis.units); }

/// Also in no unit. netCDF gives a dimension without a variable a list of zeros.
bool is_length(const Coordinates& axis) {
  const bool varies = !axis.values.empty() && axis.values[0] != axis.values.back();
  return varies && !is_time(axis.name) && (unit_of(axis).empty() || unit_ratio(unit_of(axis), "m"));
}

/// 0 unless each value lies where even steps would put it, but for rounding.
double even_step(const Coordinates& axis) {
  const std::vector<double>& values = axis.values;
  if (values.size() < 2) return 0;
  const auto steps = static_cast<double>(values.size() - 1);
  const double step = (values.back() - values[0]) / steps;
  const double rounding = greater(std::abs(values[0]), std::abs(values.back())) * (axis.is_single ? 0x1p-23 : 0x1p-51);
  bool is_exact = true;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double miss = std::abs(values[0] + static_cast<double>(i) * step - values[i]);
    if (!(miss <= rounding + 1e-3 * std::abs(step))) return 0;
    is_exact &= miss == 0;
  }
  if (rounding > 0.01 * std::abs(step) * steps) return is_exact ? step : 0;
  for (int digits = 1; digits < 16; ++digits) {
    if (std::abs(rounded(step, digits) - step) * steps <=
        (is_exact && axis.is_single && values.size() > 2 ? 0 : rounding))
      return rounded(step, digits);
  }
  return step;
}

}  // namespace

Decoding cf_decoding(const NumbersOf& numbers) {
  Decoding decoding;
  const auto take = [&](const char* name, double& number) {
    if (const auto given = numbers(name); !given.empty()) number = static_cast<double>(given[0]);
  };
  take("scale_factor", decoding.scale);
  take("add_offset", decoding.offset);
  for (const char* name : {"_FillValue", "missing_value"}) {
    for (const long double mark : numbers(name)) decoding.gaps.push_back(mark);
  }
  if (const auto range = numbers("valid_range"); range.size() == 2)
    decoding.valid = {static_cast<double>(range[0]), static_cast<double>(range[1])};
  take("valid_min", decoding.valid[0]);
  take("valid_max", decoding.valid[1]);
  return decoding;
}

void require_plain_sign(Type type, const std::string& unsigned_attribute) {
  if (is_signed_integer(type) && lower_case(unsigned_attribute) == "true")
    fail("stores unsigned numbers in a signed type; take them with 'calibration: raw', and convert them in an update");
}

std::optional<std::size_t> time_among(const std::vector<std::string>& axes) {
  const auto found = std::ranges::find_if(axes, [](const Path& name) { return is_time(name.filename()); });
  return found != axes.end() ? std::optional<std::size_t>(found - axes.begin()) : std::nullopt;
}

void place_by_coordinates(const std::vector<Coordinates>& axes, FileInfo& info) {
  Calibration& calibration = info.calibration;
  const int rank = info.rank;
  const bool angular = std::ranges::any_of(axes, is_angle);
  const auto last = std::find_if(axes.rbegin(), axes.rend(), is_length);
  if (!angular && last == axes.rend()) return;
  const std::string unit = angular ? "" : unit_of(*last);
  Orientation world{.dimensions = rank};
  for (int axis = 3 - rank; axis < 3; ++axis) {
    const Coordinates& given = axes[axis + rank - 3];
    const double ratio =
        angular ? (is_angle(given) ? 1 : 0) : (is_length(given) ? unit_ratio(unit_of(given), unit).value_or(0) : 0);
    const double step = converted(even_step(given), ratio);
    if (step == 0) continue;
    world.steps[axis][2 - axis] = step;
    world.corner[2 - axis] =
        converted(given.is_single ? shortest_for(static_cast<float>(given.values[0])) : given.values[0], ratio);
  }
  // Where an axis runs backwards, origin + i × spacing is not its coordinate, as on a map.
  const auto runs_back = [](const WorldVector& step) { return std::ranges::min(step) < 0; };
  if (angular || std::ranges::any_of(world.steps, runs_back)) world.map = GeoKeys{.angular = angular};
  calibration = {.unit = unit};
  calibration.orient(world, rank);
  std::replace(calibration.known.end() - rank, calibration.known.end(), Known::assumed, Known::unknown);
  if (!world.map) calibration.orientation = nullptr;
  info.has_origin = true;
  info.calibrated_by = angular ? "coordinates in degrees" : "its coordinate variables";
}

}  // namespace tessella::detail
