#include "tessella/problem/detail/runtime/scheduler.hpp"

#include "models.hpp"

namespace tessella::test {
namespace {

/// Notes each step as its number and pass, as in "1@0". A `compute` sets its result to the pass.
class Recorder final : public StepRunner {
 public:
  explicit Recorder(const std::string& steps) : problem(with_steps(steps)) {
    choose_blocked_steps(problem.model, 0, problem.schedule);
    state.foreseen = problem.validated().state.all_names();
  }

  bool go(const std::optional<Resume>& resume = {}) {
    return Scheduler(problem.model, problem.schedule, state, *this, resume).run();
  }
  void run(const Step& step) override {
    const Index pass = state.loops.empty() ? 0 : state.loops.back().pass;
    log += text(step.number, '@', pass, ' ');
    if (step.name.word == "compute")
      state.set_result(state.claim_scalar("n", Scalar::Kind::result), {static_cast<double>(pass)});
  }
  int block_length(const Step& /*step*/) override { return length; }
  void run_block(const Step& step) override { log += text(step.number, '@', state.loops.back().pass, "+ "); }
  bool stops_after(const Step& /*done*/) override { return log.ends_with(last); }

  Parsed problem;
  State state;
  std::string log;
  std::string last = "never";
  int length = 1;
};

const std::string one = update("u", "1");
const std::string third = "{reduce: {name: s, sum: u, every: 3}}";

TEST(Scheduler, RunsLoopsAndEvery) {
  Recorder steps(repeat(4, one + "," + third) + ", {for: {each: k, in: [7, 5], steps: [" + one + "]}}");
  EXPECT_TRUE(steps.go());
  EXPECT_EQ(steps.log, "1@0 1@1 1@2 2@2 1@3 4@0 4@1 ");
}

TEST(Scheduler, UntilEndsALoopOrFailsIt) {
  Recorder ends(repeat(9, "{compute: {n: step}}", ", until: n == 2"));
  ends.go();
  EXPECT_EQ(ends.log, "1@0 1@1 1@2 ");
  expect_error("is still false (n = 1)", [] { Recorder(repeat(2, "{compute: {n: step}}", ", until: n == 2")).go(); });
}

TEST(Scheduler, ABlockNeverPassesAStepThatIsDue) {
  Recorder steps(repeat(7, one + "," + third));
  steps.length = 2;
  steps.go();
  EXPECT_EQ(steps.log, "1@0+ 1@2 2@2 1@3+ 1@5 2@5 1@6 ");
}

TEST(Scheduler, ABlockOfAnEvolveHasStepsOfOneLength) {
  Recorder steps("{evolve: {rates: {u: 1}, dt: 1, to: 7, steps: [{reduce: {name: s, sum: u, interval: 3.5}}]}}");
  steps.state = steps.problem.context.initial_state();
  steps.length = 2;
  steps.go();
  EXPECT_EQ(steps.log, "1@0+ 1@2 1@3 2@3 1@4+ 1@6 1@7 2@7 ");
}

TEST(Scheduler, ASignalWaitsForTheEndOfThePassAndARestartGoesOnThere) {
  const std::string steps = repeat(3, one + "," + one) + "," + one;
  Recorder stopped(steps), resumed(steps);
  stopped.last = "1@1 2@1 ";
  EXPECT_FALSE(stopped.go());
  EXPECT_EQ(stopped.log, "1@0 2@0 1@1 2@1 ");
  EXPECT_TRUE(resumed.go(Resume{2, {{1, 3, 0, Passes::none}}}));
  EXPECT_EQ(resumed.log, "1@2 2@2 3@0 ");
}

}  // namespace
}  // namespace tessella::test
