#include <algorithm>
#include <nlohmann/json.hpp>

#include "tessella/core/detail/text.hpp"
#include "tessella/io/detail/calibration.hpp"

namespace tessella::detail {

NLOHMANN_JSON_SERIALIZE_ENUM(Known,
                             {{Known::stated, "stated"}, {Known::assumed, "assumed"}, {Known::unknown, "unknown"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(GeoKeys, directory, numbers, words, angular)

namespace {

using Json = nlohmann::json;

/// The noted directions, with the lengths and the origin that the file has now.
Orientation noted_orientation(const Json& notes, const Calibration& calibration) {
  Orientation world{notes.at("steps"), notes.at("corner")};
  const Spacing origin = notes.value("origin", calibration.origin);
  for (int axis = 0; axis < 3; ++axis) {
    WorldVector& step = world.steps[axis];
    const double length = length_of(step), now = calibration.origin[axis];
    if (!(length > 0) || notes.contains("map") || calibration.known[axis] != Known::stated ||
        notes.at("known").at(axis) != Known::stated)
      continue;
    if (std::abs(now - origin[axis]) > 1e-6 * (std::abs(now) + length)) world.corner[nearest_world_axis(step)] = now;
    // MetaImage's directions may have few digits.
    if (std::abs(calibration.spacing[axis] / length - 1) < 1e-4) continue;
    for (double& part : step) part *= calibration.spacing[axis] / length;
  }
  return world;
}

/// Whether the notes say that nothing was calibrated, but the file is by now.
bool is_calibrated_since(const Json& notes, const Calibration& calibration) {
  return notes.at("known").get<std::array<Known, 3>>() == std::array<Known, 3>{} && !notes.contains("map") &&
         (calibration.spacing != Spacing{1, 1, 1} || (!calibration.unit.empty() && !notes.contains("unit")));
}

void add_notes(const Json& notes, Calibration& calibration) {
  if (calibration.unit.empty()) calibration.unit = unit_named(notes.value("unit", ""));
  if (notes.contains("steps")) {
    Orientation world = calibration.orientation ? *calibration.orientation : noted_orientation(notes, calibration);
    world.dimensions = std::clamp<int>(notes.at("dimensions"), 1, 3);
    if (world.space.empty()) world.space = unit_named(notes.at("space").get<std::string>());
    if (!world.map && notes.contains("map")) world.map = notes.at("map").get<GeoKeys>();
    if (world.template_code == 0) world.template_code = notes.value("template", 0);
    calibration.orientation = std::make_shared<const Orientation>(std::move(world));
  }
  if (is_calibrated_since(notes, calibration)) return;
  const bool angular = notes.contains("map") && notes.at("map").at("angular");
  for (int axis = 0; axis < 3; ++axis) {
    const Known known = notes.at("known").at(axis);
    if (known == Known::stated || (calibration.spacing[axis] != 1 && !angular)) continue;
    calibration.known[axis] = known;
    calibration.spacing[axis] = 1;
  }
}

template <class Use>
void with_notes(std::string_view notes, const Use& use) {
  if (notes.empty()) return;
  try {
    use(Json::parse(notes));
  } catch (const Json::exception& error) {
    fail("is damaged in tessella's notes on its calibration: ", error.what());
  }
}

}  // namespace

std::string calibration_notes(const Calibration& calibration, std::size_t most_bytes) {
  Json notes{{"known", calibration.known}};
  if (!calibration.unit.empty()) notes["unit"] = calibration.unit;
  if (const auto& world = calibration.orientation) {
    notes.update({{"steps", world->steps},
                  {"corner", world->corner},
                  {"origin", calibration.origin},
                  {"dimensions", world->dimensions},
                  {"space", world->space}});
    if (world->template_code != 0) notes["template"] = world->template_code;
    if (world->map) notes["map"] = *world->map;
  }
  const auto dumped = [&] { return notes.dump(-1, ' ', true, Json::error_handler_t::replace); };
  if (dumped().size() > most_bytes && notes.contains("map")) notes["map"] = GeoKeys{.angular = notes["map"]["angular"]};
  if (dumped().size() > most_bytes) notes.erase("origin");
  if (dumped().size() > most_bytes) fail("cannot hold so long a name of a unit or a space");
  return dumped();
}

void apply_notes(std::string_view notes, Calibration& calibration) {
  with_notes(notes, [&](const Json& json) { add_notes(json, calibration); });
}

bool notes_deny_unit(std::string_view notes, const Spacing& lengths) {
  bool denies = false;
  with_notes(notes, [&](const Json& json) {
    denies = !unit_ratio(json.value("unit", ""), "m") && !is_calibrated_since(json, {.spacing = lengths});
  });
  return denies;
}

Calibration calibration_from(Orientation world, const std::string& unit, int rank, std::string_view notes) {
  Calibration calibration{.unit = unit};
  with_notes(notes, [&](const Json& json) {
    const std::string noted = unit_named(json.value("unit", ""));
    if (const auto ratio = unit_ratio(unit, noted)) {
      world.scale(*ratio);
      calibration.unit = noted;
    }
    if (!world.space.empty()) world = world.in_space(unit_named(json.value("space", "")));
  });
  calibration.orient(world, rank);
  apply_notes(notes, calibration);
  return calibration;
}

}  // namespace tessella::detail
