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

void add_notes(const Json& notes, Calibration& calibration) {
  if (calibration.unit.empty()) calibration.unit = unit_named(notes.value("unit", ""));
  if (notes.contains("steps")) {
    Orientation world =
        calibration.orientation ? *calibration.orientation : Orientation{notes.at("steps"), notes.at("corner")};
    world.dimensions = std::clamp<int>(notes.at("dimensions"), 1, 3);
    if (world.space.empty()) world.space = unit_named(notes.at("space").get<std::string>());
    if (!world.map && notes.contains("map")) world.map = notes.at("map").get<GeoKeys>();
    calibration.orientation = std::make_shared<const Orientation>(std::move(world));
  }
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
                  {"dimensions", world->dimensions},
                  {"space", world->space}});
    if (world->map) notes["map"] = *world->map;
  }
  const auto dumped = [&] { return notes.dump(-1, ' ', true, Json::error_handler_t::replace); };
  if (dumped().size() > most_bytes && notes.contains("map")) notes["map"] = GeoKeys{.angular = notes["map"]["angular"]};
  if (dumped().size() > most_bytes) fail("cannot hold so long a name of a unit or a space");
  return dumped();
}

void apply_notes(std::string_view notes, Calibration& calibration) {
  with_notes(notes, [&](const Json& json) { add_notes(json, calibration); });
}

bool notes_have_length_unit(std::string_view notes) {
  bool has_one = false;
  with_notes(notes, [&](const Json& json) { has_one = unit_ratio(json.value("unit", ""), "m").has_value(); });
  return has_one;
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
