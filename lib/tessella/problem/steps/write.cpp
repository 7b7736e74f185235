#include <algorithm>

#include "tessella/io/detail/format.hpp"
#include "tessella/problem/detail/file_name.hpp"
#include "tessella/problem/detail/results_table.hpp"

namespace tessella::detail {
namespace {

Action plan_field_file(Setup& setup, const FileName& name) {
  const FieldInfo info = setup.input("field");
  const Node& file = setup.keys.at("file");
  const Node* asked = setup.keys.find("format");
  const Path example = name.example(setup.state);
  const Format& format = file.blame([&]() -> const Format& {
    return with_path(example, [&]() -> const Format& {
      const Format& found = format_of(example, asked != nullptr ? asked->scalar("a format's name") : "");
      if (found.require_fit != nullptr) found.require_fit({info.type, info.grid.rank, info.grid.shape});
      return found;
    });
  });
  const Written written{setup.keys.at("field").word, info.grid.spacing, info.grid.origin};
  return {[name, written, &format, space = setup.space()](const StepArguments& call) {
            const Path path = name(call.state);
            with_path(path, [&] {
              OutputFile output(path);
              Transfer transfer(space, call.in[0]);
              format.write(output, transfer, written);
              output.commit();
            });
          },
          format.name};
}

Action plan_results_file(Setup& setup, const FileName& name) {
  const Node& listed = setup.keys.at("results");
  std::vector<int> results;
  bool has_histogram = false;
  for (const Node& item : listed.is_list() ? listed.items : std::vector{listed}) {
    const auto found = setup.state.find(item.scalar("a result's name"));
    if (!found) item.fail("unknown result '", item.word, "'", suggestion(item.word, setup.state.all_names()));
    if (found->is_field || setup.state.scalars[found->number].kind < Scalar::Kind::result)
      item.fail("'", item.word, "' is ", setup.state.describe(*found), ", not a result");
    has_histogram |= setup.state.scalars[found->number].kind == Scalar::Kind::histogram;
    results.push_back(found->number);
  }
  if (results.empty()) listed.fail("this lists no result");
  if (has_histogram && results.size() > 1) listed.fail("a histogram needs a file of its own");
  const std::string extension = lower_case(name.example(setup.state).extension().string());
  const Node* format = setup.keys.find("format");
  if (format != nullptr) format->choice({"csv"}, "a format for results");
  if (format == nullptr && extension != ".csv" && extension != ".txt")
    setup.keys.at("file").fail("results go to CSV, so the file's name ends in .csv");
  return {[name, results](const StepArguments& call) {
            const Path path = name(call.state);
            with_path(path, [&] { write_text(path, results_table(call.state, results)); });
          },
          "csv"};
}

Action plan_write(Setup& setup) {
  const bool of_field = setup.keys.find("field") != nullptr;
  if (of_field == (setup.keys.find("results") != nullptr)) fail("write needs either 'field' or 'results'");
  const FileName name(setup, setup.keys.at("file"));
  return of_field ? plan_field_file(setup, name) : plan_results_file(setup, name);
}

}  // namespace

void define_write(StepDefinitions& steps) {
  steps.push_back({"write",
                   "write a field or results to a file, whole or not at all",
                   {{"field", "the field to write", false},
                    {"results", "the names of results to write as CSV", false},
                    {"file", "relative to the output folder; {step}, {step:04} and loop variables may stand in it"},
                    {"format", "where the extension does not tell", false},
                    every_key},
                   plan_write,
                   true});
}

}  // namespace tessella::detail
