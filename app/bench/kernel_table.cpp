#include <algorithm>
#include <functional>
#include <map>

#include "bench.hpp"
#include "tessella/core/detail/text.hpp"
#include "tessella/morphology/detail/plan/window.hpp"

// The rows of `tessella bench`.
namespace tessella::app {
namespace {

using namespace detail;

class Rows {
 public:
  Rows(const Bench& bench, const std::vector<std::string>& only)
      : bench_(bench), only_(only), volume_{bench.side, bench.side, bench.side} {
    table_.copy_seconds = std::min(time_plain(bench, Plain::deep_copy), time_call(bench, Call::copy).seconds);
    table_.copy_bytes_per_second = 8.0 * static_cast<double>(volume(volume_)) / table_.copy_seconds;
    table_.float32_taps_per_second = max_plus_rate(bench.space, Type::float32);
    table_.int16_taps_per_second = max_plus_rate(bench.space, Type::int16);
  }

  KernelTable measure() {
    reference_dilations();
    arrays();
    morphology();
    medians();
    regions();
    solver();
    stencils();
    wave();
    lattice();
    for (const Equation& equation : equations(bench_)) add_twice(equation);
    one_of_many_ranks();
    return table_;
  }

 private:
  using Baseline = std::function<double()>;

  void add(const std::string& name, double ceiling, const Baseline& plain, const std::function<Timing()>& time,
           const Baseline& portable = nullptr) {
    const auto named = [&](const std::string& part) { return name.find(part) != std::string::npos; };
    if (only_.empty() || std::any_of(only_.begin(), only_.end(), named))
      table_.rows.push_back({name, time(), ceiling,
                             plain && bench_.times_plain && bench_.real == Type::float32 ? plain() : 0,
                             portable && bench_.times_plain ? portable() : 0});
  }
  void add_call(const std::string& name, double ceiling, const Baseline& plain, Call call) {
    add(name, ceiling, plain, [&] { return time_call(bench_, call); });
  }
  void add_step(const std::string& name, double ceiling, const Baseline& plain, const std::string& fields,
                const std::string& step) {
    const auto tuned = [&] { return time_step(bench_, fields, step); };
    add(name, ceiling, plain, tuned, [&] { return time_portable(fields, step); });
  }
  /// A row with no portable time: a formula has no such kernel, and a ball of 40 would take hours.
  void add_tuned_step(const std::string& name, double ceiling, const Baseline& plain, const std::string& fields,
                      const std::string& step, int batch = 1, bool blocks = false) {
    add(name, ceiling, plain, [&] { return time_step(bench_, fields, step, batch, blocks); });
  }

  double time_portable(const std::string& fields, const std::string& step) const {
    Bench portable = bench_;
    portable.is_portable = true;
    return time_step(portable, fields, step).seconds;
  }
  /// Scaled up from at most that many planes of a random field.
  double time_portable_on_planes(Index planes, Type type, const Index3& shape, const std::string& step) const {
    const Index3 part{std::min(planes, shape[0]), shape[1], shape[2]};
    return time_portable(random_field(type, part), step) * static_cast<double>(shape[0]) / static_cast<double>(part[0]);
  }

  Baseline plain(Plain kernel) {
    return [this, kernel] {
      return plain_.contains(kernel) ? plain_[kernel] : plain_[kernel] = time_plain(bench_, kernel);
    };
  }
  /// The time in which a copy moves that many bytes for each cell.
  double moving(const Index3& shape, int bytes) const {
    return static_cast<double>(volume(shape) * bytes) / table_.copy_bytes_per_second;
  }

  static std::string field(const std::string& name, Type type, const Index3& shape, const std::string& init,
                           const std::string& boundary = "reflect") {
    const std::string lengths =
        shape[0] > 1 ? text(shape[0], ", ", shape[1], ", ") : (shape[1] > 1 ? text(shape[1], ", ") : "");
    return text(name, ": {type: ", type_name(type), ", shape: [", lengths, shape[2], "], init: '", init,
                "', boundary: ", boundary, "}, ");
  }
  static std::string random_field(Type type, const Index3& shape) {
    return field(
        "a", type, shape,
        type == Type::boolean ? "random(1) < 0.001" : (is_float(type) ? "random(1)" : "floor(256 * random(1))"));
  }

  void reference_dilations() {
    constexpr double taps = reference_outputs * reference_taps;
    const auto add_case = [&](const char* name, Type type, const std::string& signal, const std::string& heights) {
      add_step(text("reference dilation, ", name),
               taps / (is_float(type) ? table_.float32_taps_per_second : table_.int16_taps_per_second),
               plain(Plain::reference_dilation),
               field("a", type, {1, 1, reference_outputs + reference_taps - 1}, signal) +
                   field("s", type, {1, 1, reference_taps}, heights),
               "dilate: {input: a, output: b, element: {heights: s}, extent: valid, reflect_element: false}");
    };
    add_case("uniform", Type::float32, "random(1)", "random(2)");
    add_call("reference dilation, uniform, without a plan", taps / table_.float32_taps_per_second,
             plain(Plain::reference_dilation), Call::reference_dilation);
    add_case("defeats pruning", Type::float32, "random(1) + 100 * (ix % 4093 == 0)", "random(2)");
    add_case("uint16", Type::uint16, "floor(32768 * random(1))", "floor(32768 * random(2))");
    add_case("uint16, defeats pruning", Type::uint16, "floor(256 * random(1)) + 30000 * (ix % 4093 == 0)",
             "floor(256 * random(2))");
  }

  void arrays() {
    const std::string cells = random_field(bench_.real, volume_);
    const double copy = moving(volume_, 2 * size_of(bench_.real));
    add_call("x + 1 by transform", copy, plain(Plain::add_one), Call::transform);
    add_tuned_step("x + 1 by update", copy, plain(Plain::add_one), cells, "update: {a: a + 1}");
    add_tuned_step("x + 1 by update, then its mean", copy, nullptr, cells,
                   "{update: {a: a + 1}}, {reduce: {name: m, mean: a}}");
    add_call("x += 1 by for_each", copy, plain(Plain::increment), Call::for_each);
    add_call("x += 1 by for_each, 64-bit indices", copy, plain(Plain::increment), Call::for_each_wide);
    add_step("permute (2, 1, 0)", copy, plain(Plain::permute), cells,
             "permute: {input: a, output: b, axes: [2, 1, 0]}");
    add_call("copy between layouts", copy, plain(Plain::permute), Call::change_layout);
  }

  static std::vector<Index3> members_of(const Window& window) {
    std::vector<Index3> offsets;
    each_cell(window.reach(), [&](const Index3& offset) {
      if (window.has(offset)) offsets.push_back(offset);
    });
    return offsets;
  }

  void add_dilation(ElementSpec::Kind kind, int size, Type type, const Index3& shape, const std::string& suffix = {}) {
    const bool is_box = kind == ElementSpec::Kind::box;
    const char* element = is_box ? "box" : "ball";
    const std::string step = text("dilate: {input: a, output: b, element: {", element, ": ", size, "}}");
    const Window window({kind, static_cast<double>(size)}, shape[0] > 1 ? 3 : 2, type);
    // The portable kernel visits every member of a ball, which takes minutes for a large one.
    const auto portable = [&] {
      constexpr Index most_visits = Index{1} << 35;
      const Index planes = is_box ? shape[0] : 2 + most_visits / (window.count() * shape[1] * shape[2]);
      return time_portable_on_planes(planes, type, shape, step);
    };
    add(
        text(shape[0] == 1 && !is_box ? "disk" : element, " ", size, ", ", type_name(type), suffix),
        moving(shape, 2 * size_of(type)), [&] { return time_plain_window(bench_, type, shape, members_of(window)); },
        [&] { return time_step(bench_, random_field(type, shape), step); }, portable);
  }

  // Masks `m` from the blurred noise `a`: it is cut at its quantiles of 40% and 10%.
  static constexpr const char* blobs = "update: {m: a < 0.49863}";
  static constexpr const char* grains = "update: {m: a < 0.49308}";

  /// The steps `before` begin with the blurred noise. `bytes` are those of a cell's inputs and outputs.
  void add_on_shapes(const std::string& name, int bytes, std::vector<std::string> before, const std::string& step) {
    before.insert(before.begin(), "gaussian: {input: a, output: a, sigma: 4}");
    add(name, moving(volume_, bytes), nullptr,
        [&] { return time_step(bench_, random_field(Type::float32, volume_), step, 1, false, before); });
  }

  void regions() {
    for (const auto& [name, mask] : {std::pair("blobs", blobs), {"noise", "update: {m: random(2) + 0 * a < 0.31}"}}) {
      for (const int connectivity : {1, 3})
        add_on_shapes(text("label ", name, ", connectivity ", connectivity), 5, {mask},
                      text("label: {input: m, output: b, connectivity: ", connectivity, "}"));
    }
    const std::string label = "label: {input: m, output: labels}";
    add_on_shapes("measure grains", 8, {grains, label}, "measure: {labels: labels, intensity: a, name: t}");
    add_on_shapes("select grains", 8, {grains, label}, "select: {labels: labels, output: b, keep: cells > 1000}");
    add_on_shapes("surface of blobs", 1, {blobs}, "surface: {input: m, name: s}");
    add_on_shapes("fill holes", 2, {grains, "update: {m: not m}"}, "fill_holes: {input: m, output: b}");
    const std::string distance = "distance: {input: m, output: depth}";
    const std::string maxima = "maxima: {input: depth, output: peaks, height: 2}";
    add_on_shapes("reconstruct distances", 12, {blobs, distance, "update: {seed: depth - 2}"},
                  "reconstruct: {input: seed, mask: depth, output: b}");
    add_on_shapes("maxima of distances", 5, {blobs, distance}, maxima);
    add_on_shapes("watershed of distances", 10, {blobs, distance, maxima},
                  "watershed: {input: depth, markers: peaks, mask: m, output: b, descend: true}");
    const Index3 image{1, 2 * bench_.side, 2 * bench_.side};
    const std::string maze = "iy % 2 == 0 or ix == (iy % 4 == 1) * (nx - 1)";
    add_tuned_step("reconstruct through a maze, image of twice the side", moving(image, 3), nullptr,
                   field("a", Type::uint8, image, "iy + ix == 0") + field("m", Type::uint8, image, maze),
                   "reconstruct: {input: a, mask: m, output: b}");
    add_on_shapes("threshold by Otsu", 5, {}, "threshold: {input: a, output: b, name: t}");
    for (const char* kind : {"mean", "std"})
      add_on_shapes(text("local ", kind, ", box 51"), 8, {},
                    text("local_", kind, ": {input: a, output: b, element: {box: 51}}"));
  }

  /// The set-up is part of the time.
  void solver() {
    const Index3 half{bench_.side / 2, bench_.side / 2, bench_.side / 2};
    add("tortuosity of blobs along z, half side", moving(half, 1), nullptr, [&] {
      return time_step(bench_, random_field(Type::float32, half), "tortuosity: {input: m, name: t, axes: z}", 1, false,
                       {"gaussian: {input: a, output: a, sigma: 4}", blobs});
    });
  }

  void morphology() {
    using Kind = ElementSpec::Kind;
    const Index n = bench_.side;
    for (const int side : {3, 5, 15, 63}) add_dilation(Kind::box, side, bench_.real, volume_);
    for (const int side : {3, 5, 15}) add_dilation(Kind::box, side, Type::uint8, volume_);
    for (const int radius : {1, 3, 10}) add_dilation(Kind::ball, radius, Type::uint8, volume_);
    add_dilation(Kind::ball, 3, Type::uint16, volume_);
    add_dilation(Kind::ball, 3, bench_.real, volume_);
    for (const int radius : {3, 10}) add_dilation(Kind::ball, radius, Type::boolean, volume_);
    for (const int side : {3, 15}) add_dilation(Kind::box, side, bench_.real, {n - 3, n - 1, n + 1}, ", odd shape");
    add_dilation(Kind::box, 3, Type::uint8, {n - 3, n - 1, n + 1}, ", odd shape");
    add_dilation(Kind::ball, 3, Type::uint8, {n - 3, n - 1, n + 1}, ", odd shape");
    add_dilation(Kind::ball, 3, Type::uint8, {8, 8 * n, 8 * n}, ", thin slab");
    for (const int side : {3, 15, 101}) add_dilation(Kind::box, side, Type::uint8, {1, 8 * n, 8 * n}, ", image");
    for (const int radius : {5, 25}) add_dilation(Kind::ball, radius, Type::uint8, {1, 8 * n, 8 * n}, ", image");
    add_step(text("box 15, ", type_name(bench_.real), ", one row"), moving(volume_, 2 * size_of(bench_.real)), nullptr,
             random_field(bench_.real, {1, 1, n * n * n}), "dilate: {input: a, output: b, element: {box: 15}}");
    add_tuned_step("ball 40, bool", moving(volume_, 2), nullptr, field("a", Type::boolean, volume_, "random(1) < 1e-6"),
                   "dilate: {input: a, output: b, element: {ball: 40}}");
    add_step("paraboloid, " + type_name(bench_.real), moving(volume_, 2 * size_of(bench_.real)), nullptr,
             random_field(bench_.real, volume_), "dilate: {input: a, output: b, element: {paraboloid: 0.01}}");
    add_step("distance", moving(volume_, 5), nullptr, field("a", Type::boolean, volume_, "random(1) > 0.001"),
             "distance: {input: a, output: b}");
    add_on_shapes("local thickness, blobs", 5, {blobs}, "local_thickness: {input: m, output: b}");
    add_step("white top-hat by box 15, " + type_name(bench_.real), moving(volume_, 2 * size_of(bench_.real)), nullptr,
             random_field(bench_.real, volume_), "white_tophat: {input: a, output: b, element: {box: 15}}");
    add_step("white top-hat by ball 3, uint8", moving(volume_, 2), nullptr, random_field(Type::uint8, volume_),
             "white_tophat: {input: a, output: b, element: {ball: 3}}");
  }

  void add_median(const std::string& name, const std::string& element, Type type, const Index3& shape) {
    const std::string cells =
        field("a", type, shape, is_float(type) ? "random(1)" : text("floor(", 1 << 8 * size_of(type), " * random(1))"));
    add_tuned_step(text("median, ", name), moving(shape, 2 * size_of(type)), nullptr, cells,
                   text("median: {input: a, output: b, element: {", element, "}}"));
  }

  void medians() {
    const Index n = bench_.side;
    const std::string median = "median: {input: a, output: b, element: {box: 3}}";
    add(
        "median, box 3, uint8", moving(volume_, 2), nullptr,
        [&] { return time_step(bench_, random_field(Type::uint8, volume_), median); },
        [&] { return time_portable_on_planes(bench_.space.on_device() ? n : 16, Type::uint8, volume_, median); });
    const Index3 half{n / 2, n / 2, n / 2};
    const Index3 image{1, 8 * n, 8 * n};
    add_median("box 5, uint16, half side", "box: 5", Type::uint16, half);
    add_median("ball 5, uint16, half side", "ball: 5", Type::uint16, half);
    add_median(text("ball 5, ", type_name(bench_.real), ", half side"), "ball: 5", bench_.real, half);
    add_median("box 21, uint8, image", "box: 21", Type::uint8, image);
    add_median("disk 10, uint16, image", "ball: 10", Type::uint16, image);
    add_median("disk 40, uint16, image", "ball: 40", Type::uint16, image);
  }

  void stencils() {
    const std::string cells = random_field(bench_.real, volume_);
    const std::string heat = "update: {a: 'a + 0.1 * laplacian(a)'}";
    const double copy = moving(volume_, 2 * size_of(bench_.real));
    add_step("gaussian, sigma 2", copy, nullptr, cells, "gaussian: {input: a, output: b, sigma: 2}");
    add_tuned_step("7-point step by formula", copy, plain(Plain::seven_point), cells, heat);
    add_tuned_step("7-point step, one of 100, blocked in time", copy, plain(Plain::seven_point), cells, heat, 100,
                   true);
    add_call("7-point step by apply_stencil", copy, plain(Plain::seven_point), Call::seven_point);
    add_tuned_step("7-point step, side 32", moving({32, 32, 32}, 8), nullptr, random_field(bench_.real, {32, 32, 32}),
                   heat, 1000);
    const std::string both = field("u", bench_.real, volume_, "random(1)", "periodic") +
                             field("v", bench_.real, volume_, "random(2)", "periodic");
    const std::string reaction =
        "update: {u: 'u + 0.1 * laplacian(u) - u * v * v + 0.04 * (1 - u)', "
        "v: 'v + 0.05 * laplacian(v) + u * v * v - 0.1 * v'}";
    add_tuned_step("Gray-Scott step by formula", 2 * copy, nullptr, both, reaction);
    add_tuned_step("Gray-Scott step, one of 12, blocked in time", 2 * copy, nullptr, both, reaction, 12, true);
    add_call("Gray-Scott step by apply_stencil", 2 * copy, nullptr, Call::gray_scott);
  }

  void wave() {
    const std::string fields = field("u", bench_.real, volume_, "random(1)") +
                               field("before", bench_.real, volume_, "random(1)") +
                               field("c", bench_.real, volume_, "0.15 + 0.15 * random(2)");
    add_tuned_step("order-8 wave step", moving(volume_, 4 * size_of(bench_.real)), nullptr, fields,
                   "update: {u: '2 * u - before + c^2 * laplacian(u, 8)', before: u}");
  }

  void lattice() {
    const Index3 half{bench_.side / 2, bench_.side / 2, bench_.side / 2};
    std::string fields = field("solid", bench_.real, half, "random(1) < 0.3", "periodic");
    for (int q = 0; q < d3q19_velocities; ++q)
      fields += field(text("f", q), bench_.real, half, text("0.05 + 0.01 * random(", q + 2, ")"), "periodic");
    add_tuned_step("D3Q19 step, half side", moving(half, (2 * d3q19_velocities + 1) * size_of(bench_.real)), nullptr,
                   fields, d3q19_step());
    std::string components = field("solid", bench_.real, half, "random(1) < 0.3", "periodic");
    components += text("f(q): {components: 19, like: solid, type: ", type_name(bench_.real),
                       ", init: '0.05 + 0.01 * random(q + 2)'}");
    add("D3Q19 step with tables, half side", moving(half, (2 * d3q19_velocities + 1) * size_of(bench_.real)), nullptr,
        [&] {
          return time_step(bench_, components, "update: {f(q): 'arrived(q) + 1.07 * (equilibrium(q) - arrived(q))'}", 1,
                           false, {}, d3q19_definitions());
        });
  }

  void add_twice(const Equation& equation) {
    const double ceiling = moving(volume_, equation.arrays * size_of(bench_.real));
    add("equation: " + equation.name, ceiling, nullptr, [&] {
      const Timing all = time_step(bench_, equation.fields, equation.step, 1, true, {}, equation.definitions);
      return Timing{all.seconds / equation.time_steps, all.algorithm};
    });
    add_tuned_step("equation: " + equation.name + ", by hand", ceiling, nullptr,
                   equation.hand_fields.empty() ? equation.fields : equation.hand_fields, equation.by_hand,
                   equation.time_steps, true);
  }

  /// A block with six neighbours. What these rows take beyond those of one rank is the cost of working in pieces.
  void one_of_many_ranks() {
    Bench rank = bench_;
    rank.cuts = 3;
    const Index side = rank.cuts * bench_.side;
    const std::string cells = field("a", bench_.real, {side, side, side}, "random(1)", "periodic");
    const auto add_heat = [&](const std::string& name, int batch, bool blocks) {
      add(name, moving(volume_, 2 * size_of(bench_.real)), nullptr,
          [&] { return time_step(rank, cells, "update: {a: 'a + 0.1 * laplacian(a)'}", batch, blocks); });
    };
    add_heat("7-point step, one rank of 27, without the network", 20, false);
    add_heat("7-point step, one rank of 27, without the network, blocked in time", 100, true);
  }

  const Bench& bench_;
  const std::vector<std::string>& only_;
  Index3 volume_;
  KernelTable table_{};
  std::map<Plain, double> plain_;
};

}  // namespace

KernelTable kernel_table(const Bench& bench, const std::vector<std::string>& only) {
  return Rows(bench, only).measure();
}

}  // namespace tessella::app
