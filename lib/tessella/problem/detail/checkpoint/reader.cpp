#include "tessella/problem/detail/checkpoint/reader.hpp"

#include <algorithm>

#include "tessella/io/detail/stream/shared_files.hpp"
#include "tessella/problem/detail/checkpoint/format.hpp"

namespace tessella::detail {

using namespace checkpoint;

Checkpoint::Checkpoint(const Context& context, const Path& path, const Trace& trace)
    : readers_(context.comm()),
      file_(readers_.has_this_rank() ? std::make_unique<const Hdf5File>(path, Hdf5File::Mode::read) : nullptr) {
  const auto version = readers_.shared([&] { return file_->numbers("/", version_key); });
  if (version.size() != 1) fail("is an HDF5 file, but no checkpoint of tessella's");
  if (version[0] != 1 && version[0] != format_version)
    fail("has checkpoint version ", version[0], ", but this tessella reads up to version ", format_version);
  try {
    parse(context, static_cast<int>(version[0]), trace);
  } catch (const Json::exception& error) {
    fail("is damaged: its state cannot be read: ", error.what());
  }
}

Words Checkpoint::words_at(const std::string& path) const {
  return readers_.shared([&] { return file_->is_dataset(path) ? file_->list<std::uint64_t>(path) : Words(); });
}

History Checkpoint::history_of(const Communicator& comm, const std::string& result) const {
  History history{words_at("records/" + result), {}};
  if (!history.holds_tables()) return {history.records, words_at("tables/" + result)};
  // Only the first rank keeps the rows.
  Words header;
  if (comm.is_root()) {
    history.tables = file_->list<std::uint64_t>("tables/" + result);
    const auto last = history.is_sound(passes_) ? history.last().table : std::nullopt;
    if (!last) damaged("a table that is not whole");
    header = StoredTable::words_of(last->header());
  }
  header = comm.all_gather(header);
  if (!comm.is_root()) history.replace_tables(header);
  return history;
}

FileInfo Checkpoint::cells_of(const std::string& field) const {
  const auto dataset = [&] { return file_->dataset("fields/" + field); };
  FileInfo cells{readers_.shared([&] { return std::vector{dataset().type()}; })[0]};
  set_shape(cells, readers_.shared([&] { return dataset().lengths(); }));
  return cells;
}

void Checkpoint::parse(const Context& context, int version, const Trace& trace) {
  const Identity& identity = *context.identity;
  const Json json = Json::parse(readers_.shared([&] { return file_->list<std::uint8_t>("state"); }));
  resume_.position = json.at("position");
  resume_.is_unfinished = json.value("unfinished", false);
  if (json.contains("time")) resume_.time = json.at("time");
  Identity then;
  for (const auto& [path, value] : json.at("problem").items()) then.values[bytes_of(path)] = bytes_of(value);
  for (const auto& [path, times] : json.at("times").items())
    then.times[path].times = static_cast<double>(number_from(times));
  require_continuation(version == 1 ? with_upgrade_edits(then, identity) : then, identity, resume_.position);
  if (json.contains("files")) {
    files_met_ = json["files"].at("met");
    const Batches& batches = *context.files->batches;
    if (files_met_ > batches.names.size() || json["files"].at("checksum") != batches.checksum_of(files_met_))
      fail(
          "is from a batch of other files: only those behind its last one may be added or removed, until the batch "
          "ends");
  }

  for (const auto& [path, steps] : json.at("series").items()) series_[bytes_of(path)] = std::max<Index>(0, steps);
  for (const Json& field : json.at("fields")) {
    const std::string name = field.at("name");
    fields_.emplace_back(name, field_from(field, cells_of(name), context.model));
  }
  for (const Json& loop : json.at("loops")) {
    resume_.loops.push_back({loop.at("pass"), loop.at("passes"),
                             version == 1 ? std::nullopt : std::optional<Index>(loop.at("first")),
                             loop.value("row", Passes::none), loop.value("clock", Clock{})});
  }
  if (version == 1) {
    complete_version_1_fields(then, identity, trace, resume_.position, fields_);
    const Index row = read_version_1_results(json, passes_, results_);
    if (!resume_.loops.empty()) resume_.loops.back().row = row;
  } else {
    passes_ = {json.at("variables"), words_at("passes")};
    json.at("gaps").get_to(gaps_);
    json.at("earlier_passes").get_to(earlier_passes_);
    resume_.outside_row = json.at("outside_row");
    for (const std::string& name : json.at("results").get<std::vector<std::string>>())
      results_.push_back({.name = name, .history = history_of(context.comm(), name)});
  }
  const auto is_row = [&](Index row) { return row >= Passes::none && row < passes_.size(); };
  if (!passes_.is_sound(files_met_) || !is_row(resume_.outside_row) ||
      !std::ranges::all_of(resume_.loops, is_row, &Resume::OpenLoop::row) ||
      !std::ranges::all_of(results_, [&](const Scalar& result) { return result.history.is_sound(passes_); }))
    damaged("results that do not fit their passes");
}

void Checkpoint::read_field(const std::string& name, const Distribution& grid, const Array& block) const {
  read_in_parts(grid, block, outermost_axis(grid.shape(), {}),
                [&](Transfer& to) { file_->dataset("fields/" + name).read(to, DatasetPart::of_rank(block.rank)); });
}

Resume Checkpoint::restore(State& state) {
  for (Scalar& saved : results_) {
    const Value last = saved.history.last();
    using enum Scalar::Kind;
    const Scalar::Kind kind =
        last.table ? (last.table->holds_points() ? points : table) : (last.histogram ? histogram : result);
    const int number = state.claim_scalar(saved.name, kind);
    if (kind == points) state.scalars[number].points = last.table->rows();
    if (last.table) state.scalars[number].header = last.table->header();
    state.set_result(number, {last.number, last.whole});
    state.scalars[number].history = std::move(saved.history);
  }
  for (Field& field : state.fields) {
    if (gaps_.contains(field.name)) field.finiteness.allowed = gaps_.at(field.name);
  }
  state.series = series_;
  state.files_met = files_met_;
  state.earlier_passes = earlier_passes_;
  state.passes = std::move(passes_);
  return resume_;
}

std::optional<CheckpointStatus> checkpoint_status(const Path& path) {
  try {
    const Hdf5File file(path, Hdf5File::Mode::read);
    if (file.numbers("/", version_key).empty()) return std::nullopt;
    return CheckpointStatus{
        file.word("/", run_key),
        file.is_dataset("finished") && file.list<std::uint8_t>("finished") == std::vector<std::uint8_t>{1}};
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace tessella::detail
