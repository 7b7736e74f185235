#include "tessella/problem/detail/checkpoint.hpp"

#include <nlohmann/json.hpp>

#include "tessella/distributed/detail/shared_files.hpp"
#include "tessella/io/detail/words.hpp"

namespace tessella::detail {
namespace {

using Json = nlohmann::json;

constexpr int format_version = 1;
constexpr const char* version_key = "tessella_checkpoint";
/// In the order of Rule.
constexpr std::array rule_names{"reflect",  "mirror", "nearest",   "periodic",
                                "constant", "ignore", "dirichlet", "neumann"};

[[noreturn]] void damaged(const std::string& what) { fail("is damaged: its state has ", in_quotes(what)); }

/// JSON holds only valid UTF-8, and a file's name may be any bytes.
std::string ascii(const std::string& bytes) {
  std::string plain;
  for (const unsigned char c : bytes)
    plain += c < 128 && c != '\\' ? std::string(1, static_cast<char>(c)) : text('\\', int{c}, ';');
  return plain;
}

std::string bytes_of(const std::string& plain) {
  std::string bytes;
  for (std::size_t at = 0; at < plain.size(); ++at) {
    const std::size_t end = plain[at] == '\\' ? std::min(plain.find(';', at), plain.size()) : at;
    bytes += end > at ? static_cast<char>(number_in<int>(plain.substr(at + 1, end - at - 1)).value_or('?')) : plain[at];
    at = end;
  }
  return bytes;
}

// Numbers that may be infinite, NaN or wider than a double are strings.

long double number_from(const Json& json) {
  const auto number = cell_in(json.get<std::string>());
  if (!number) damaged(json.get<std::string>());
  return *number;
}

Int128 whole_from(const std::string& digits) {
  Int128 whole = 0;
  const std::size_t first = digits.starts_with('-') ? 1 : 0;
  if (digits.size() > 38 || digits.find_first_not_of("0123456789", first) != std::string::npos) damaged(digits);
  for (const char digit : digits.substr(first)) whole = 10 * whole + (digit - '0');
  return first == 1 ? -whole : whole;
}

Json value_json(const Value& value) {
  if (value.histogram) return {{"edges", value.histogram->edges}, {"counts", value.histogram->counts}};
  if (value.whole) return {{"whole", whole_text(*value.whole)}};
  return value.number == 0 && std::signbit(value.number) ? "-0" : text(value.number);
}

Value value_from(const Json& json) {
  if (json.is_string()) return {static_cast<double>(number_from(json))};
  if (json.contains("whole")) return Value::of_whole(whole_from(json.at("whole")));
  Histogram histogram{json.at("edges"), json.at("counts")};
  if (histogram.edges.size() != histogram.counts.size() + 1) damaged("a histogram without its edges");
  return {0, {}, std::make_shared<const Histogram>(std::move(histogram))};
}

Json field_json(const std::string& name, const FieldInfo& info) {
  Json faces = Json::array();
  for (const auto& axis : info.rules) {
    for (const FaceRule& face : axis)
      faces.push_back(Json::array({rule_names.at(static_cast<int>(face.rule)), text(face.value)}));
  }
  return {{"name", name}, {"spacing", info.grid.spacing}, {"origin", info.grid.origin}, {"faces", faces}};
}

FieldInfo field_from(const Json& json, const Hdf5Dataset& dataset) {
  FileInfo cells{dataset.type()};
  set_shape(cells, dataset.lengths());
  FieldInfo info{cells.type, {cells.rank, cells.shape, json.at("spacing"), json.at("origin")}};
  for (int face = 0; face < 6; ++face) {
    const Json& entry = json.at("faces").at(face);
    const auto* name = std::find(rule_names.begin(), rule_names.end(), entry.at(0).get<std::string>());
    if (name == rule_names.end()) damaged(entry.at(0));
    info.rules[face / 2][face % 2] = {static_cast<Rule>(name - rule_names.begin()), number_from(entry.at(1))};
  }
  return info;
}

Json state_json(const State& state, const Identity& identity) {
  Json json{{"position", state.position}, {"next_pass", state.passes_begun()}};
  for (const char* key : {"problem", "times", "series", "passes"}) json[key] = Json::object();
  for (const char* key : {"loops", "fields", "results"}) json[key] = Json::array();
  for (const auto& [path, value] : identity.values) json["problem"][ascii(path)] = ascii(value);
  for (const auto& [path, loop] : identity.times) json["times"][path] = text(loop.times);
  for (const auto& [path, steps] : state.series) json["series"][ascii(path)] = steps;
  for (const Loop& loop : state.loops) json["loops"].push_back({{"pass", loop.pass}, {"passes", loop.passes}});
  for (const Field& field : state.fields) {
    if (field.info) json["fields"].push_back(field_json(field.name, *field.info));
  }

  const auto pass_json = [&passes = json["passes"]](const std::shared_ptr<const LoopPass>& pass) -> Json {
    if (!pass) return nullptr;
    if (Json& variables = passes[text(pass->serial)]; variables.is_null()) {
      for (const auto& [name, value] : pass->variables) variables.push_back(Json::array({name, text(value)}));
    }
    return pass->serial;
  };
  json["pass"] = pass_json(state.pass());
  for (const Scalar& scalar : state.scalars) {
    if (scalar.history.empty()) continue;
    Json history = Json::array();
    for (const Record& record : scalar.history)
      history.push_back(Json::array({pass_json(record.pass), value_json(record.value)}));
    json["results"].push_back({{"name", scalar.name}, {"history", std::move(history)}});
  }
  return json;
}

}  // namespace

void write_checkpoint(const Path& path, const Context& context, const State& state) {
  const auto each_field = [&](const auto& visit) {
    for (const Field& field : state.fields) {
      if (field.info) visit(field, *field.info);
    }
  };
  const auto prepare = [&](OutputFile& output) {
    Hdf5File file(output.draft(), Hdf5File::Mode::create);
    file.set_numbers("/", version_key, {format_version}, Type::int64);
    const std::string json = state_json(state, *context.identity).dump();
    file.set_list("state", Type::uint8, json.data(), json.size());
    file.add_group("fields");
    std::vector<std::uint64_t> places;
    each_field([&](const Field& field, const FieldInfo& info) {
      places.push_back(add_hdf5_field(file, "fields/" + field.name, {info.type, info.grid.rank, info.grid.shape},
                                      {field.name, info.grid.spacing, info.grid.origin})
                           .reserve());
    });
    file.close();
    return places;
  };
  write_together(context.post.team, path, prepare, [&](const Path& draft, const std::vector<std::uint64_t>& places) {
    auto place = places.begin();
    each_field([&](const Field& field, const FieldInfo& info) {
      write_in_parts(context.distribution(info.grid), field.array,
                     std::bind_front(write_plain_part, info.grid.shape, draft, *place++));
    });
  });
}

Checkpoint::Checkpoint(const Path& path, const Identity& identity) : file_(path, Hdf5File::Mode::read) {
  const auto version = file_.numbers("/", version_key);
  if (version.size() != 1) fail("is an HDF5 file, but no checkpoint of tessella's");
  if (version[0] != format_version)
    fail("has checkpoint version ", version[0], ", but this tessella reads up to version ", format_version);
  try {
    parse(file_.list<std::uint8_t>("state"), identity);
  } catch (const Json::exception& error) {
    fail("is damaged: its state cannot be read: ", error.what());
  }
}

void Checkpoint::parse(const std::vector<std::uint8_t>& bytes, const Identity& identity) {
  const Json json = Json::parse(bytes);
  resume_.position = json.at("position");
  Identity then;
  for (const auto& [path, value] : json.at("problem").items()) then.values[bytes_of(path)] = bytes_of(value);
  for (const auto& [path, times] : json.at("times").items())
    then.times[path].times = static_cast<double>(number_from(times));
  require_continuation(then, identity, resume_.position);

  for (const Json& loop : json.at("loops")) resume_.loops.push_back({loop.at("pass"), loop.at("passes")});
  for (const auto& [path, steps] : json.at("series").items()) series_[bytes_of(path)] = std::max<Index>(0, steps);
  for (const Json& field : json.at("fields")) {
    const std::string name = field.at("name");
    fields_.emplace_back(name, field_from(field, file_.dataset("fields/" + name)));
  }

  passes_ = json.at("next_pass");
  std::map<Index, std::shared_ptr<const LoopPass>> passes;
  const auto pass_from = [&](const Json& serial) -> std::shared_ptr<const LoopPass> {
    if (serial.is_null()) return nullptr;
    auto& known = passes[serial];
    if (known) return known;
    LoopPass pass{serial, {}};
    for (const Json& variable : json.at("passes").at(text(pass.serial)))
      pass.variables.emplace_back(variable.at(0), number_from(variable.at(1)));
    return known = std::make_shared<const LoopPass>(std::move(pass));
  };
  resume_.pass = pass_from(json.at("pass"));
  for (const Json& result : json.at("results")) {
    Scalar& scalar = results_.emplace_back(Scalar{result.at("name")});
    for (const Json& record : result.at("history"))
      scalar.history.push_back({value_from(record.at(1)), pass_from(record.at(0))});
    if (scalar.history.empty()) damaged("a result without a value");
  }
}

void Checkpoint::read_field(const std::string& name, const Distribution& grid, const Array& share) const {
  read_in_parts(grid, share, outermost_axis(grid.split.shape, {}),
                [&](Transfer& to) { file_.dataset("fields/" + name).read(to, DatasetPart::of_rank(share.rank)); });
}

Resume Checkpoint::restore(State& state) const {
  for (const Scalar& result : results_) {
    const Value& last = result.history.back().value;
    const int number = state.claim_scalar(result.name, last.histogram ? Scalar::Kind::histogram : Scalar::Kind::result);
    state.set_result(number, last);
    state.scalars[number].history = result.history;
  }
  state.series = series_;
  state.resume_passes(passes_, nullptr);
  return resume_;
}

}  // namespace tessella::detail
