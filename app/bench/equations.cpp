#include <fmt/format.h>

#include "bench.hpp"
#include "tessella/core/detail/text.hpp"

// Equations as a person would state them, beside the same schemes written out in updates.
namespace tessella::app {
namespace {

class Equations {
 public:
  explicit Equations(const Bench& bench) : bench_(bench) {}

  Equation euler() const {
    Equation equation{
        "heat by Euler, one of 100",          2, field("u"), "", evolve("u: laplacian(u)", "euler", 0.1, 100),
        "update: {u: u + 0.1 * laplacian(u)}"};
    equation.time_steps = 100;
    return equation;
  }

  Equation rk3() const {
    return {"heat by rk3",
            8,
            field("u"),
            "",
            evolve("u: laplacian(u)", "rk3", 0.1),
            "{update: {s: u + 0.1 * laplacian(u)}}, {update: {s: 0.75 * u + 0.25 * (s + 0.1 * laplacian(s))}}, "
            "{update: {u: u / 3 + 2 / 3 * (s + 0.1 * laplacian(s))}}"};
  }

  Equation rk4() const {
    return {"heat by rk4",
            13,
            field("u"),
            "",
            evolve("u: laplacian(u)", "rk4", 0.1),
            "{update: {a: u + 0.05 * laplacian(u)}}, {update: {b: u + 0.05 * laplacian(a)}}, "
            "{update: {c: u + 0.1 * laplacian(b)}}, {update: {u: (a + 2 * b + c - u) / 3 + 0.1 / 6 * laplacian(c)}}"};
  }

  Equation cahn_hilliard() const {
    return {"Cahn-Hilliard",
            2,
            field("c", "periodic"),
            "mu: c^3 - c - laplacian(c)",
            evolve("c: laplacian(mu)", "euler", 0.002),
            "{update: {mu: c^3 - c - laplacian(c)}}, {update: {c: c + 0.002 * laplacian(mu)}}"};
  }

  Equation biharmonic() const {
    return {"biharmonic of order 4",
            2,
            field("u"),
            "",
            evolve("u: '-laplacian(laplacian(u, 4), 4)'", "euler", 0.002),
            "{update: {w: 'laplacian(u, 4)'}}, {update: {u: 'u - 0.002 * laplacian(w, 4)'}}"};
  }

  /// Nothing flows to a cell that does not conduct, whatever it holds.
  Equation div_grad() const {
    std::vector<std::string> fluxes;
    for (const char* offset : {"-1, 0, 0", "1, 0, 0", "0, -1, 0", "0, 1, 0", "0, 0, -1", "0, 0, 1"})
      fluxes.push_back(fmt::format("where(k * k[{0}], k * k[{0}] / (k + k[{0}]) * (u[{0}] - u), 0)", offset));
    return {"div_grad",
            3,
            field("u") + field("k", "reflect", "0.5 + random(2) / 2"),
            "",
            evolve("u: 'div_grad(k, u)'", "euler", 0.1),
            "update: {u: 'u + 0.2 * (" + detail::joined(fluxes, " + ") + ")'}"};
  }

  /// By hand, the wall is a source in the cells beside it.
  Equation moving_wall() const {
    return {"heat with a moving wall",
            2,
            field("u", "{x: [{dirichlet: sin(t)}, reflect]}"),
            "",
            evolve("u: laplacian(u)", "euler", 0.1),
            "update: {v: 'v + 0.1 * (laplacian(v) + where(ix == 0, 2 * sin(0.1 * step), 0))'}",
            field("v", "{x: [{dirichlet: 0}, reflect]}")};
  }

  /// By hand, the wave on the wall is two stored sources.
  Equation wave_on_a_wall() const {
    return {"heat with a wave on a wall",
            2,
            field("u", "{x: [{dirichlet: sin(y - t)}, reflect]}"),
            "",
            evolve("u: laplacian(u)", "euler", 0.1),
            "update: {v: 'v + 0.1 * (laplacian(v) + a * cos(0.1 * step) - b * sin(0.1 * step))'}",
            field("v", "{x: [{dirichlet: 0}, reflect]}") + field("a", "reflect", "2 * sin(y) * (ix == 0)") +
                field("b", "reflect", "2 * cos(y) * (ix == 0)")};
  }

  Equation point_source() const {
    const auto step = [](const char* source) {
      return fmt::format("update: {{u: '2 * u - before + 0.04 * (laplacian(u, 8) + sin(step) * {})', before: u}}",
                         source);
    };
    return {"order-8 wave with a point source",
            3,
            field("u") + field("before"),
            "",
            "repeat: {times: 4, steps: [" + step("delta(3.3, 4.4, 5.5)") + "]}",
            step("source"),
            field("u") + field("before") + field("source", "reflect", "delta(3.3, 4.4, 5.5)")};
  }

  Equation limiter() const {
    const std::string minmod = "where({0} * {1} > 0, sign({0}) * min(abs({0}), abs({1})), 0)";
    const auto limited = [&](const char* a, const char* b) { return fmt::format(fmt::runtime(minmod), a, b); };
    return {
        "Burgers with a limiter",
        2,
        field("u", "periodic"),
        "'minmod(a, b)': '" + limited("a", "b") + "', flux: '(u + minmod(u - u[0, 0, -1], u[0, 0, 1] - u) / 2)^2 / 2'",
        evolve("u: 'flux[0, 0, -1] - flux'", "euler", 0.1),
        "{update: {f: '(u + " + limited("(u - u[0, 0, -1])", "(u[0, 0, 1] - u)") +
            " / 2)^2 / 2'}}, {update: {u: 'u + 0.1 * (f[0, 0, -1] - f)'}}"};
  }

 private:
  std::string field(const char* name, const char* boundary = "reflect", const char* init = "random(1)") const {
    return fmt::format("{0}: {{type: {1}, shape: [{2}, {2}, {2}], init: '{3}', boundary: {4}}}, ", name,
                       detail::type_name(bench_.real), bench_.side, init, boundary);
  }
  static std::string evolve(const char* rates, const char* method, double dt, int steps = Equation().time_steps) {
    return fmt::format("evolve: {{rates: {{{0}}}, method: {1}, dt: {2}, to: {3} * {2}}}", rates, method, dt, steps);
  }

  const Bench& bench_;
};

}  // namespace

std::vector<Equation> equations(const Bench& bench) {
  const Equations all(bench);
  return {all.euler(),        all.rk3(),      all.rk4(),         all.cahn_hilliard(),
          all.biharmonic(),   all.div_grad(), all.moving_wall(), all.wave_on_a_wall(),
          all.point_source(), all.limiter()};
}

}  // namespace tessella::app
