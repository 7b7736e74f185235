#include "tessella/problem/detail/runner.hpp"

#include <algorithm>
#include <utility>

#include "tessella/problem/detail/fields.hpp"

namespace tessella::detail {

Runner::Runner(const Document& document, Context context, std::size_t room, bool tunes)
    : document_(document),
      context_(std::move(context)),
      executor_(context_, state_, room),
      divergence_(context_, state_),
      stopwatch_(context_.space),
      tunes_(tunes),
      keeps_fields_(has_step(document, "checkpoint")) {
  context_.warn = [this, tell = context_.warn](const std::string& warning) {
    if (std::find(record_.warnings.begin(), record_.warnings.end(), warning) != record_.warnings.end()) return;
    record_.warnings.push_back(warning);
    if (tell) tell(warning);
  };
  context_.channel.space = context_.space;
  context_.protected_files.add(document.file, "the problem file");
  read_parameters(document, context_, state_);
  read_execution(document, context_, state_);
  if (const Node* steps = document.root.find("steps")) steps_ = read_steps(*steps, 0);
  for (const Step& step : steps_) {
    for (const std::string& word : names_in(*step.keys)) last_uses_[word] = &step;
  }
  if (context_.identity) *context_.identity = identity_of(document, context_, state_);
}

std::vector<Runner::Step> Runner::read_steps(const Node& list, int depth) {
  std::vector<Step> steps;
  if (list.kind == Node::Kind::empty) return steps;
  for (const Node& item : list.list("a list of steps, each after a dash")) {
    if (item.keys.empty()) item.expected("a step with its keys, as in dilate: {...}");
    const Node& name = item.keys[0];
    const Node& keys = item.items[0];
    const StepDefinition& definition =
        name.blame([&]() -> const StepDefinition& { return step_named(document_.steps, name.word); });
    if (item.keys.size() > 1)
      item.keys[1].fail("'", item.keys[1].word, "' stands beside '", name.word,
                        "': indent it to make it a key of that step, or give it a dash to make it a step");
    const std::vector<std::string> names = names_of(definition.keys);
    if (names.empty() && keys.keys.empty()) keys.expected("names with their formulas");
    if (!names.empty()) keys.allow_keys(names, name.word);
    for (const Key& key : definition.keys) {
      if (key.required && keys.find(key.name) == nullptr)
        name.fail(name.word, " needs the key '", key.name, "': ", key.help);
    }
    // Outside loops, a signal's checkpoint may fall between the two steps.
    if (!steps.empty() && definition.tallied_field && (depth > 0 || !keeps_fields_))
      steps.back().tallied_next = definition.tallied_field(keys);
    steps.push_back({&name, &keys, &definition, static_cast<int>(record_.steps.size())});
    record_.steps.push_back({name.word, name.place.line, depth});
    if (!definition.plan) steps.back().body = read_steps(keys.at("steps"), depth + 1);
    steps.back().end = static_cast<int>(record_.steps.size());
  }
  return steps;
}

void Runner::load_fields(const KnownCells& known, bool fills) {
  Node fields{Node::Kind::map};
  const Node* declared = document_.root.find("fields");
  for (const auto& [name, binding] : document_.bindings) {
    if (declared != nullptr && declared->find(name) != nullptr) continue;
    fields.keys.push_back({Node::Kind::scalar, document_.root.place, name});
    fields.items.push_back({Node::Kind::empty, document_.root.place});
  }
  for (const Node* section : {&std::as_const(fields), declared}) {
    for (const std::size_t i : section != nullptr ? declaration_order(*section) : std::vector<std::size_t>{}) {
      const Node& name = section->keys[i];
      name.blame([&] {
        Setup setup(context_, state_, section->items[i]);
        const int number = state_.claim_field(name.word);
        if (const auto bound = document_.bindings.find(name.word); bound != document_.bindings.end()) {
          executor_.adopt(number, bound_field(setup, bound->second), bound->second);
        } else {
          Action action = plan_field(setup, name);
          if (!fills) action = {[](const StepArguments&) {}};
          executor_.execute({std::move(action), setup.contract});
        }
        Field& field = state_.fields[number];
        if (setup.keys.find("type") != nullptr) {
          field.declared = field.array.type;
          if (field.binding) field.binding->converts = true;
        }
        if (const auto cells = known.find(name.word); cells != known.end()) field.known = cells->second;
        const FieldInfo info = field.info.value_or(FieldInfo{});
        record_.fields.push_back({name.word, info, setup.spacing_from, setup.keys.find("file") != nullptr});
        if (context_.identity) context_.identity->values["fields." + name.word] = info.text();
      });
    }
  }
  if (context_.report.empty()) return;
  as_input("--report", [&] {
    with_path(context_.report, [&] {
      context_.protected_files.require_spared(context_.report);
      if (!format_by_signature(context_.report).empty())
        fail("holds arrays or a checkpoint, which a report would replace; write elsewhere");
    });
  });
  context_.protected_files.reserve(context_.report, "the report");
}

void Runner::foresee(std::vector<std::string> names, const std::vector<StepRecord>& steps) {
  state_.foreseen = std::move(names);
  for (std::size_t i = 0; i < steps.size(); ++i) record_.steps[i].results = steps[i].results;
}

KnownCells Runner::cells_of(const std::set<std::string>& names) const {
  KnownCells known;
  for (const Field& field : state_.fields) {
    if (names.contains(field.name))
      known[field.name] = std::make_shared<const SmallArray>(download_cells(context_, field));
  }
  return known;
}

bool Runner::run_steps() {
  free_unused(nullptr);
  try {
    for (Step& step : steps_) {
      progress_ = {progress_.step + 1, static_cast<int>(steps_.size()), step.name->place.line, step.name->word};
      if (context_.progress) context_.progress(progress_);
      run(step);
      if (&step == &steps_.back()) break;
      free_unused(&step);
      stop_if_asked(step);
    }
  } catch (const Stopped&) {
    return false;
  }
  if (context_.identity && !tunes_) mark_checkpoints_finished();
  return true;
}

/// A checkpoint holds every field, and the host program gets its Views back.
void Runner::free_unused(const Step* done) {
  if (keeps_fields_) return;
  for (Field& field : state_.fields) {
    const auto last = last_uses_.find(field.name);
    if (!field.block || field.binding || (last == last_uses_.end() ? nullptr : last->second) != done) continue;
    field.block = nullptr;
    if (done != nullptr) record_.steps[done->number].frees.push_back(field.name);
  }
}

void Runner::hand_back() {
  stopwatch_.charge(Stopwatch::nobody);
  document_.root.blame([&] { executor_.hand_back(); });
}

void Runner::run(Step& step) {
  if ((tunes_ && step.definition->has_effects) || was_done(step)) return;
  step.name->blame([&] {
    if (!step.definition->plan) return step.name->word == "repeat" ? run_repeat(step) : run_for(step);
    if (is_due(step)) return run_action(step, step.number);
    if (!tunes_ && (!rehearses() || step.planned)) return;
    // Later steps are validated against what this one makes, so it is tried at the first pass that it would run on.
    const auto loop =
        std::find_if(state_.loops.rbegin(), state_.loops.rend(), [](const Loop& around) { return around.repeats; });
    auto& counter = state_.scalars[loop->variable].value;
    const auto now = std::exchange(counter, step.every - 1);
    run_action(step, step.number);
    counter = now;
  });
}

bool Runner::is_due(Step& step) {
  const Node* every = step.definition->keys.empty() ? nullptr : step.keys->find("every");
  if (every == nullptr) return true;
  const auto pass = state_.step();
  if (!pass) step.keys->key("every").fail("'every' counts the passes of a repeat, but this step is in none");
  if (!step.every_contract || !step.every_contract->holds(state_)) {
    Setup setup(context_, state_, *step.keys);
    step.every = setup.whole(*every, 1, Index{1} << 53);
    step.every_contract = std::make_unique<Contract>(setup.contract);
  }
  return (*pass + 1) % step.every == 0;
}

PlannedStep& Runner::plan(Step& step) {
  if (step.planned && step.planned->contract.holds(state_)) return *step.planned;
  ++plans_made_;
  Setup setup(context_, state_, *step.keys);
  setup.tallied_next = step.tallied_next;
  step.blocked.reset();
  Action action = step.definition->plan(setup);
  StepRecord& record = record_.steps[step.number];
  record.algorithm = action.algorithm;
  record.fused = action.fused;
  for (const int result : setup.contract.results) record.results.insert(state_.scalars[result].name);
  std::vector<std::string> outputs;
  for (const auto& write : setup.contract.writes) {
    const Field& field = state_.fields[write.field];
    outputs.push_back(field.name + ": " + write.info.as(field.declared.value_or(write.info.type)).text());
  }
  record.outputs = joined(outputs);
  if (const auto& tuning = setup.contract.tuning) {
    record.tuned = tuning->remembered;
    record.tile.clear();
    if (tuning->tile != Index3{})
      record.tile.assign(tuning->tile.values + 3 - tuning->grid.rank, tuning->tile.values + 3);
  }
  return step.planned.emplace(PlannedStep{std::move(action), std::move(setup.contract)});
}

void Runner::run_action(Step& step, int position) {
  state_.position = position;
  if (watches() && step.definition->has_effects && step.keys->find("file") != nullptr) divergence_.verify();
  stopwatch_.charge(step.number);
  const PlannedStep& planned = plan(step);
  if (tunes_) tune(step, planned.contract);
  execute(step, planned);
}

void Runner::execute(Step& step, const PlannedStep& planned) {
  last_action_ = &step;
  double bytes = 0;
  for (const int field : planned.contract.reads)
    bytes += static_cast<double>(state_.fields[field].info.value_or(FieldInfo{}).bytes());
  for (const auto& write : planned.contract.writes)
    bytes += (write.shares < 0 ? 1.0 : -1.0) * static_cast<double>(write.info.bytes());
  StepRecord& record = record_.steps[step.number];
  if (planned.action.passes > 1) {
    record.algorithm = planned.action.algorithm;
    record.fused = planned.action.fused;
  }
  record.calls += planned.action.passes;
  record.bytes += bytes * planned.action.passes;
  if (watches()) divergence_.before(planned);
  executor_.execute(planned);
  if (watches()) divergence_.after(*step.name, planned);
}

void Runner::tune(const Step& step, const Contract& contract) {
  if (!contract.tuning || contract.writes.empty()) return;
  const std::string& key = contract.tuning->key;
  if (std::any_of(record_.rankings.begin(), record_.rankings.end(),
                  [&](const Ranking& done) { return done.key == key; }))
    return;
  std::vector<BlockPtr> blocks;
  const auto arrays = executor_.spare_arrays(contract, blocks);
  Ranking ranking = rank_tiles(context_.space, key, arrays.second, [&](const Index3& tile) -> std::function<void()> {
    Setup setup(context_, state_, *step.keys);
    setup.trial_tile = tile;
    const Action action = step.definition->plan(setup);
    const Buffer workspace = context_.space.allocate("tessella::workspace", action.workspace);
    return [this, action, workspace, &arrays] { action.run({arrays.first, arrays.second, workspace.get(), state_}); };
  });
  ranking.step = text(step.name->word, " on line ", step.name->place.line);
  record_.rankings.push_back(ranking);
}

RunRecord Runner::finish() {
  const std::vector<double>& seconds = stopwatch_.seconds();
  std::vector<StepRecord>& steps = record_.steps;
  for (std::size_t i = 0; i < seconds.size(); ++i) {
    steps[i].seconds += seconds[i];
    for (int depth = steps[i].depth, around = static_cast<int>(i); depth > 0; --around) {
      if (steps[around].depth >= depth) continue;
      steps[around].seconds += seconds[i];
      --depth;
    }
  }
  const Space& space = context_.space;
  record_.space = space.name();
  if (space.can_run()) record_.device = hardware_of(space).name;
  record_.threads =
      space.on_device() && space.can_run() ? Space::default_instance(Space::Kind::host).workers() : space.workers();
  record_.ranks = context_.channel.comm.size();
  record_.bytes_sent = context_.channel.bytes_sent();
  record_.layout = context_.layout;
  record_.checkpoint = state_.last_checkpoint;
  record_.peak_bytes = executor_.pool().peak_bytes();
  for (Scalar& scalar : state_.scalars) {
    if (!scalar.history.empty())
      record_.results.push_back({scalar.name, scalar.kind, scalar.value, std::move(scalar.history)});
  }
  return std::move(record_);
}

}  // namespace tessella::detail
