#include <mutex>

#include "tessella/formula/detail/generate/generated.hpp"
#include "tessella/formula/detail/generate/host/host_kernel.hpp"
#include "tessella/problem/detail/fields/declarations.hpp"
#include "tessella/problem/detail/model/keys.hpp"
#include "tessella/problem/detail/runtime/ranks.hpp"
#include "tessella/problem/detail/runtime/run.hpp"
#include "tessella/problem/detail/steps/built_in.hpp"
#include "tessella/problem/detail/yaml/help.hpp"
#include "tessella/problem/detail/yaml/parse.hpp"

namespace tessella {
namespace detail {

/// A problem's text, which is parsed when it is first needed: until then, the host may add the steps that it names.
class Source {
 public:
  explicit Source(ProblemText given) : text(std::move(given)) {}

  const Model& model() const {
    const std::lock_guard lock(mutex_);
    if (!model_) model_ = parse_model(text);
    return *model_;
  }
  /// Collective.
  Space default_space(const Ranks& ranks) const {
    Space space;
    tessella::together(ranks, [&] { space = Space::default_instance(chosen_space(model())); });
    return space;
  }
  template <class Change>
  std::shared_ptr<const Source> changed(const Change& change) const {
    ProblemText other = text;
    change(other);
    return std::make_shared<const Source>(std::move(other));
  }

  const ProblemText text;

 private:
  mutable std::mutex mutex_;
  mutable std::shared_ptr<const Model> model_;
};

namespace {

std::shared_ptr<const Source> source_of(Node root, const Path& file, const std::vector<std::string>& settings) {
  for (const std::string& setting : settings) {
    if (root.is_map()) apply_setting(root, setting);
  }
  check_outline(root);
  return std::make_shared<const Source>(ProblemText{std::move(root), file, built_in_steps()});
}

Report report_of(RunRecord record) {
  Report report(std::move(record));
  if (!report.summary().error.empty()) throw RunError(report);
  return report;
}

}  // namespace
}  // namespace detail

using namespace detail;

Problem Problem::load(const Path& file, const std::vector<std::string>& settings) {
  return Problem(source_of(load_yaml(file), file, settings));
}

Problem Problem::parse(const std::string& yaml, const std::vector<std::string>& settings) {
  return Problem(source_of(parse_yaml(yaml, "problem"), {}, settings));
}

void Problem::set(const std::string& setting, const std::string& source) {
  source_ = source_->changed([&](ProblemText& problem) { apply_setting(problem.root, setting, source); });
}

void Problem::bind(const std::string& field, const AnyArray& view, const Block& block) {
  for (const auto& [other, given] : bindings_) {
    const AnyArray& bound = given.view;
    if (other != field && (bound.access().writable || view.access().writable) &&
        cells_overlap(bound.cells(), view.cells()))
      fail("the Views that are bound to '", other, "' and '", field, "' overlap");
  }
  if (bindings_.insert_or_assign(field, BoundView{view, block}).second || source_->text.supplied.contains(field)) {
    source_ = source_->changed([&](ProblemText& problem) {
      problem.bound.insert(field);
      problem.supplied.erase(field);
    });
  }
}

void Problem::supply(const std::string& field, const AnyArray& array) {
  if (array.cells().box.empty()) throw InputError("the array for '" + field + "' has no cells");
  AnyArray::Access access = array.access();
  access.writable = false;
  bind(field, {array.cells(), access, std::make_shared<const AnyArray>(array)});
  source_ = source_->changed([&](ProblemText& problem) { problem.supplied[field] = array.type(); });
}

void Problem::add_step(StepKind kind) {
  if (!kind.plan) fail("the step '", kind.name, "' has no plan function");
  add_interval_key(kind);
  kind.plan = [plan = std::move(kind.plan)](StepSetup& setup) {
    setup.set_algorithm("host program");
    return plan(setup);
  };
  source_ = source_->changed([&](ProblemText& problem) {
    std::erase_if(problem.kinds, [&](const StepKind& other) { return other.name == kind.name; });
    problem.kinds.push_back(std::move(kind));
  });
}

const std::vector<StepKind>& Problem::step_kinds() const { return source_->text.kinds; }
std::string Problem::help(const std::string& subject) const { return help_text(source_->text.kinds, subject); }
std::string Problem::schema() const { return problem_schema(source_->text.kinds); }
std::string Problem::space() const { return Space::for_planning(chosen_space(source_->model())).name(); }
bool Problem::has_checkpoint() const { return source_->model().has_checkpoint(); }

ArrayInfo Problem::describe(const std::string& field) const {
  const RunOptions options;
  const Context context(source_->model(), Space::for_planning(Space::Kind::host), {}, options,
                        bindings_of({}, bindings_, false));
  std::vector<std::pair<std::string, Index>> choices;
  context.files->open_choices = &choices;
  State state = context.initial_state();
  std::optional<ArrayInfo> info;
  PendingDeclarations(context.model).declare_due(state, [&](const Declaration& declaration) {
    if (info) return;
    choices.clear();
    const Contract contract = plan_declaration(context, state, declaration).contract;
    state.fields[contract.writes[0].field].assign(contract.writes[0].info);
    if (declaration.name.word == field) info = contract.writes[0].info.described(contract.spacing_from);
  });
  if (!info) throw InputError("the problem begins with no field '" + field + "'");
  info->choices = choices;
  if (const auto file = context.files->readers.find(field); file != context.files->readers.end())
    info->levels = file->second->info.levels;
  return *info;
}

Report Problem::check(const CheckOptions& options) const {
  return Report(check_model(source_->model(), bindings_, options));
}

Report Problem::run(const RunOptions& options) const { return run_on(source_->default_space(options.ranks), options); }

Report Problem::run_on(const Space& space, const RunOptions& options) const {
  together(options.ranks, [&] { source_->model(); });
  return report_of(run_model(source_->model(), bindings_, space, options, Purpose::run));
}

StepFunction Problem::function_on(const Space& space) const {
  return function_of({source_, &source_->model()}, bindings_, space);
}

Report Problem::tune(const RunOptions& options) const {
  const Space space = source_->default_space(options.ranks);
  return report_of(run_model(source_->model(), bindings_, space, options, Purpose::tune));
}

void together(const Ranks& ranks, const std::function<void()>& work) { detail::together(Communicator(ranks), work); }

bool can_generate_kernels() { return CudaKernel::available(); }
std::string formula_compiler() { return host_compiler_program(); }

}  // namespace tessella
