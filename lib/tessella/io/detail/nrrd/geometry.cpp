#include <algorithm>
#include <cmath>

#include "tessella/io/detail/nrrd/header.hpp"

namespace tessella::detail {
namespace {

[[noreturn]] void inconsistent(std::size_t count) {
  fail("is inconsistent: it has ", count, " axes, but not as many spacings or directions");
}

std::vector<double> per_axis(const NrrdHeader& header, const std::string& key, std::size_t count) {
  std::vector<double> numbers = header.numbers<double>(key);
  if (!numbers.empty() && numbers.size() != count) inconsistent(count);
  numbers.resize(count, not_a_number<double>);
  return numbers;
}

WorldVector world_vector(std::vector<double> parts) {
  parts.resize(3);
  for (double& part : parts) part = std::isfinite(part) ? part : 0;
  return {parts[0], parts[1], parts[2]};
}

Orientation from_directions(const NrrdHeader& header, const std::vector<std::size_t>& kept, std::size_t count) {
  const auto directions = nrrd_directions(header, count);
  Orientation world{.corner = world_vector(header.numbers<double>("spaceorigin"))};
  if (header.has("space")) world.space = unit_named(header.at("space"));
  if (world.space.ends_with("-time")) world.space.resize(world.space.size() - 5);
  if (header.has("spacedimension"))
    world.dimensions = static_cast<int>(lesser<Index>(3, header.whole("spacedimension", 1)));
  for (std::size_t i = 0; i < kept.size(); ++i) world.steps[2 - i] = directions[kept[i]].value_or(WorldVector{});
  return world;
}

/// Samples are the centres of cells between an axis's ends, unless they are said to be nodes on them.
Orientation from_axes(const NrrdHeader& header, const std::vector<std::size_t>& kept, std::size_t count,
                      const Index3& shape) {
  const auto spacings = per_axis(header, "spacings", count);
  const auto lows = per_axis(header, "axismins", count);
  const auto highs = per_axis(header, "axismaxs", count);
  const auto centres = header.words(header.has("centerings") ? "centerings" : "centers", count);
  Orientation world{.corner = world_vector(header.numbers<double>("spaceorigin")),
                    .dimensions = static_cast<int>(kept.size())};
  for (std::size_t i = 0; i < kept.size(); ++i) {
    const std::size_t axis = kept[i];
    const bool nodes = centres[axis] == "node";
    double step = spacings[axis];
    if (std::isnan(step)) step = (highs[axis] - lows[axis]) / static_cast<double>(shape[2 - i] - (nodes ? 1 : 0));
    world.steps[2 - i][i] = std::isfinite(step) ? step : 0;
    if (std::isfinite(lows[axis])) world.corner[i] = lows[axis] + (nodes ? 0 : world.steps[2 - i][i] / 2);
  }
  return world;
}

std::string vector_text(const WorldVector& vector, int dimensions) {
  std::vector<std::string> parts(dimensions);
  std::transform(vector.begin(), vector.begin() + dimensions, parts.begin(),
                 [](double part) { return text(part + 0.0); });
  return "(" + joined(parts, ",") + ")";
}

}  // namespace

std::vector<std::optional<WorldVector>> nrrd_directions(const NrrdHeader& header, std::size_t count) {
  std::vector<std::optional<WorldVector>> directions;
  if (!header.has("spacedirections")) return std::vector<std::optional<WorldVector>>(count);
  const std::vector<double> numbers = header.numbers<double>("spacedirections");
  auto next = numbers.begin();
  for (std::string_view rest = header.at("spacedirections"); !(rest = trimmed(rest)).empty();) {
    const bool none = rest.starts_with("none");
    const std::size_t end = none ? 3 : rest.find(')');
    const auto parts = none ? 0 : std::ssize(words_of(rest.substr(0, end), " \t(),"));
    if (end == std::string_view::npos || parts > numbers.end() - next) inconsistent(count);
    directions.push_back(none ? std::nullopt : std::optional(world_vector({next, next + parts})));
    next += parts;
    rest.remove_prefix(end + 1);
  }
  if (directions.size() != count) inconsistent(count);
  return directions;
}

void read_nrrd_geometry(const NrrdHeader& header, const std::vector<std::size_t>& kept, std::size_t count,
                        FileInfo& info) {
  Calibration& calibration = info.calibration;
  const bool in_space = header.has("spacedirections");
  Orientation world = in_space ? from_directions(header, kept, count) : from_axes(header, kept, count, info.shape);
  const std::vector<std::string> units = header.words(in_space ? "spaceunits" : "units", in_space ? 3 : count);
  calibration.unit = unit_named(units[in_space ? 0 : kept[0]]);
  for (std::size_t i = 0; i < (in_space ? 3 : kept.size()); ++i) {
    const std::string unit = unit_named(units[in_space ? i : kept[i]]);
    const double ratio = unit.empty() ? 1 : unit_ratio(unit, calibration.unit).value_or(0);
    world.corner[i] = converted(world.corner[i], ratio);
    for (WorldVector& step : world.steps) step[i] = converted(step[i], ratio);
  }
  // An axis without a step has an origin all the same.
  for (std::size_t i = 0; i < kept.size() && !in_space; ++i) calibration.origin[2 - i] = world.corner[i];
  calibration.orient(world, info.rank);
  const auto reversed = [](const WorldVector& step) { return *std::min_element(step.begin(), step.end()) < 0; };
  if (!in_space && std::none_of(world.steps.begin(), world.steps.end(), reversed)) calibration.orientation = nullptr;
  if (header.has("tessella_notes")) apply_notes(header.at("tessella_notes"), calibration);
  info.has_origin = header.has("spaceorigin") || header.has("axismins");
  info.calibrated_by =
      in_space ? "NRRD's space directions" : (header.has("spacings") ? "NRRD's spacings" : "NRRD's axis mins and maxs");
}

std::string nrrd_geometry(const Calibration& calibration, int rank) {
  const auto each = [](int count, const auto& word) {
    std::string line;
    for (int i = 0; i < count; ++i) line += " " + word(2 - i);
    return line + "\n";
  };
  const auto unit = [&](int) { return "\"" + calibration.unit + "\""; };
  const std::string notes = text("tessella_notes:=", calibration_notes(calibration), "\n");
  if (!calibration.orientation && std::count(calibration.known.begin(), calibration.known.end(), Known::unknown) > 0) {
    const auto spacing = [&](int axis) {
      return calibration.known[axis] == Known::unknown ? "nan" : text(calibration.spacing[axis]);
    };
    return text("spacings:", each(rank, spacing),
                "axis mins:", each(rank, [&](int axis) { return text(calibration.origin[axis]); }),
                "centers:", each(rank, [](int) { return std::string("node"); }),
                calibration.unit.empty() ? "" : "units:" + each(rank, unit), notes);
  }
  const Orientation world = calibration.in_world(rank);
  const int dimensions = world.dimensions;
  const auto direction = [&](int axis) { return vector_text(world.steps[axis], dimensions); };
  return text(world.space.empty() ? text("space dimension: ", dimensions) : "space: " + world.space,
              "\nspace directions:", each(dimensions, direction),
              "space origin: ", vector_text(world.corner, dimensions), "\n",
              calibration.unit.empty() ? "" : "space units:" + each(dimensions, unit),
              dimensions > rank ? text("tessella_rank:=", rank, "\n") : "", notes);
}

}  // namespace tessella::detail
