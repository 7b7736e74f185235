#include "tessella/problem/detail/checkpoint/writer.hpp"

#include <algorithm>

#include "tessella/io/detail/stream/shared_files.hpp"
#include "tessella/problem/detail/checkpoint/format.hpp"
#include "tessella/problem/detail/checkpoint/reader.hpp"

namespace tessella::detail {
namespace {

using namespace checkpoint;

Json state_json(const State& state, const Identity& identity) {
  Json json{{"position", state.position}, {"variables", state.passes.names}, {"outside_row", state.outside_row}};
  for (const char* key : {"problem", "times", "series", "gaps"}) json[key] = Json::object();
  json["unfinished"] = state.is_step_unfinished;
  json["earlier_passes"] = state.earlier_passes;
  for (const char* key : {"loops", "fields", "results"}) json[key] = Json::array();
  for (const auto& [path, value] : identity.values) json["problem"][ascii(path)] = ascii(value);
  for (const auto& [path, loop] : identity.times) json["times"][path] = text(loop.times);
  for (const auto& [path, steps] : state.series) json["series"][ascii(path)] = steps;
  for (const Loop& loop : state.loops) {
    json["loops"].push_back({{"pass", loop.pass}, {"passes", loop.passes}, {"first", loop.first}, {"row", loop.row}});
    if (loop.step->evolves()) json["loops"].back()["clock"] = loop.clock;
  }
  if (state.files_met > 0)
    json["files"] = {{"met", state.files_met}, {"checksum", state.batches->checksum_of(state.files_met)}};
  if (state.time >= 0 && state.scalars[state.time].value) json["time"] = state.scalar_value(state.time);
  for (const Field& field : state.fields) {
    if (field.info) json["fields"].push_back(field_json(field.name, *field.info));
    if (field.info && field.finiteness.allowed) json["gaps"][field.name] = *field.finiteness.allowed;
  }
  for (const Scalar& scalar : state.scalars) {
    if (!scalar.history.empty()) json["results"].push_back(scalar.name);
  }
  return json;
}

/// `held` has the words that the file has already. Returns all the lists' bytes.
double write_lists(const Hdf5File& file, const State& state, std::map<std::string, Index>& held) {
  double bytes = 0;
  const auto write = [&](const std::string& path, const Words& words, bool only_grows) {
    const Index first = std::exchange(held[path], only_grows ? std::ssize(words) : 0);
    if (std::ssize(words) > first)
      file.growing_list(path, Type::uint64)
          .write_tail(first, Type::uint64, words.data() + first, std::ssize(words) - first);
    bytes += 8 * static_cast<double>(words.size());
  };
  write("passes", state.passes.words, true);
  for (const Scalar& scalar : state.scalars) {
    if (scalar.history.empty()) continue;
    write("records/" + scalar.name, scalar.history.records, scalar.history.from_loop());
    write("tables/" + scalar.name, scalar.history.tables, scalar.history.from_loop());
  }
  return bytes;
}

void set_finished(const Hdf5File& file, std::uint8_t finished) {
  file.growing_list("finished", Type::uint8).write_tail(0, Type::uint8, &finished, 1);
}

void finish_if_own(const Path& path, const std::string& run_mark) {
  const auto status = checkpoint_status(path);
  if (!status || status->run_mark != run_mark || status->finished) return;
  Hdf5File file(path, Hdf5File::Mode::change);
  set_finished(file, 1);
  file.close();
}

/// Those of the loops around `done` go to `open`, the innermost first.
void gather_checkpoints(const std::vector<Step>& steps, const Step& done, bool is_open, std::vector<const Step*>& open,
                        std::vector<const Step*>& others) {
  for (const Step& step : steps)
    gather_checkpoints(step.body, done, is_open && step.contains(done.number), open, others);
  for (const Step& step : steps) {
    if (step.kind->traits.is_checkpoint) (is_open ? open : others).push_back(&step);
  }
}

bool has_name(const Step& checkpoint, const State& state) {
  return std::ranges::all_of(checkpoint.keys.at<FilePattern>("file").parts, [&](const FilePattern::Part& part) {
    const auto found = state.find(part.name);
    return part.name.empty() || (found && state.scalars[found->number].value);
  });
}

}  // namespace

CheckpointWriter::Version CheckpointWriter::create(const Hdf5File& file, const Context& context, Version version) {
  file.set_numbers("/", version_key, {format_version}, Type::int64);
  file.set_word("/", run_key, context.run_mark);
  set_finished(file, 0);
  file.add_group("fields");
  for (const auto& [name, info] : version.fields)
    version.places.push_back(
        add_hdf5_field(file, "fields/" + name, {info.type, info.grid.rank, info.grid.shape}, {name, info.grid})
            .reserve());
  return version;
}

void CheckpointWriter::write(const Path& path, const Context& context, const State& state) {
  Version version;
  std::vector<Array> blocks;
  double field_bytes = 0;
  for (const Field& field : state.fields) {
    if (!field.info) continue;
    version.fields.emplace_back(field.name, *field.info);
    blocks.push_back(field.array);
    field_bytes += static_cast<double>(field.info->bytes());
  }
  double list_bytes = 0;
  const auto prepare = [&](OutputFile& output) {
    const std::optional<Version> old = file_.resume(output);
    const bool adds = old && old->fields == version.fields;
    Hdf5File file(output.draft(), adds ? Hdf5File::Mode::change : Hdf5File::Mode::create);
    version = adds ? *old : create(file, context, version);
    const std::string json = state_json(state, *context.identity).dump();
    file.growing_list("state", Type::uint8).write_tail(0, Type::uint8, json.data(), std::ssize(json));
    list_bytes = write_lists(file, state, version.words);
    file.close();
    return version.places;
  };
  const auto write_cells = [&](const Path& draft, const std::vector<std::uint64_t>& places) {
    const bool in_turns = context.comm().any(needs_writers_in_turn(draft));
    for (std::size_t i = 0; i < blocks.size(); ++i) {
      const Grid& grid = version.fields[i].second.grid;
      write_in_parts(context.distribution(grid), blocks[i],
                     std::bind_front(write_plain_part, grid.shape, draft, places[i]), in_turns);
    }
  };
  // Keeping the old file doubles the space on the disk, which only pays for long histories.
  write_together(context.comm(), path, prepare, write_cells,
                 [&](OutputFile& output) { file_.commit(output, version, list_bytes > field_bytes + 0x1p16); });
}

const Step* checkpoint_after(const Step& done, const Model& model, const State& state) {
  std::vector<const Step*> open, others;
  gather_checkpoints(model.steps, done, true, open, others);
  open.insert(open.end(), others.begin(), others.end());
  const auto found = std::ranges::find_if(open, [&](const Step* step) { return has_name(*step, state); });
  return found != open.end() ? *found : nullptr;
}

void mark_finished(const Context& context) {
  if (!context.model.has_checkpoint()) return;
  context.comm().barrier();
  for (const Step* step : context.model.all_steps) {
    if (!step->kind->traits.is_checkpoint || !context.comm().is_root()) continue;
    for (const Path& file : files_named(context.options.output_dir, step->keys.at<FilePattern>("file")))
      with_path(file, [&] { finish_if_own(file, context.run_mark); });
  }
}

}  // namespace tessella::detail
