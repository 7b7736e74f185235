#include "models.hpp"

namespace tessella::test {
namespace {

FieldInfo last_of(const std::string& field, const std::string& yaml) {
  Trace trace = Parsed(yaml).validated();
  return trace.state.fields[trace.state.claim_field(field)].now();
}

TEST(Validation, FollowsALoopUntilItsPlansSettle) {
  EXPECT_EQ(last_of("u", with_steps(repeat(5, "{crop: {input: u, output: u, from: 1}}"))).text(), "float64 (3, 3)");
  expect_error("is empty", [] { last_of("u", with_steps(repeat(8, "{crop: {input: u, output: u, from: 1}}"))); });
  EXPECT_LT(Parsed(with_steps(repeat(1000000, update("u", "u + 1")))).validated().events.size(), 20U);
}

TEST(Validation, MeetsStepsThatNeverRun) {
  expect_error("unknown name 'w'", [] { last_of("u", with_steps(repeat(0, update("u", "w")))); });
  expect_error("unknown name 'w'",
               [] { last_of("u", with_steps(repeat(2, "{reduce: {name: n, sum: w, every: 5}}"))); });
}

TEST(Validation, DerivesBoundariesAndTypes) {
  const auto made = [](const std::string& formula) {
    return last_of("w",
                   "{grid: {shape: [8]}, fields: {p: {boundary: periodic}, d: {boundary: {dirichlet: 2}}, k: {}, "
                   "s: {type: uint16}}, steps: [" +
                       update("w", formula) + "]}");
  };
  EXPECT_EQ(made("k * p").boundary_text(), "periodic");
  EXPECT_EQ(made("d + 0.1 * laplacian(d, 4)").boundary_text(), "{dirichlet: 2}");
  EXPECT_EQ(made("p + sin(pi * x / 4)").boundary_text(), "periodic");
  EXPECT_EQ(made("p + 0.1 * x").boundary_text(), "none");
  EXPECT_EQ(made("d / 2").boundary_text(), "none");
  EXPECT_EQ(made("d * p").boundary_text(), "none");
  EXPECT_EQ(made("s / 2").type, Type::float32);
  EXPECT_EQ(made("s * s").type, Type::float64);
}

TEST(Validation, AFilterThatMakesAnotherQuantityKeepsNoBoundary) {
  const auto after = [](const std::string& weights) {
    return last_of("w",
                   "{fields: {u: {shape: [8], boundary: {dirichlet: 1}}}, steps: [{correlate: {input: u, output: w, "
                   "weights: " +
                       weights + "}}]}")
        .boundary_text();
  };
  EXPECT_EQ(after("[0, -1, 1]"), "none");
  EXPECT_EQ(after("[0.25, 0.5, 0.25]"), "{dirichlet: 1}");
}

TEST(Validation, WholeNumbersStayWholeThroughOtherFields) {
  const auto type_after = [](const std::string& steps) {
    return last_of("w",
                   "{fields: {s: {shape: [8], type: uint16}}, steps: [" + update("w", "s - s[1]") + "," + steps + "]}")
        .type;
  };
  EXPECT_EQ(type_after(update("w", "w * w")), Type::float64);
  EXPECT_EQ(type_after(repeat(5, update("w", "w + s"))), Type::float64);
  EXPECT_EQ(type_after(update("w", "2 * w")), Type::float32);
  EXPECT_EQ(type_after(repeat(5, update("w", "0.9 * w + s"))), Type::float32);
}

TEST(Bindings, EachIsUsedAndHasNoFile) {
  const auto check = [](const std::string& yaml, const std::string& name) {
    check_bindings(Parsed(yaml, {name}).model);
  };
  EXPECT_NO_THROW(check("steps: [{update: {rho: rho + 1}}]", "rho"));
  EXPECT_NO_THROW(check("fields: {rho: {init: 1}}", "rho"));
  expect_error("did you mean 'rho'?", [&] { check("steps: [{update: {rho: rho + 1}}]", "roh"); });
  expect_error("would not be read", [&] { check("fields: {rho: {file: rho.npy}}", "rho"); });
}

void outputs_of(const std::string& steps) {
  Parsed problem(with_steps(steps));
  check_outputs(problem.context, problem.validated());
}

std::string write(const std::string& field, const std::string& file) {
  return "{write: {field: " + field + ", file: \"" + file + "\"}}";
}

TEST(Outputs, NoWriteReplacesAnother) {
  const auto rounds = [](const std::string& steps) { return "{for: {each: k, in: [1, 2], steps: [" + steps + "]}}"; };
  expect_error("would lose 'u'", [] { outputs_of(write("u", "a.npy") + "," + write("v", "./a.npy")); });
  expect_error("u_{step}_{k}.npy", [&] { outputs_of(rounds(repeat(2, write("u", "u_{step}.npy")))); });
  expect_error("would lose", [&] { outputs_of(rounds(write("u", "u_{k}.npy")) + "," + write("v", "u_2.npy")); });
  expect_error("outer repeat", [] { outputs_of(repeat(2, repeat(2, write("u", "u_{step}.npy")))); });
  EXPECT_NO_THROW(outputs_of(rounds(repeat(2, write("u", "u_{k}.npy")))));
  EXPECT_NO_THROW(outputs_of(repeat(2, write("u", "u.npy")) + "," + write("u", "u.npy")));
}

void noise_of(const std::string& steps) {
  Parsed problem(with_steps(repeat(10, steps)));
  const Trace trace = problem.validated();
  check_noise(trace, problem.schedule);
}

TEST(Noise, AFixedSeedMayNotAddUp) {
  expect_error("random(step)", [] { noise_of(update("u", "u + random(1)")); });
  expect_error("'u' would take", [] { noise_of(update("v", "random(1)") + "," + update("u", "u + v")); });
  expect_error("random(draw)", [] { noise_of(repeat(2, update("u", "u + random(step)"))); });
  EXPECT_NO_THROW(noise_of("{compute: {n: step}}," + repeat(2, update("u", "u + random(2 * n + step)"))));
  EXPECT_NO_THROW(noise_of(update("u", "u + random(2 * step)")));
  EXPECT_NO_THROW(noise_of(update("u", "random(1)") + "," + update("u", "2 * u")));
}

std::size_t warnings_of(const std::string& loop) {
  Parsed problem(with_steps(loop));
  check_stability(problem.context, problem.validated());
  return problem.context.warnings->size();
}

TEST(Stability, ARefusalGivesTheLimit) {
  const auto refused = [](const std::string& limit, const std::string& loop) {
    expect_error("the limit for its factor " + limit, [&] { warnings_of(loop); });
  };
  refused("0.3 is 0.25", repeat(60, update("u", "u + 0.3 * laplacian(u)")));
  refused("0.3 is 0.25", repeat(60, update("v", "laplacian(u)") + "," + update("u", "u + 0.3 * v")));
  refused("0.6 is 0.5", repeat(60, "{update: {v: u, u: 2 * u - v + 0.6 * laplacian(u)}}"));
  refused("0.3 is 0.25", "{compute: {dt: 0.3 * hx}}," + repeat(60, update("u", "u + dt * laplacian(u)")));
  EXPECT_EQ(warnings_of(repeat(60, update("u", "u + 0.25 * laplacian(u)"))), 0U);
  EXPECT_EQ(warnings_of(repeat(60, update("u", "u + 0.3 * laplacian(u)"), ", may_diverge: true")), 1U);
}

TEST(Stability, SeesThroughLoopsAndResults) {
  const std::string heat = update("u", "u + dt * laplacian(u)");
  const auto sweep = [](const std::string& name, const std::string& steps) {
    return "{for: {each: " + name + ", in: [0.05, 0.45], steps: [" + steps + "]}}";
  };
  const std::string by_result = "{repeat: {times: n, steps: [" + update("u", "u + laplacian(u)") + "]}}";
  for (const std::string& steps :
       {sweep("dt", repeat(60, heat)), sweep("k", "{compute: {dt: k}}," + repeat(60, heat)),
        repeat(60, sweep("dt", heat + "," + heat)), "{compute: {dt: 1}}," + repeat(60, repeat(1, heat)),
        "{compute: {n: 50}}," + by_result, "{reduce: {name: n, sum: u}}," + by_result})
    expect_error("unstable", [&] { warnings_of(steps); });
}

TEST(Stability, AThinGridHoldsFewerWaves) {
  const auto check = [](const std::string& field) {
    Parsed problem("{fields: {u: " + field + "}, steps: [" + repeat(60, update("u", "u + 0.2 * laplacian(u)")) + "]}");
    check_stability(problem.context, problem.validated());
  };
  EXPECT_NO_THROW(check("{shape: [2, 64, 64]}"));
  expect_error("unstable", [&] { check("{shape: [1, 64, 64], boundary: {dirichlet: 0}}"); });
}

TEST(Stability, GrowthThatIsMeantRuns) {
  const std::string sharpen = update("u", "u - 0.5 * laplacian(u)");
  EXPECT_EQ(warnings_of(repeat(3, sharpen)), 0U);
  expect_error("unstable", [&] { warnings_of(repeat(60, sharpen)); });
  EXPECT_EQ(warnings_of(repeat(
                5000, update("v", "-0.8 * u - 2 * laplacian(u)") + "," + update("u", "u + 0.01 * laplacian(v)"))),
            0U);
}

}  // namespace
}  // namespace tessella::test
