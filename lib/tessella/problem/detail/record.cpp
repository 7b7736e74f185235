#include "tessella/problem/detail/record.hpp"

#include <nlohmann/json.hpp>

#include "tessella/core/detail/text.hpp"
#include "tessella/version.hpp"

namespace tessella::detail {
namespace {

using Json = nlohmann::ordered_json;

std::string number_json(double number) {
  return (std::isfinite(number) ? Json(number) : Json(is_nan(number) ? "nan" : (number > 0 ? "inf" : "-inf"))).dump();
}

/// The results take too much memory as a tree, and nlohmann-json has no integers beyond 64 bits.
class ResultsWriter {
 public:
  explicit ResultsWriter(const std::function<void(std::string_view)>& sink) : sink_(sink) {}

  void write(const std::vector<Scalar>& results) {
    for (const Scalar& result : results) {
      put(text(&result == results.data() ? "" : ",", "\n    ", Json(result.name).dump(), ": "));
      if (result.history.from_loop()) {
        put_list(result.history.size(), [&](std::size_t number) { put_value(result.history.value(number)); });
      } else {
        put_value(result.history.last());
      }
    }
    sink_(pending_);
  }

 private:
  void put(std::string_view piece) {
    if (pending_.append(piece).size() >= 1 << 18) sink_(std::exchange(pending_, {}));
  }
  template <class PutItem>
  void put_list(std::size_t count, const PutItem& put_item) {
    put("[");
    for (std::size_t number = 0; number < count; ++number) {
      if (number > 0) put(", ");
      put_item(number);
    }
    put("]");
  }
  void put_value(const Value& value) {
    if (!value.histogram) return put(value.whole ? whole_text(*value.whole) : number_json(value.number));
    const Histogram& histogram = *value.histogram;
    put(R"({"counts": )");
    put_list(histogram.counts.size(), [&](std::size_t bin) { put(std::to_string(histogram.counts[bin])); });
    put(R"(, "edges": )");
    put_list(histogram.edge_bits.size(), [&](std::size_t edge) { put(number_json(histogram.edge(edge))); });
    put(text(R"(, "below": )", histogram.below, R"(, "above": )", histogram.above, R"(, "nan": )", histogram.nan, "}"));
  }

  const std::function<void(std::string_view)>& sink_;
  std::string pending_;
};

Json fields_json(const RunRecord& record) {
  Json fields = Json::object();
  for (const FieldRecord& field : record.fields) {
    const Grid& grid = field.info.grid;
    Json& entry = fields[field.name];
    for (int axis = 3 - grid.rank; axis < 3; ++axis)
      entry["spacing"].push_back(grid.known[axis] == Known::unknown ? Json() : Json(grid.spacing[axis]));
    entry["length_unit"] = grid.unit.empty() ? Json() : Json(grid.unit);
    entry["spacing_from"] = field.spacing_from.empty() ? "assumed" : field.spacing_from;
  }
  return fields;
}

}  // namespace

void write_report(const RunRecord& record, const std::function<void(std::string_view)>& sink) {
  Json steps = Json::array();
  for (const StepRecord& step : record.steps) {
    Json entry = {{"kind", step.kind},       {"algorithm", step.algorithm}, {"calls", step.calls},
                  {"seconds", step.seconds}, {"line", step.line},           {"bytes", step.bytes}};
    if (!step.tile.empty()) entry["tile"] = step.tile;
    if (!step.fused.empty()) entry["fused"] = step.fused;
    if (!step.frees.empty()) entry["frees"] = step.frees;
    if (step.tuned) entry["tuned"] = true;
    steps.push_back(entry);
  }
  Json report = {{"version", version},
                 {"space", record.space},
                 {"device", record.device},
                 {"threads", record.threads},
                 {"ranks", record.ranks},
                 {"layout", record.layout == Layout::left ? "left" : "right"},
                 {"peak_bytes", record.peak_bytes},
                 {"fields", fields_json(record)},
                 {"steps", steps},
                 {"warnings", record.warnings}};
  if (record.ranks > 1) report["bytes_sent"] = record.bytes_sent;
  if (record.stopped) report["stopped"] = true;
  if (!record.failure.empty()) report["error"] = record.failure;
  const std::string rest = report.dump(2, ' ', false, Json::error_handler_t::replace);
  sink(rest.substr(0, rest.rfind('\n')) + ",\n  \"results\": {");
  ResultsWriter(sink).write(record.results);
  sink("\n  }\n}\n");
}

}  // namespace tessella::detail
