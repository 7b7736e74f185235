#pragma once

#include <string>
#include <tuple>

#include "tessella/arrays/detail/transform.hpp"
#include "tessella/core/loop_options.hpp"

namespace tessella {

/// Sets each cell of `out` to `f` of that cell of each input. The Views have one shape and any layouts, and may
/// overlap. Throws Error if the shapes differ.
template <class Exec, class... In, class Out, class F>
void transform(const std::string& label, const Exec& exec, const std::tuple<In...>& in, const Out& out, const F& f,
               const LoopOptions& options = {}) {
  std::apply([&](const auto&... views) { detail::transform_views(label, exec, options.tile, f, out, views...); }, in);
}

/// With one input: `f(value)`.
template <class Exec, class In, class Out, class F,
          std::enable_if_t<!detail::is_view<F> && detail::is_view<In>, int> = 0>
void transform(const std::string& label, const Exec& exec, const In& in, const Out& out, const F& f,
               const LoopOptions& options = {}) {
  detail::transform_views(label, exec, options.tile, f, out, in);
}

/// With two inputs: `f(a, b)`.
template <class Exec, class A, class B, class Out, class F,
          std::enable_if_t<!detail::is_view<F> && detail::is_view<Out>, int> = 0>
void transform(const std::string& label, const Exec& exec, const A& a, const B& b, const Out& out, const F& f,
               const LoopOptions& options = {}) {
  detail::transform_views(label, exec, options.tile, f, out, a, b);
}

/// With three inputs: `f(a, b, c)`.
template <class Exec, class A, class B, class C, class Out, class F, std::enable_if_t<detail::is_view<Out>, int> = 0>
void transform(const std::string& label, const Exec& exec, const A& a, const B& b, const C& c, const Out& out,
               const F& f, const LoopOptions& options = {}) {
  detail::transform_views(label, exec, options.tile, f, out, a, b, c);
}

}  // namespace tessella
