#include <algorithm>

#include "tessella/problem/detail/fields/declarations.hpp"
#include "tessella/problem/detail/fields/field_files.hpp"
#include "tessella/problem/detail/model/keys.hpp"
#include "tessella/problem/detail/steps/built_in.hpp"

namespace tessella::detail {
namespace {

std::string scale_text(const Grid& grid) {
  if (!grid.has_spacing()) return "no spacing";
  return grid.unit.empty() ? "a spacing without a unit" : "a spacing with a unit";
}

/// The lengths of a batch go into one table. A step that needs them refuses a second unit.
void compare_with_earlier_files(Planner& planner, const Path& path, Grid& grid) {
  Files::Reading& earlier = planner.context.files->readings[planner.step->number];
  if (earlier.first_unit.empty()) earlier.first_unit = grid.unit;
  if (!grid.unit.empty() && unit_ratio(grid.unit, earlier.first_unit) != 1) grid.rival_unit = earlier.first_unit;
  const std::string scale = scale_text(grid);
  if (const auto [first, is_new] = earlier.scales.try_emplace(scale, path); is_new && earlier.scales.size() > 1) {
    const auto other = first == earlier.scales.begin() ? std::next(first) : earlier.scales.begin();
    planner.context.warn(text(planner.step->name.where(), ": warning: '", path.string(), "' has ", scale, ", but '",
                              other->second.string(), "' has ", other->first, "; their lengths may not compare"));
  }
}

StepWork plan_read(StepSetup& setup) {
  Planner& planner = setup.planner();
  const std::string& name = planner.keys.word("output").word;
  if (setup.has("like")) planner.target(planner.keys.word("like"));
  const FieldFile file(planner);
  const auto opened = std::make_shared<std::shared_ptr<Reader>>(file.open(name));
  const FileInfo stored = (*opened)->info;
  FieldInfo info = described_field(planner, stored);
  compare_with_earlier_files(planner, file.path(), info.grid);
  planner.gaps = Gaps::any;
  Contract::Write& write =
      planner.output(info.as(setup.has("type") ? info.type : planner.declared_type("output").value_or(info.type)));
  if (setup.has("boundary")) std::tie(write.info.rules, write.info.rule_basis) = std::pair(info.rules, info.rule_basis);
  setup.set_algorithm("file");
  return [file, opened, stored, &name, grid = planner.distribution(info.grid)](const StepArguments& call) {
    // A reader serves once, and then closes its file.
    const std::shared_ptr<Reader> reader = *opened ? std::move(*opened) : file.open(name);
    if (reader->info.type != stored.type || reader->info.shape != stored.shape)
      fail("'", file.path().string(), "' has changed its shape or type during the run");
    file.read(*reader, grid, call.out[0]);
  };
}

}  // namespace

StepKinds read_steps() {
  std::vector<StepKey> keys{
      {"output", "the field to make or replace", true, KeyType::output},
      {"file", "as a field's; {f}, {f.stem}, {f.name}, {f.folder} and other loop variables may stand in it", true,
       KeyType::files}};
  std::ranges::copy_if(field_keys(), std::back_inserter(keys), [](const StepKey& key) {
    return std::ranges::count(std::array{"file", "values", "init", "components"}, key.name) == 0;
  });
  keys.push_back(every_key);
  return {{.name = "read",
           .summary = "read a file into a field during the run",
           .keys = keys,
           .plan = plan_read,
           .traits = {.reads_file = true}}};
}

}  // namespace tessella::detail
