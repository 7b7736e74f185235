#include "tessella/io/detail/calibration.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "tessella/core/detail/text.hpp"
#include "tessella/io/detail/words.hpp"

namespace tessella::detail {
namespace {

template <class Change>
void change(std::shared_ptr<const Orientation>& orientation, const Change& apply) {
  if (!orientation) return;
  Orientation changed = *orientation;
  apply(changed);
  orientation = std::make_shared<const Orientation>(std::move(changed));
}

/// By its symbol, or by its name in any case, spelling and number.
std::optional<double> nanometres_in(const std::string& unit) {
  static const std::map<std::string, double, std::less<>> lengths{
      {"pm", 1e-3},        {"picometer", 1e-3}, {"angstrom", 0.1},   {"nm", 1},       {"nanometer", 1},
      {"um", 1e3},         {"micron", 1e3},     {"micrometer", 1e3}, {"mm", 1e6},     {"millimeter", 1e6},
      {"cm", 1e7},         {"centimeter", 1e7}, {"m", 1e9},          {"meter", 1e9},  {"km", 1e12},
      {"kilometer", 1e12}, {"in", 2.54e7},      {"inch", 2.54e7},    {"ft", 3.048e8}, {"foot", 3.048e8}};
  std::string name = unit.size() > 3 ? lower_case(unit) : unit;
  if (name.size() > 3 && name.ends_with('s')) name.pop_back();
  if (name.ends_with("metre")) name.replace(name.size() - 2, 2, "er");
  const auto found = lengths.find(name);
  return found != lengths.end() ? std::optional(found->second) : std::nullopt;
}

}  // namespace

double length_of(const WorldVector& step) { return std::hypot(std::hypot(step[0], step[1]), step[2]); }

double cosine_between(const WorldVector& a, const WorldVector& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0) / length_of(a) / length_of(b);
}

std::size_t nearest_world_axis(const WorldVector& step) {
  return std::max_element(step.begin(), step.end(), [](double a, double b) { return std::abs(a) < std::abs(b); }) -
         step.begin();
}

Orientation Orientation::in_lps() const {
  const std::string name = lower_case(space);
  const bool right = name == "ras" || name == "rast" || name == "right-anterior-superior";
  if (!right && name != "las" && name != "last" && name != "left-anterior-superior") return *this;
  Orientation world = *this;
  for (WorldVector* vector : {&world.steps[0], &world.steps[1], &world.steps[2], &world.corner})
    *vector = {right ? 0 - (*vector)[0] : (*vector)[0], 0 - (*vector)[1], (*vector)[2]};
  world.space = lps_space;
  return world;
}

Orientation Orientation::in_space(const std::string& other) const {
  // Each of these spaces is a mirror image of the first, so the same turn leads there and back.
  Orientation world = in_lps();
  world.space = other;
  world = world.in_lps();
  world.space = other;
  return world;
}

bool Orientation::is_anatomical() const {
  const std::string name = lower_case(in_lps().space);
  return name == lps_space || name == "lps" || name == "lpst";
}

void Orientation::scale(double ratio) {
  for (WorldVector* vector : {&steps[0], &steps[1], &steps[2], &corner}) {
    for (double& part : *vector) part = converted(part, ratio);
  }
}

bool operator==(const Calibration& a, const Calibration& b) {
  return a.spacing == b.spacing && a.origin == b.origin && a.known == b.known && a.unit == b.unit &&
         a.rival_unit == b.rival_unit &&
         (a.orientation == b.orientation || (a.orientation && b.orientation && *a.orientation == *b.orientation));
}

void Calibration::state(int axis, double step) {
  if (step == 0 || !std::isfinite(step)) return;
  spacing[axis] = std::abs(step);
  known[axis] = Known::stated;
}

void Calibration::settle(int rank) {
  for (int axis = 0; axis < 3 - rank; ++axis) {
    spacing[axis] = 1;
    origin[axis] = 0;
    known[axis] = Known::assumed;
  }
  if (has_spacing()) std::replace(known.end() - rank, known.end(), Known::assumed, Known::unknown);
  if (!has_spacing()) unit.clear();
}

void Calibration::orient(Orientation given, int rank) {
  const auto finite = [](const WorldVector& vector) { return std::isfinite(length_of(vector)); };
  if (!finite(given.corner) || !std::all_of(given.steps.begin(), given.steps.end(), finite))
    fail("is damaged: its directions or its origin are not finite");
  for (int axis = 3 - rank; axis < 3; ++axis) {
    const double length = length_of(given.steps[axis]);
    if (length > 0) origin[axis] = given.corner[nearest_world_axis(given.steps[axis])];
    if (!given.map || !given.map->angular) {
      state(axis, length);
    } else if (known[axis] != Known::stated) {
      known[axis] = Known::unknown;
    }
  }
  orientation = nullptr;
  const Orientation plain = in_world(rank);
  if (!given.space.empty() || given.map || given.corner != plain.corner ||
      !std::equal(given.steps.end() - rank, given.steps.end(), plain.steps.end() - rank))
    orientation = std::make_shared<const Orientation>(std::move(given));
}

Orientation Calibration::in_world(int rank) const {
  Orientation world =
      orientation ? *orientation : Orientation{.corner = {origin[2], origin[1], origin[0]}, .dimensions = rank};
  world.dimensions = std::max(world.dimensions, rank);
  for (int axis = 2; axis >= 0; --axis) {
    WorldVector& step = world.steps[axis];
    if (length_of(step) > 0) continue;
    const WorldVector a = world.steps[(axis + 2) % 3];
    const WorldVector b = world.steps[(axis + 1) % 3];
    step = {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
    if (length_of(step) == 0) step[2 - axis] = 1;
    const double length = length_of(step);
    for (double& part : step) part = part / length * spacing[axis] + 0.0;
  }
  return world;
}

void Calibration::respace(const Spacing& given, int rank) {
  if (!agrees_with(given)) unit.clear();
  change(orientation, [&](Orientation& world) {
    for (int axis = 3 - rank; axis < 3 && !world.map; ++axis) {
      for (double& part : world.steps[axis]) part *= given[axis] / spacing[axis];
    }
  });
  for (int axis = 3 - rank; axis < 3; ++axis) state(axis, given[axis]);
}

void Calibration::move_to(const Spacing& given, int rank) {
  origin = given;
  change(orientation, [&](Orientation& world) {
    for (int axis = 3 - rank; axis < 3; ++axis) {
      if (length_of(world.steps[axis]) > 0) world.corner[nearest_world_axis(world.steps[axis])] = given[axis];
    }
  });
}

void Calibration::convert_to(const std::string& other) {
  const auto ratio = unit_ratio(unit, other);
  if (!has_spacing()) fail("the file has no spacing to convert; that of the 'grid' serves the files without one");
  if (!ratio && unit.empty()) fail("the file has no unit to convert from; state one with 'length_unit'");
  if (!ratio) fail("the file has the unit '", unit, "', which tessella cannot convert to '", other, "'");
  if (*ratio != 1 && orientation && orientation->map)
    fail("the file is a map, which keeps the unit of its coordinates");
  for (int axis = 0; axis < 3; ++axis) {
    if (known[axis] != Known::stated) continue;
    spacing[axis] = converted(spacing[axis], *ratio);
    origin[axis] = converted(origin[axis], *ratio);
  }
  change(orientation, [&](Orientation& world) { world.scale(*ratio); });
  unit = other;
}

bool Calibration::agrees_with(const Spacing& other) const {
  for (int axis = 0; axis < 3; ++axis) {
    // A TIFF holds its spacing as a fraction of about seven digits.
    if (known[axis] == Known::stated && std::abs(spacing[axis] - other[axis]) > 1e-6 * other[axis]) return false;
  }
  return true;
}

bool Calibration::mirrors(const Calibration& other) const {
  if (!orientation || !other.orientation) return false;
  const Orientation own = orientation->in_lps();
  const Orientation others = other.orientation->in_lps();
  for (int axis = 0; axis < 3; ++axis) {
    if (cosine_between(own.steps[axis], others.steps[axis]) < -0.5) return true;
  }
  return false;
}

void Calibration::require_true_position(int axis) const {
  if (!orientation || !orientation->map) return;
  const WorldVector& step = orientation->steps[axis];
  const std::size_t along = nearest_world_axis(step);
  if (std::abs(step[along] / spacing[axis] - 1) < 1e-9 || length_of(step) == 0) return;
  const char name = "zyx"[axis];
  std::string coordinate = text(orientation->corner[along]);
  for (int each = 0; each < 3; ++each) {
    if (const double part = orientation->steps[each][along]; part != 0)
      coordinate += text(part < 0 ? " - " : " + ", std::abs(part), " * i", "zyx"[each]);
  }
  fail("'", name, "' has two readings on this map; write '", coordinate, "' for the ",
       along == 0 ? "easting" : "northing", ", or 'i", name, " * h", name, "' for the distance along the array");
}

void Calibration::start_at(const Spacing& cell) {
  if (cell == Spacing{}) return;
  for (int axis = 0; axis < 3; ++axis) origin[axis] += cell[axis] * spacing[axis];
  change(orientation, [&](Orientation& world) {
    for (int axis = 0; axis < 3; ++axis) {
      for (int i = 0; i < 3; ++i) world.corner[i] += cell[axis] * world.steps[axis][i];
    }
    for (int axis = 0; axis < 3 && world.map; ++axis) {
      if (length_of(world.steps[axis]) > 0) origin[axis] = world.corner[nearest_world_axis(world.steps[axis])];
    }
  });
}

void Calibration::stretch(const Spacing& factors, int rank) {
  if (factors == Spacing{1, 1, 1}) return;
  start_at({(factors[0] - 1) / 2, (factors[1] - 1) / 2, (factors[2] - 1) / 2});
  for (int axis = 3 - rank; axis < 3; ++axis) {
    if (known[axis] != Known::unknown) state(axis, spacing[axis] * factors[axis]);
    change(orientation, [&](Orientation& world) {
      for (double& part : world.steps[axis]) part *= factors[axis];
    });
  }
}

void Calibration::reorder(const Order& order) {
  spacing = order(spacing);
  origin = order(origin);
  known = order(known);
  change(orientation, [&](Orientation& world) { world.steps = order(world.steps); });
}

std::string Calibration::spacing_text(int rank) const {
  std::vector<std::string> lengths;
  for (int axis = 3 - rank; axis < 3; ++axis)
    lengths.push_back(known[axis] == Known::unknown ? "?" : text(spacing[axis]));
  return "(" + joined(lengths) + ")" + (unit.empty() ? "" : " " + unit);
}

void Calibration::require_spacing(int axis, int rank, const std::string& user) const {
  if (!rival_unit.empty()) {
    fail(user, " needs lengths, but this file has them in ", unit, " and an earlier one in ", rival_unit,
         "; give the read 'convert_to: ", rival_unit, "'");
  }
  if (known[axis] != Known::unknown) return;
  std::vector<std::string> lengths;
  for (int each = 3 - rank; each < 3; ++each)
    lengths.push_back(known[each] == Known::unknown ? text('H', "ZYX"[each]) : text(spacing[each]));
  const bool in_degrees = orientation && orientation->map && orientation->map->angular;
  fail(user, " needs the spacing along ", "zyx"[axis], ", which the file ",
       in_degrees ? "gives only in degrees" : "does not give: it has " + spacing_text(rank),
       "; give the field that reads it 'spacing: [", joined(lengths), "]', or 'spacing: 1' to measure in cells");
}

std::string unit_named(std::string_view word) {
  std::string unit(trimmed(word));
  std::erase_if(unit, [](unsigned char c) { return c < ' ' || c == '"' || c == 127; });
  // In UTF-8, in Latin-1, and as ImageJ escapes them.
  for (const std::string_view micro : {"\u00b5", "\u03bc", "\xb5", "\\u00B5", "\\u00b5", "\\u03BC"}) {
    if (unit.starts_with(micro)) unit.replace(0, micro.size(), "u");
  }
  if (unit == "\u00c5" || unit == "\u212b" || unit == "\xc5" || unit == "\\u00C5") return "angstrom";
  return unit == "pixel" || unit == "pixels" || unit == "unit" ? "" : unit;
}

double rounded(double number, int digits) {
  std::array<char, 32> letters{};
  const char* end = std::to_chars(letters.begin(), letters.end(), number, std::chars_format::general, digits).ptr;
  return number_in<double>({letters.data(), end}).value_or(0);
}

double converted(double length, double ratio) { return ratio == 1 ? length : rounded(length * ratio, 15); }

double shortest_for(float stored, double factor) {
  for (int digits = 1; digits < 9 && std::isfinite(stored); ++digits) {
    if (const double number = rounded(stored / factor, digits); static_cast<float>(number * factor) == stored)
      return number;
  }
  return stored / factor;
}

std::optional<double> unit_ratio(const std::string& from, const std::string& to) {
  if (from == to) return 1;
  const auto numerator = nanometres_in(from);
  const auto denominator = nanometres_in(to);
  return numerator && denominator ? std::optional(*numerator / *denominator) : std::nullopt;
}

}  // namespace tessella::detail
