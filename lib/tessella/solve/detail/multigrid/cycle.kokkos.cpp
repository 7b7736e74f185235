#include "tessella/solve/detail/krylov/line_search.hpp"
#include "tessella/solve/detail/multigrid/levels.hpp"
#include "tessella/solve/detail/multigrid/rows.hpp"

// The K-cycle: each coarse level is solved by one or two steps of conjugate gradients, with the levels below as their
// preconditioner (Notay and Vassilevski, "Recursive Krylov-based multigrid cycles", 2008).
namespace tessella::detail::solver {
namespace {

/// Two Jacobi sweeps with these weights make the Chebyshev polynomial of the fourth kind for eigenvalues up to 2
/// (Lottes, "Optimal polynomial smoothers for multigrid V-cycles", 2023).
constexpr double sweep_weights[2] = {0.5528, 1.4472};
/// A correction that is constant on aggregates has more energy than the smooth error which it stands for, so it comes
/// out too small (Braess, "Towards algebraic multigrid for elliptic problems of second order", 1995).
constexpr double over_correction = 1.4;

struct SumDiagonal {
  MatrixRows links;
  Line<double> diagonal;  ///< holds the leaks

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index node) const { diagonal(node) += links.sum(node); }
};

/// `linked` is the links times x, or empty while x counts as 0.
struct Equations {
  Line<double> diagonal, right, x, linked;

  KOKKOS_FORCEINLINE_FUNCTION double operator()(Index node) const {
    return right(node) + linked(node) - diagonal(node) * x(node);
  }
};

struct Sweep : Equations {
  double weight;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index node) const {
    const double factor = diagonal(node) > 0 ? weight / diagonal(node) : 0;
    x(node) = linked.data() == nullptr ? factor * right(node) : x(node) + factor * Equations::operator()(node);
  }
};

struct Restrict {
  Equations residual;
  MemberRows members;
  Line<double> coarse;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index aggregate) const {
    coarse(aggregate) = members.sum(aggregate, residual);
  }
};

struct FinishProduct {
  Line<double> diagonal, x, linked;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index node) const {
    linked(node) = diagonal(node) * x(node) - linked(node);
  }
};

struct Prolong {
  Line<Node> aggregates;
  Line<double> coarse, fine;
  double factor;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index node) const {
    if (aggregates(node) != no_group) fine(node) += factor * coarse(aggregates(node));
  }
};

class Cycle final : public Level {
 public:
  Cycle(const Resources& resources, const Graph& graph, const Descent& descent, bool is_accelerated)
      : resources_(resources),
        links_(graph.links),
        halo_(graph.halo),
        diagonal_(graph.leaks),
        is_accelerated_(is_accelerated) {
    const Coarsening next = coarsen_pairs(resources, graph, descent.most_cost);
    aggregates_ = next.aggregates;
    members_ = members_of(resources, aggregates_, size(), next.coarse.size());
    coarser_ = make_coarser(resources, next.coarse, descent);
    on_nodes("tessella::solve::diagonal", resources, size(), SumDiagonal{MatrixRows(links_), line(diagonal_)});
    linked_ = resources.filled(size(), 0.0);
    if (!is_accelerated) return;
    product_ = resources.filled(size(), 0.0);
    second_ = resources.filled(links_.width, 0.0);
  }

  void solve(const Vector& right, const Vector& solution) const override {
    const Vector& product = is_accelerated_ ? product_ : linked_;
    precondition(right, solution);
    apply(solution, product);
    std::array sums{dot(solution, product), dot(solution, right)};
    resources_.comm().all_reduce(sums);
    const Step first = best_step({sums[0], 0, sums[1], 0}, 0);
    if (!is_accelerated_) return scale_and_add(resources_.space(), 0, right, first.a, solution, size());

    scale_and_add(resources_.space(), -first.a, product, 1, right, size());
    precondition(right, second_);
    apply(second_, linked_);
    std::array more{dot(second_, linked_), dot(second_, product), dot(second_, right)};
    resources_.comm().all_reduce(more);
    const Step second = best_step({more[0], more[1], more[2], 0}, sums[0]);
    scale_and_add(resources_.space(), second.a, second_, first.a + second.b, solution, size());
  }

 private:
  Node size() const { return links_.height(); }
  double dot(const Vector& a, const Vector& b) const {
    return dot_product(resources_.space(), a.data(), b.data(), size());
  }

  void follow_links(const Vector& x, const Vector& linked) const {
    halo_.fill(x);
    multiply(resources_.space(), links_, x, linked);
  }
  void apply(const Vector& x, const Vector& product) const {
    follow_links(x, product);
    on_nodes("tessella::solve::product", resources_, size(), FinishProduct{line(diagonal_), line(x), line(product)});
  }

  void precondition(const Vector& right, const Vector& x) const {
    const Equations equations{line(diagonal_), line(right), line(x), line(linked_)};
    const auto sweep = [&](int number) {
      follow_links(x, linked_);
      on_nodes("tessella::solve::sweep", resources_, size(), Sweep{equations, sweep_weights[number]});
    };
    on_nodes("tessella::solve::sweep", resources_, size(),
             Sweep{{line(diagonal_), line(right), line(x), {}}, sweep_weights[0]});
    sweep(1);
    if (coarser_.level) {
      follow_links(x, linked_);
      on_nodes("tessella::solve::restrict", resources_, coarser_.right.size,
               Restrict{equations, MemberRows(members_), line(coarser_.right)});
      coarser_.correct(resources_, aggregates_, over_correction, x, size());
    }
    sweep(1);
    sweep(0);
  }

  Resources resources_;
  SparseMatrix links_;
  NodeHalo halo_;
  Vector diagonal_;
  bool is_accelerated_;
  List<Node> aggregates_;
  Members members_;
  Coarser coarser_;
  Vector linked_, product_, second_;
};

}  // namespace

void Coarser::correct(const Resources& resources, const List<Node>& aggregates, double factor, const Vector& fine,
                      Node count) const {
  level->solve(right, solution);
  on_nodes("tessella::solve::prolong", resources, count, Prolong{line(aggregates), line(solution), line(fine), factor});
}

std::unique_ptr<Level> make_cycle(const Resources& resources, const Graph& graph, const Descent& descent,
                                  bool is_accelerated) {
  return std::make_unique<Cycle>(resources, graph, descent, is_accelerated);
}

}  // namespace tessella::detail::solver
