#include "tessella/problem/detail/checkpoint/format.hpp"

#include <algorithm>

#include "tessella/io/detail/words.hpp"

namespace tessella::detail::checkpoint {

void damaged(const std::string& what) { fail("is damaged: its state has ", in_quotes(what)); }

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

long double number_from(const Json& json) {
  const auto number = cell_in(json.get<std::string>());
  if (!number) damaged(json.get<std::string>());
  return *number;
}

Json field_json(const std::string& name, const FieldInfo& info) {
  Json faces = Json::array(), formulas = Json::object();
  for (const auto& axis : info.rules) {
    for (const FaceRule& face : axis) {
      faces.push_back(Json::array({rule_names.at(static_cast<int>(face.rule)), text(face.value)}));
      if (face.formula != nullptr) formulas[text(faces.size() - 1)] = ascii(face.formula->key);
      if (face.rule == Rule::robin) faces.back().insert(faces.back().end(), {Json(face.a), Json(face.b)});
    }
  }
  return {{"name", name},
          {"spacing", info.grid.spacing},
          {"origin", info.grid.origin},
          {"faces", faces},
          {"face_formulas", formulas},
          {"rule_basis", info.rule_basis},
          {"origin_basis", info.origin_basis},
          {"whole_bits", info.whole_bits},
          {"notes", calibration_notes(info.grid)}};
}

FieldInfo field_from(const Json& json, const FileInfo& cells, const Model& model) {
  FieldInfo info{cells.type, {cells.rank, cells.shape, {json.at("spacing"), json.at("origin")}}};
  if (json.contains("notes") || info.grid.spacing != Spacing{1, 1, 1})
    std::fill(info.grid.known.end() - cells.rank, info.grid.known.end(), Known::stated);
  apply_notes(json.value("notes", ""), info.grid);
  for (int face = 0; face < 6; ++face) {
    const Json& entry = json.at("faces").at(face);
    const auto* name = std::find(rule_names.begin(), rule_names.end(), entry.at(0).get<std::string>());
    if (name == rule_names.end()) damaged(entry.at(0));
    FaceRule& rule = info.rules[face / 2][face % 2];
    rule = {static_cast<Rule>(name - rule_names.begin()), number_from(entry.at(1))};
    if (rule.rule == Rule::robin) rule = robin_rule(entry.at(2), entry.at(3), static_cast<double>(rule.value));
    const std::string key = bytes_of(json.value("face_formulas", Json::object()).value(text(face), ""));
    if (!key.empty() && !model.face_formulas.contains(key)) damaged("a face's formula that the problem lacks");
    if (!key.empty()) rule.formula = &model.face_formulas.at(key);
  }
  if (json.contains("notes")) {  // not in version 1
    json.at("rule_basis").get_to(info.rule_basis);
    json.at("origin_basis").get_to(info.origin_basis);
    info.whole_bits = std::clamp<int>(json.at("whole_bits"), -1, 64);
  }
  return info;
}

}  // namespace tessella::detail::checkpoint
