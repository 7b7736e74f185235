#include "tessella/problem/step_kind.hpp"

#include <algorithm>

#include "tessella/io/detail/format.hpp"
#include "tessella/problem/detail/formulas/varying_faces.hpp"

namespace tessella {

using namespace detail;

namespace {

constexpr Index farthest_reach = 1'000'000;

std::vector<Word> words_of(const Keys& keys, const std::string& key) {
  if (const auto* list = keys.find<WordList>(key)) return list->items;
  if (const auto* list = keys.find<NumberList>(key)) return {list->items.begin(), list->items.end()};
  return {keys.word(key)};
}

Formula formula_of(const Planner& planner, const std::string& key) {
  const auto* parsed = planner.keys.find<Formula>(key);
  return parsed != nullptr ? *parsed : formula_from(planner.keys.word(key), planner.context.model.definitions);
}

const FieldInfo& info_of(const Planner& planner, AnyFieldHandle field) {
  const Contract& contract = planner.contract;
  return field.is_output ? contract.writes.at(field.place).info
                         : planner.state.fields[contract.reads.at(field.place)].now();
}

Boundary boundary_of(const FaceRule& face) {
  switch (face.rule) {
    case Rule::mirror: return Boundary::mirror();
    case Rule::nearest: return Boundary::nearest();
    case Rule::periodic: return Boundary::periodic();
    case Rule::constant: return Boundary::constant(face.value);
    case Rule::ignore: return Boundary::ignore();
    case Rule::dirichlet: return Boundary::dirichlet(static_cast<double>(face.value));
    case Rule::neumann: return Boundary::neumann(static_cast<double>(face.value));
    case Rule::robin: return Boundary::robin(face.a, face.b, static_cast<double>(face.value));
    default: return Boundary::reflect();
  }
}

}  // namespace

bool StepSetup::has(const std::string& key) const { return planner_.keys.has(key); }
std::string StepSetup::word(const std::string& key) const { return planner_.keys.word(key).word; }
bool StepSetup::flag(const std::string& key) const { return has(key) && planner_.keys.word(key).flag(); }
void StepSetup::refuse(const std::string& key, const std::string& why) const { planner_.keys.place(key).fail(why); }

std::vector<std::string> StepSetup::words(const std::string& key) const {
  std::vector<std::string> all;
  std::ranges::transform(words_of(planner_.keys, key), std::back_inserter(all), &Word::word);
  return all;
}

int StepSetup::choice(const std::string& key, const std::vector<std::string>& words, const std::string& what) const {
  return planner_.keys.word(key).choice(words, what);
}

double StepSetup::number(const std::string& key, double stand_in) {
  return static_cast<double>(planner_.number(formula_of(planner_, key)).value_or(stand_in));
}

std::vector<double> StepSetup::numbers(const std::string& key, double stand_in) {
  std::vector<double> all;
  for (const Word& item : words_of(planner_.keys, key))
    all.push_back(static_cast<double>(
        planner_.number(formula_from(item, planner_.context.model.definitions)).value_or(stand_in)));
  return all;
}

Index StepSetup::whole(const std::string& key, Index least, Index most) {
  return planner_.whole(formula_of(planner_, key), least, most);
}

AnyFieldHandle StepSetup::input(const std::string& key, Index reach) {
  if (reach < 0 || reach > farthest_reach) refuse(key, text("a reach is from 0 to ", farthest_reach, ", not ", reach));
  if (!names_read(planner_.keys.entry(key)).contains(word(key)) && is_name(word(key)))
    refuse(key, "the step reads this key as a field, so its kind must declare it as KeyType::input");
  const int place = planner_.read(planner_.field(planner_.keys.word(key)));
  if (reach > 0) planner_.halos[place] = reach;
  return {place, false};
}

AnyFieldHandle StepSetup::input_of(const std::string& key, Index reach, CellType type, int rank) {
  const AnyFieldHandle field = input(key, reach);
  if (const FieldInfo& found = info_of(planner_, field); found.type != type || found.grid.rank != rank)
    refuse(key,
           text("this step needs ", type_name(type), " of rank ", rank, ", but '", word(key), "' is ", found.text()));
  return field;
}

ArrayInfo StepSetup::info(AnyFieldHandle field) const { return info_of(planner_, field).described(); }

Boundary StepSetup::boundary(AnyFieldHandle field) const {
  const FieldInfo& found = info_of(planner_, field);
  const FaceRules rules = even_faces(planner_, found.rules, found.grid);
  Boundary all;
  for (int axis = 0; axis < found.grid.rank; ++axis) {
    const auto& [low, high] = rules[3 - found.grid.rank + axis];
    all = all.with(axis, boundary_of(low), boundary_of(high));
  }
  return all;
}

AnyFieldHandle StepSetup::output(const std::string& key, AnyFieldHandle like, const ArrayInfo& info) {
  if (std::ranges::any_of(info.shape, [](Index length) { return length < 1; }))
    refuse(key, "this step's output would have no cells");
  const FieldInfo& model = info_of(planner_, like);
  const ArrayInfo same = model.described();
  const auto is_same = [](double a, double b) { return a == b || (is_nan(a) && is_nan(b)); };
  FileInfo cells;
  set_shape(cells, {info.shape.begin(), info.shape.end()});
  FieldInfo made = cells.rank == model.grid.rank ? model.as(info.type) : FieldInfo{info.type};
  const bool stays = cells.rank == model.grid.rank && std::ranges::equal(info.spacing, same.spacing, is_same) &&
                     info.origin == same.origin && info.unit == same.unit;
  made.grid = {cells.rank, cells.shape, stays ? Calibration(model.grid) : calibration_of(info)};
  planner_.write(planner_.keys.word(key), made);
  return {static_cast<int>(planner_.contract.writes.size()) - 1, true};
}

ResultHandle StepSetup::result(const std::string& key) { return {planner_.result(planner_.keys.word(key))}; }
void StepSetup::set_workspace(std::size_t bytes) { planner_.contract.workspace = bytes; }
void StepSetup::set_algorithm(const std::string& name) { planner_.contract.algorithm = name; }

AnyArray StepCall::array(AnyFieldHandle field) const {
  const bool on_device = arguments_.space.on_device();
  return {(field.is_output ? arguments_.out : arguments_.in)[field.place],
          {field.is_output, !on_device, on_device || !has_device}};
}

std::byte* StepCall::workspace() const { return arguments_.workspace; }
void StepCall::set(ResultHandle result, double value) const { arguments_.state.set_result(result.number, {value}); }

const void* StepCall::instance_named(const std::string& space) const {
  if (space != arguments_.space.name()) fail("the problem runs on ", arguments_.space.name(), ", not on ", space);
  return arguments_.space.instance();
}

}  // namespace tessella
