#include "tessella/problem/detail/report/record.hpp"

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
  void put_number(const Value& value) { put(value.whole ? whole_text(*value.whole) : number_json(value.number)); }
  void put_table(const StoredTable& table) {
    if (table.holds_points())
      return put_list(table.rows(),
                      [&](std::size_t row) { put_number(Value::of_bits(Type::float64, table.bits(0)[row])); });
    for (std::size_t column = 0; column < table.columns(); ++column) {
      put(text(column == 0 ? "{" : ", ", Json(table.name(column)).dump(), ": "));
      put_list(table.rows(),
               [&](std::size_t row) { put_number(Value::of_bits(table.type(column), table.bits(column)[row])); });
    }
    put("}");
  }
  void put_value(const Value& value) {
    if (value.table) return put_table(*value.table);
    if (!value.histogram) return put_number(value);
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

Json fields_json(const Summary& summary) {
  Json fields = Json::object();
  for (const FieldSummary& field : summary.fields) {
    const ArrayInfo& info = field.info;
    fields[field.name] = {{"spacing", info.spacing},  // NaN becomes null
                          {"length_unit", info.unit.empty() ? Json() : Json(info.unit)},
                          {"spacing_from", info.spacing_from.empty() ? "assumed" : info.spacing_from}};
  }
  return fields;
}

}  // namespace

ResultValue owned_copy(const Value& value) {
  if (value.table && value.table->holds_points()) return value.table->point_values();
  if (value.table) return value.table->copy(value.table->header().names());
  if (!value.histogram) return value.whole ? ResultValue(*value.whole) : ResultValue(value.number);
  const Histogram& bins = *value.histogram;
  HistogramResult copy{{}, {bins.counts.begin(), bins.counts.end()}, bins.below, bins.above, bins.nan};
  for (std::size_t edge = 0; edge < bins.edge_bits.size(); ++edge) copy.edges.push_back(bins.edge(edge));
  return copy;
}

void write_report(const RunRecord& record, const std::function<void(std::string_view)>& sink) {
  const Summary& summary = record.summary;
  Json steps = Json::array();
  for (const StepSummary& step : summary.steps) {
    Json entry = {{"kind", step.kind},       {"algorithm", step.algorithm}, {"calls", step.calls},
                  {"seconds", step.seconds}, {"line", step.line},           {"bytes", step.bytes}};
    if (!step.tile.empty()) entry["tile"] = step.tile;
    if (!step.fused.empty()) entry["fused"] = step.fused;
    if (!step.frees.empty()) entry["frees"] = step.frees;
    if (step.tuned) entry["tuned"] = true;
    steps.push_back(entry);
  }
  Json report = {{"version", version},
                 {"space", summary.space},
                 {"device", summary.device},
                 {"threads", summary.threads},
                 {"ranks", summary.ranks},
                 {"layout", summary.layout},
                 {"peak_bytes", summary.peak_bytes},
                 {"fields", fields_json(summary)},
                 {"steps", steps},
                 {"warnings", summary.warnings}};
  if (summary.ranks > 1) {
    report["decomposition"] = summary.decomposition;
    report["bytes_sent"] = summary.bytes_sent;
    report["collective_calls"] = summary.collective_calls;
  }
  if (!summary.files.empty()) report["files"] = summary.files;
  if (summary.stopped) report["stopped"] = true;
  if (!summary.error.empty()) report["error"] = summary.error;
  const std::string rest = report.dump(2, ' ', false, Json::error_handler_t::replace);
  sink(rest.substr(0, rest.rfind('\n')) + ",\n  \"results\": {");
  ResultsWriter(sink).write(record.results);
  sink("\n  }\n}\n");
}

}  // namespace tessella::detail
