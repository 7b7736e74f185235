#include "tessella/problem/detail/stability.hpp"

#include <algorithm>
#include <complex>
#include <map>
#include <numbers>
#include <set>

#include "tessella/core/detail/text.hpp"

namespace tessella::detail {
namespace {

using Complex = std::complex<double>;
using Matrix = std::vector<std::vector<Complex>>;

constexpr std::size_t most_fields = 8;
/// Above what rounding makes of a neutral wave.
constexpr double slack = 1e-5;

class TermCollector {
 public:
  TermCollector(const Graph& graph, const std::vector<int>& fields, const State& state)
      : graph_(graph), fields_(fields), state_(state) {}

  void collect(int id, double weight, bool scaled) {
    const GraphNode& node = graph_[id];
    const auto [a, b, unused] = node.operands;
    if (node.varies != Varies::by_field || !linear) return;
    if (++visits_ > 20000) {
      linear = false;
    } else if (node.op == Op::read) {
      rule.terms.push_back({fields_[node.read.field], node.read.offset, scaled ? 0 : weight, scaled ? weight : 0});
    } else if (node.op == Op::negate || node.op == Op::narrow) {
      collect(a, node.op == Op::negate ? -weight : weight, scaled);
    } else if (node.op == Op::add || node.op == Op::subtract) {
      collect(a, weight, scaled);
      collect(b, node.op == Op::add ? weight : -weight, scaled);
    } else if (node.op == Op::multiply && (graph_[a].uniform() || graph_[b].uniform())) {
      const int rest = graph_[a].uniform() ? b : a;
      const double factor = value(graph_[a].uniform() ? a : b);
      const bool leads = !scaled && graph_[rest].has_neighbours && graph_[rest].op != Op::read;
      if (leads) rule.factor = factor;
      collect(rest, weight * factor, scaled || leads);
    } else if (node.op == Op::divide && graph_[b].uniform()) {
      collect(a, weight / value(b), scaled);
    } else {
      linear = false;
    }
  }

  LinearRule rule{0, {}, 0};
  bool linear = true;

 private:
  double value(int node) {
    const double result = graph_.value_of(node, [&](int scalar) {
      return static_cast<double>(state_.scalars[scalar].value.value_or(not_a_number<double>));
    });
    linear &= std::isfinite(result);
    return result;
  }

  const Graph& graph_;
  const std::vector<int>& fields_;
  const State& state_;
  int visits_ = 0;
};

/// The fields whose next values follow linearly from each other and from fields that the loop leaves alone.
std::vector<int> linear_fields(const std::vector<LinearStep>& body) {
  std::set<int> written;
  std::set<int> other;
  for (const LinearStep& step : body) {
    for (const int field : step.writes) {
      written.insert(field);
      if (std::none_of(step.rules.begin(), step.rules.end(),
                       [&](const LinearRule& rule) { return rule.field == field; }))
        other.insert(field);
    }
  }
  for (std::size_t before = 0; before != other.size();) {
    before = other.size();
    for (const LinearStep& step : body) {
      for (const LinearRule& rule : step.rules) {
        if (std::any_of(rule.terms.begin(), rule.terms.end(),
                        [&](const LinearTerm& term) { return other.contains(term.field); }))
          other.insert(rule.field);
      }
    }
  }
  std::vector<int> fields;
  std::set_difference(written.begin(), written.end(), other.begin(), other.end(), std::back_inserter(fields));
  return fields;
}

/// The largest eigenvalue's size, from the norm of a high power.
double spectral_radius(Matrix matrix) {
  const std::size_t n = matrix.size();
  if (n == 1) return std::abs(matrix[0][0]);
  double log_radius = 0;
  Matrix square = matrix;
  for (int round = 0; round < 26; ++round) {
    double norm = 0;
    for (const auto& row : matrix) {
      for (const Complex& entry : row) norm += std::norm(entry);
    }
    if (norm == 0) return 0;
    log_radius += std::ldexp(std::log(norm) / 2, -round);
    for (std::size_t i = 0; i < n * n; ++i) {
      Complex sum = 0;
      for (std::size_t k = 0; k < n; ++k) sum += matrix[i / n][k] * matrix[k][i % n];
      square[i / n][i % n] = sum / norm;
    }
    std::swap(matrix, square);
  }
  return std::exp(log_radius);
}

class Analysis {
 public:
  Analysis(const std::vector<LinearStep>& body, std::vector<int> fields) : body_(body), fields_(std::move(fields)) {}

  std::size_t place(int field) const { return std::find(fields_.begin(), fields_.end(), field) - fields_.begin(); }
  bool takes_part(int field) const { return place(field) < fields_.size(); }

  /// The growth in one pass of the wave whose phase steps by `turns` times pi / 8, with the leading factors scaled.
  double growth(const Index3& turns, double scale) const {
    Matrix total(fields_.size(), std::vector<Complex>(fields_.size()));
    for (std::size_t i = 0; i < fields_.size(); ++i) total[i][i] = 1;
    for (const LinearStep& step : body_) {
      const Matrix before = total;
      for (const LinearRule& rule : step.rules) {
        if (!takes_part(rule.field)) continue;
        auto& row = total[place(rule.field)];
        std::fill(row.begin(), row.end(), 0);
        for (const LinearTerm& term : rule.terms) {
          if (!takes_part(term.field)) continue;
          const Complex weight = (term.fixed + scale * term.scaled) *
                                 std::polar(1.0, std::numbers::pi / 8 * static_cast<double>(dot(turns, term.offset)));
          for (std::size_t i = 0; i < row.size(); ++i) row[i] += weight * before[place(term.field)][i];
        }
      }
    }
    return spectral_radius(total);
  }

  /// The fastest growth, or 0 if no wave outgrows a constant field.
  double excess(const Box3& waves, double scale) const {
    double most = 0;
    each_cell(waves, [&](const Index3& turns) { most = std::max(most, growth(turns, scale)); });
    return most > std::max(1.0, growth({}, scale)) + slack ? most : 0;
  }

 private:
  const std::vector<LinearStep>& body_;
  std::vector<int> fields_;
};

double rounded(double value, int digits) {
  const double unit = std::pow(10.0, digits - 1 - std::floor(std::log10(std::abs(value))));
  return std::round(value * unit) / unit;
}

}  // namespace

std::optional<LinearRule> linear_rule(const Graph& graph, int root, const std::vector<int>& fields,
                                      const State& state) {
  TermCollector collector(graph, fields, state);
  collector.collect(root, 1, false);
  return collector.linear ? std::optional(collector.rule) : std::nullopt;
}

std::optional<Instability> find_instability(const std::vector<LinearStep>& body, const State& state) {
  const std::vector<int> fields = linear_fields(body);
  if (fields.empty() || fields.size() > most_fields) return std::nullopt;
  const Analysis analysis(body, fields);
  Box3 waves = no_reach;
  const LinearRule* first = nullptr;
  std::size_t first_step = 0;
  for (std::size_t step = 0; step < body.size(); ++step) {
    for (const LinearRule& rule : body[step].rules) {
      for (const LinearTerm& term : rule.terms) {
        for (int axis = 0; axis < 3; ++axis) {
          if (term.offset[axis] == 0 || !analysis.takes_part(rule.field) || !analysis.takes_part(term.field) ||
              state.fields[term.field].info.value_or(FieldInfo{}).grid.shape[axis] == 1)
            continue;
          waves.begin[axis] = axis == 2 ? 0 : -7;  // a wave and its opposite grow alike
          waves.end[axis] = 9;
          if (first == nullptr) std::tie(first, first_step) = std::pair(&rule, step);
        }
      }
    }
  }
  const double growth = first != nullptr ? analysis.excess(waves, 1) : 0;
  if (growth == 0) return std::nullopt;

  std::string message = text("this scheme is unstable: a wave in '", state.fields[first->field].name,
                             "' has a growth factor of ", rounded(growth, 5), " a step");
  double stable = 0;
  double unstable = 1;
  for (int round = 0; round < 16 && first->factor != 0; ++round) {
    const double middle = (stable + unstable) / 2;
    (analysis.excess(waves, middle) == 0 ? stable : unstable) = middle;
  }
  // Forward Euler with central advection, for one, has no limit but 0.
  if (stable > 0 && growth > 1 + 100 * slack && analysis.excess(waves, stable * 1.01) > 1 + 10 * slack) {
    message +=
        text("; the limit for its factor ", rounded(first->factor, 6), " is ", rounded(stable * first->factor, 4));
  }
  return Instability{first_step, message};
}

}  // namespace tessella::detail
