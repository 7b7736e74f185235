// The C++ side of from_python.py: times one call of the library on an array file, and writes its output.
// usage: cpp_calls CASE host|gpu INPUT OUTPUT CALLS
// It prints the seconds of a plan's run, of a one-shot call, and of one into a new View.
#include <chrono>
#include <cstdio>
#include <string>
#include <tessella/io/io.hpp>
#include <tessella/tessella.hpp>

namespace {

struct Job {
  std::string name, input, output;
  int calls;
};

/// Calls follow each other without a fence, as they do in Python.
template <class Exec, class Call>
double seconds_each(const Exec& exec, int calls, const Call& call) {
  call();
  exec.fence();
  const auto start = std::chrono::steady_clock::now();
  for (int done = 0; done < calls; ++done) call();
  exec.fence();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / calls;
}

/// `plan(in, out)` makes the plan, which a one-shot call does each time.
template <class In, class Out, class Exec, class MakePlan>
void time_case(const Exec& exec, const Job& job, const MakePlan& plan) {
  const auto shape = tessella::describe(job.input).shape;
  const Kokkos::View<In***, Kokkos::LayoutRight, Exec> in("in", shape.at(0), shape.at(1), shape.at(2));
  const Kokkos::View<Out***, Kokkos::LayoutRight, Exec> out("out", shape[0], shape[1], shape[2]);
  tessella::read(exec, job.input, in);
  const double one_shot = seconds_each(exec, job.calls, [&] { plan(in, out).run(in, out); });
  const double into_new = seconds_each(exec, job.calls, [&] {
    const std::decay_t<decltype(out)> made(Kokkos::view_alloc(Kokkos::WithoutInitializing, "made"), out.layout());
    plan(in, made).run(in, made);
  });
  const auto kept = plan(in, out);
  std::printf("%.9g %.9g %.9g\n", seconds_each(exec, job.calls, [&] { kept.run(in, out); }), one_shot, into_new);
  tessella::write(exec, job.output, out);
}

template <class Exec>
void time_job(const Exec& exec, const Job& job) {
  using namespace tessella;
  const auto dilation = [&](const auto& in, const auto& out) { return plan_dilate(exec, in, out, ball(3)); };
  if (job.name == "dilate") time_case<std::uint8_t, std::uint8_t>(exec, job, dilation);
  if (job.name == "dilate_bool") time_case<bool, bool>(exec, job, dilation);
  if (job.name == "median")
    time_case<std::uint16_t, std::uint16_t>(exec, job,
                                            [&](auto in, auto out) { return plan_median(exec, in, out, box(3)); });
  if (job.name == "gaussian")
    time_case<float, float>(exec, job, [&](auto in, auto out) { return plan_gaussian(exec, in, out, 2.0); });
  if (job.name == "distance")
    time_case<bool, float>(exec, job, [&](auto in, auto out) { return plan_distance(exec, in, out); });
  if (job.name == "label")
    time_case<bool, std::uint32_t>(exec, job, [&](auto in, auto out) { return plan_label(exec, in, out); });
}

}  // namespace

int main(int argc, char** argv) try {
  const Kokkos::ScopeGuard guard(argc, argv);
  if (argc != 6) return 2;
  const Job job{argv[1], argv[3], argv[4], std::stoi(argv[5])};
  if (std::string(argv[2]) == "gpu") {
    time_job(Kokkos::DefaultExecutionSpace(), job);
  } else {
    time_job(Kokkos::DefaultHostExecutionSpace(), job);
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
