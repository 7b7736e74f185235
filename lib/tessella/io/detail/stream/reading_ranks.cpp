#include "tessella/io/detail/stream/reading_ranks.hpp"

#include <charconv>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "tessella/core/detail/text.hpp"

namespace tessella::detail {
namespace {

using Json = nlohmann::json;

Index most_readers() {
  const char* given = std::getenv("TESSELLA_MPI_READERS");
  const std::string_view word = given != nullptr && *given != '\0' ? given : "64";
  Index most = 0;
  if (std::from_chars(word.begin(), word.end(), most).ptr != word.end() || most < 1 || most > highest<int>)
    fail("TESSELLA_MPI_READERS is '", word, "', but it counts ranks, from 1 on");
  return most;
}

/// Calls `visit` with each part of a header but the orientation.
template <class Visit>
void each_part(Reader& reader, const Visit& visit) {
  FileInfo& info = reader.info;
  Calibration& cells = info.calibration;
  visit(info.type, info.rank, info.shape.values, info.has_origin, info.calibrated_by, cells.spacing, cells.origin,
        cells.known, cells.unit, reader.warnings);
}

template <class Visit>
void each_part(Orientation& place, GeoKeys& map, const Visit& visit) {
  visit(place.steps, place.corner, place.dimensions, place.space, place.template_code, map.directory, map.numbers,
        map.words, map.angular);
}

/// CBOR keeps every number, and every byte of a name.
std::vector<std::uint8_t> encoded(Reader& reader) {
  const auto& orientation = reader.info.calibration.orientation;
  Orientation place = orientation ? *orientation : Orientation{};
  GeoKeys map = place.map.value_or(GeoKeys{});
  Json parts = Json::array({reader.part_axis.value_or(-1), orientation != nullptr, place.map.has_value()});
  const auto put = [&](const auto&... values) { (parts.push_back(Json(values)), ...); };
  each_part(reader, put);
  each_part(place, map, put);
  return Json::to_cbor(parts);
}

class HeaderOnly final : public Reader {
 public:
  explicit HeaderOnly(const Json& parts) {
    Orientation place;
    GeoKeys map;
    std::size_t next = 3;
    const auto take = [&](auto&... values) { (parts.at(next++).get_to(values), ...); };
    each_part(*this, take);
    each_part(place, map, take);
    if (parts[0] >= 0) part_axis = parts[0].get<int>();
    if (parts[2].get<bool>()) place.map = map;
    if (parts[1].get<bool>()) info.calibration.orientation = std::make_shared<const Orientation>(place);
  }

  void read(Transfer& /*to*/) override { fail("is not open on this rank"); }
};

}  // namespace

ReadingRanks::ReadingRanks(Communicator comm)
    : comm_(std::move(comm)), stride_(comm_.talks() ? static_cast<int>(ceil_div(comm_.size(), most_readers())) : 1) {}

std::shared_ptr<Reader> ReadingRanks::open(const std::function<std::unique_ptr<Reader>()>& open) const {
  if (stride_ == 1) return open();
  std::shared_ptr<Reader> reader;
  std::string refusal;
  try {
    if (has_this_rank()) reader = open();
  } catch (const Error& error) {
    refusal = error.what();
  }
  if (refusal = comm_.first(refusal); !refusal.empty()) fail(refusal);
  const std::vector<std::uint8_t> header = shared([&] { return encoded(*reader); });
  return reader ? reader : std::make_shared<HeaderOnly>(Json::from_cbor(header));
}

}  // namespace tessella::detail
