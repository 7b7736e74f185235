#include "tessella/io/detail/zarr/ome.hpp"

#include <algorithm>

#include "tessella/io/detail/words.hpp"

namespace tessella::detail::zarr {
namespace {

using UnitName = std::pair<std::string_view, std::string_view>;
/// Ours, and OME's.
constexpr UnitName unit_names[] = {
    {"pm", "picometer"},  {"angstrom", "angstrom"}, {"nm", "nanometer"}, {"um", "micrometer"}, {"mm", "millimeter"},
    {"cm", "centimeter"}, {"m", "meter"},           {"km", "kilometer"}, {"in", "inch"},       {"ft", "foot"}};

std::string short_unit(const std::string& unit) {
  const auto* found = std::ranges::find(unit_names, unit, &UnitName::second);
  return found != std::end(unit_names) ? std::string(found->first) : unit_named(unit);
}

std::string ome_unit(const std::string& unit) {
  const auto* found = std::ranges::find_if(
      unit_names, [&](const UnitName& name) { return unit_ratio(std::string(name.first), unit) == 1; });
  return found != std::end(unit_names) ? std::string(found->second) : unit;
}

/// Before version 0.4 an axis is a name, and before 0.3 there are always five.
Json axes_of(const Json& image, std::size_t count) {
  if (image.contains("coordinateSystems")) fail("is an OME-Zarr of a version after 0.5, which tessella lacks");
  Json axes = image.value("axes", Json{"t", "c", "z", "y", "x"});
  if (!axes.is_array() || axes.size() != count) fail("is inconsistent: OME's axes are not its array's ", count);
  for (Json& axis : axes) {
    if (axis.is_string()) axis = {{"name", axis}};
    const std::string name = lower_case(axis.value("name", ""));
    if (!axis.value("type", Json()).is_string())
      axis["type"] = name == "t" ? "time" : (name == "z" || name == "y" || name == "x" ? "space" : "channel");
  }
  return axes;
}

/// The world's axis for each kept one, from the last. OME advises the order z, y, x, but allows any.
std::vector<std::size_t> world_axes(const Json& described, const std::vector<std::size_t>& kept) {
  std::vector<std::size_t> advised, named;
  for (auto axis = kept.rbegin(); axis != kept.rend(); ++axis) {
    const std::string name = lower_case(described[*axis].value("name", ""));
    advised.push_back(advised.size());
    named.push_back(name.size() == 1 ? std::string_view("xyz").find(name) : std::string_view::npos);
  }
  return std::ranges::is_permutation(named, advised) ? named : advised;
}

/// position = scale × index + shift
struct Transformation {
  std::vector<double> scale, shift;

  void append(const Json& owner) {
    for (const Json& next : owner.value("coordinateTransformations", Json())) {
      const std::string kind = next.at("type");
      if (kind == "identity") continue;
      if ((kind != "scale" && kind != "translation") || !next.contains(kind))
        fail("has the transformation ", in_quotes(kind), ", but tessella reads a listed scale and translation");
      const std::vector<double> values = next[kind];
      if (values.size() != scale.size()) fail("is inconsistent: its ", kind, " does not have a number for each axis");
      for (std::size_t axis = 0; axis < values.size(); ++axis) {
        if (kind == "scale") scale[axis] *= values[axis];
        shift[axis] = kind == "scale" ? shift[axis] * values[axis] : shift[axis] + values[axis];
      }
    }
  }
};

}  // namespace

AxisChoice choose_image_axes(const Json& image, const std::vector<std::uint64_t>& lengths, const ReadOptions& options) {
  const Json axes = axes_of(image, lengths.size());
  AxisChoice choice;
  std::map<std::string, Index> counts{{"frame", 1}, {"channel", 1}};
  for (std::size_t axis = 0; axis < lengths.size(); ++axis) {
    const char* key = axes[axis]["type"] == "time" ? "frame" : "channel";
    if (axes[axis]["type"] == "space") {
      choice.kept.push_back(axis);
    } else if (lengths[axis] == 1) {
      choice.picks[axis] = 0;
    } else {
      if (counts[key] != 1) fail("has several axes of ", key, "s, but only one can be chosen on");
      choice.picks[axis] = choose_index(options, key, counts[key] = static_cast<Index>(lengths[axis]));
    }
  }
  for (const auto& [key, count] : counts) {
    if (count == 1) choose_index(options, key, 1);
  }
  // Converters give a flat image all five axes.
  if (!choice.picks.empty() && choice.kept.size() == 3 && lengths[choice.kept[0]] == 1) {
    choice.picks[choice.kept[0]] = 0;
    choice.kept.erase(choice.kept.begin());
  }
  return choice;
}

void place_level(const Json& image, std::size_t level, const Node& array, const AxisChoice& axes, FileInfo& info) {
  const std::size_t count = axes.kept.size() + axes.picks.size();
  const Json described = axes_of(image, count);
  Transformation placed{std::vector(count, 1.0), std::vector(count, 0.0)};
  placed.append(image["datasets"][level]);
  placed.append(image);
  const auto unit_of = [&](std::size_t axis) {
    const Json unit = described[axis].value("unit", Json());
    return unit.is_null() ? "" : short_unit(unit);
  };
  const Json notes = array.attributes.value("tessella", Json::object());
  const std::vector<double> guessed = notes.value("guessed_scale", std::vector<double>());
  Calibration& calibration = info.calibration;
  for (const std::size_t axis : axes.kept) calibration.unit = unit_of(axis).empty() ? calibration.unit : unit_of(axis);
  // OME demands a scale, so ones without a unit say nothing.
  const bool is_stated = !notes.empty() || !calibration.unit.empty() ||
                         std::ranges::any_of(axes.kept, [&](std::size_t axis) { return placed.scale[axis] != 1; });
  Orientation world{.dimensions = info.rank};
  const std::vector<std::size_t> along = world_axes(described, axes.kept);
  for (int own = 0; own < info.rank; ++own) {
    const std::size_t axis = axes.kept[info.rank - 1 - own];
    const auto ratio = unit_ratio(unit_of(axis), calibration.unit);
    const bool is_guessed = axis < guessed.size() && guessed[axis] == placed.scale[axis];
    calibration.origin[2 - own] = world.corner[along[own]] = converted(placed.shift[axis], ratio.value_or(1));
    if (is_stated && !is_guessed) world.steps[2 - own][along[own]] = converted(placed.scale[axis], ratio.value_or(0));
  }
  calibration.orient(world, info.rank);
  const auto runs_back = [](const WorldVector& step) { return std::ranges::min(step) < 0; };
  if (std::ranges::is_sorted(along) && std::ranges::none_of(world.steps, runs_back)) calibration.orientation = nullptr;
  apply_notes(notes.value("notes", ""), calibration);
  // Before version 0.4, nothing says how much coarser a level is.
  if (level > 0 && !image["datasets"][level].contains("coordinateTransformations"))
    calibration.known.fill(Known::unknown);
  info.has_origin = world.corner != WorldVector{} || !notes.empty();
  info.calibrated_by = "OME-Zarr's scale";
}

Json image_attributes(const std::string& name, const std::vector<Level>& levels) {
  const FileInfo& first = levels[0].info;
  Json image{{"name", name}};
  for (int axis = 3 - first.rank; axis < 3; ++axis) {
    Json& entry = image["axes"].emplace_back(Json{{"name", std::string{"zyx"[axis]}}, {"type", "space"}});
    if (!first.calibration.unit.empty() && first.calibration.known[axis] == Known::stated)
      entry["unit"] = ome_unit(first.calibration.unit);
  }
  for (const Level& level : levels) {
    const Json scale{{"type", "scale"}, {"scale", own_axes(level.scale, first.rank)}};
    const Json shift{{"type", "translation"}, {"translation", own_axes(level.info.calibration.origin, first.rank)}};
    image["datasets"].push_back(
        {{"path", text(&level - levels.data())}, {"coordinateTransformations", {scale, shift}}});
  }
  if (levels.size() > 1) image["type"] = is_float(first.type) ? "mean" : "median";
  return {{"ome", {{"version", "0.5"}, {"multiscales", Json::array({image})}}}};
}

Json level_attributes(const Level& level) {
  const Calibration& calibration = level.info.calibration;
  Spacing guessed{};
  for (int axis = 0; axis < 3; ++axis) guessed[axis] = calibration.known[axis] == Known::stated ? 0 : level.scale[axis];
  return {
      {"tessella", {{"notes", calibration_notes(calibration)}, {"guessed_scale", own_axes(guessed, level.info.rank)}}}};
}

}  // namespace tessella::detail::zarr
