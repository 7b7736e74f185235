#include "tessella/problem/detail/record.hpp"

#include <nlohmann/json.hpp>

#include "tessella/core/detail/text.hpp"
#include "tessella/version.hpp"

namespace tessella::detail {
namespace {

using Json = nlohmann::ordered_json;

/// nlohmann-json has no integers beyond 64 bits, so those pass through it as strings with this mark.
constexpr std::string_view digits_mark = "\x01";

Json number_json(double number) {
  return std::isfinite(number) ? Json(number) : Json(is_nan(number) ? "nan" : (number > 0 ? "inf" : "-inf"));
}

Json value_json(const Value& value) {
  if (value.histogram) return {{"counts", value.histogram->counts}, {"edges", value.histogram->edges}};
  return value.whole ? Json(text(digits_mark, whole_text(*value.whole))) : number_json(value.number);
}

std::string with_digits_bare(const std::string& json) {
  const std::string opening = "\"\\u0001";
  std::string bare;
  std::size_t done = 0;
  for (std::size_t at = 0; (at = json.find(opening, at)) != std::string::npos; ++at) {
    const std::size_t end = json.find_first_not_of("-0123456789", at + opening.size());
    if (json[at - 1] != ' ' || json[end] != '"') continue;
    bare += json.substr(done, at - done) + json.substr(at + opening.size(), end - at - opening.size());
    done = end + 1;
  }
  return bare + json.substr(done);
}

}  // namespace

std::string report_json(const RunRecord& record) {
  Json results = Json::object();
  for (const Scalar& result : record.results) {
    Json& entry = results[result.name];
    for (const Record& made : result.history) {
      if (result.history.front().pass) {
        entry.push_back(value_json(made.value));
      } else {
        entry = value_json(made.value);
      }
    }
  }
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
                 {"results", results},
                 {"steps", steps},
                 {"warnings", record.warnings}};
  if (record.ranks > 1) report["bytes_sent"] = record.bytes_sent;
  if (record.stopped) report["stopped"] = true;
  if (!record.failure.empty()) report["error"] = record.failure;
  return with_digits_bare(report.dump(2, ' ', false, Json::error_handler_t::replace)) + "\n";
}

}  // namespace tessella::detail
