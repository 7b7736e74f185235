#include <algorithm>
#include <array>
#include <cmath>

#include "tessella/io/detail/tiff/series.hpp"
#include "tessella/io/detail/words.hpp"

// ImageJ describes a stack in lines of KEY=VALUE. Those that begin with tessella_ are ours.
namespace tessella::detail {
namespace {

class Entries {
 public:
  explicit Entries(std::string_view description) {
    for (const std::string_view line : words_of(description, "\r\n")) {
      if (const std::size_t equals = line.find('='); equals != std::string_view::npos)
        values_.emplace(trimmed(line.substr(0, equals)), trimmed(line.substr(equals + 1)));
    }
  }

  std::string_view word(const std::string& key) const { return values_.contains(key) ? values_.at(key) : ""; }
  std::optional<double> number(const std::string& key) const {
    const auto value = number_in<double>(word(key));
    return value && std::isfinite(*value) ? value : std::nullopt;
  }
  Index count(const std::string& key) const {
    return static_cast<Index>(std::clamp(number(key).value_or(1), 1.0, 1e9));
  }

 private:
  std::map<std::string_view, std::string_view> values_;
};

/// A resolution has six or seven digits. The shortest spacing that agrees with it is the one that was meant, and a ball
/// of a physical radius depends on that.
double spacing_of(double resolution) {
  if (!(resolution > 0) || std::isinf(resolution)) return 0;
  const double tolerance = 2e-7 + std::min(1e-6 / resolution, 1e-5);
  for (int digits = 1; digits < 6; ++digits) {
    std::array<char, 32> letters{};
    const char* end =
        std::to_chars(letters.begin(), letters.end(), 1 / resolution, std::chars_format::general, digits).ptr;
    const double rounded = number_in<double>({letters.data(), end}).value_or(0);
    if (std::abs(rounded * resolution - 1) <= tolerance) return rounded;
  }
  return 1 / resolution;
}

/// Our own entry has all the digits, unless another program has changed the spacing since. A resolution cannot tell
/// that of extreme ones.
double exact_spacing(double shown, std::optional<double> own) {
  const bool has_changed = own > 1e-8 && own < 1e3 && shown > 0 && std::abs(shown / own.value_or(1) - 1) > 1e-3;
  return has_changed ? shown : own.value_or(shown);
}

void calibrate(const TiffFile& tiff, const Entries& entries, FileInfo& info) {
  Calibration& calibration = info.calibration;
  calibration.unit = unit_named(entries.word("unit"));
  // In our files of fewer than three axes, a `spacing` means nothing.
  const bool has_slices = entries.number("tessella_rank").value_or(3) == 3;
  const Spacing steps{has_slices ? entries.number("spacing").value_or(0) : 0,
                      spacing_of(tiff.field<float>(TIFFTAG_YRESOLUTION)),
                      spacing_of(tiff.field<float>(TIFFTAG_XRESOLUTION))};
  const bool in_pixels = calibration.unit.empty() && !entries.number("spacing") && !entries.number("tessella_rank") &&
                         steps[1] == steps[2] && (steps[1] == 0 || steps[1] == 1);
  for (int axis = 0; axis < 3; ++axis) {
    const char name = "zyx"[axis];
    const std::string own_unit = unit_named(entries.word(text(name, "unit")));
    const double ratio = own_unit.empty() ? 1 : unit_ratio(own_unit, calibration.unit).value_or(0);
    if (!in_pixels)
      calibration.state(axis, exact_spacing(converted(steps[axis], ratio), entries.number(text("tessella_h", name))));
    // ImageJ gives the index of the cell at position 0.
    const auto index = entries.number(text(name, "origin"));
    const double shown = 0 - index.value_or(0) * calibration.spacing[axis];
    const double own = entries.number(text("tessella_o", name)).value_or(shown);
    calibration.origin[axis] = index && std::abs(shown - own) > 1e-4 * std::abs(own) ? shown : own;
    info.has_origin |= index.has_value();
  }
  apply_notes(entries.word("tessella_notes"), calibration);
  info.calibrated_by = "ImageJ's description";
}

Decoding decoding_of(const Entries& entries) {
  constexpr double straight_line = 0;
  constexpr double no_function = 20;
  const double function = entries.number("cf").value_or(no_function);
  if (function == no_function) return {};
  if (function != straight_line || !entries.number("c0") || !entries.number("c1"))
    fail("has ImageJ's calibration curve ", function,
         ", but only a straight line is applied; 'calibration: raw' takes the stored numbers");
  return {entries.number("c1").value_or(1), entries.number("c0").value_or(0)};
}

}  // namespace

std::optional<Series> image_j_series(const TiffFile& tiff, const std::vector<Page>& pages, const ReadOptions& options) {
  if (!pages[0].description.starts_with("ImageJ=")) return std::nullopt;
  const Entries entries(pages[0].description);
  choose_index(options, "series", 1);
  Series series{.rank = static_cast<int>(std::clamp(entries.number("tessella_rank").value_or(2), 1.0, 3.0)),
                .holds_bool = entries.word("tessella_type") == "bool"};
  series.take_pages(full_pages(pages, 0, std::ssize(pages)), entries.number("images").value_or(0));

  const Index samples = pages[0].shape.samples;
  const Index images = series.images();
  const Index channels = samples > 1 && entries.count("channels") == samples ? 1 : entries.count("channels");
  const Index frames = entries.count("frames");
  const Index slices = images / (channels * frames);
  if (images % (channels * frames) != 0 || (entries.count("slices") > 1 && slices != entries.count("slices"))) {
    fail("is inconsistent: ", images, " images do not make ", channels, " channels of ", entries.count("slices"),
         " slices in ", frames, " frames");
  }
  std::string order = lower_case(std::string(entries.word("order")));  // the fastest first
  if (order.starts_with("xy")) order.erase(0, 2);
  if (order.size() != 3 || !std::is_permutation(order.begin(), order.end(), "czt")) order = "czt";
  for (const char role : {order[2], order[1], order[0]})
    series.axes.push_back(role == 'c' ? Series::Axis{'C', channels}
                                      : (role == 'z' ? Series::Axis{'Z', slices} : Series::Axis{'T', frames}));
  calibrate(tiff, entries, series.info);
  if (!options.raw) series.decoding = decoding_of(entries);
  return series;
}

std::string image_j_description(const FileInfo& info, const Calibration& calibration) {
  std::string lines = text("ImageJ=1.11a\nimages=", info.shape[0], "\nslices=", info.shape[0],
                           "\nunit=", calibration.unit.empty() ? "unit" : calibration.unit, "\n");
  if (calibration.known[0] == Known::stated) lines += text("spacing=", calibration.spacing[0], "\n");
  for (int axis = 3 - info.rank; axis < 3; ++axis) {
    // Our own entries keep what ImageJ's resolutions of 32 bits round.
    const char name = "zyx"[axis];
    lines += text(name, "origin=", -calibration.origin[axis] / calibration.spacing[axis], "\ntessella_h", name, "=",
                  calibration.spacing[axis], "\ntessella_o", name, "=", calibration.origin[axis], "\n");
  }
  if (info.type == Type::boolean) lines += "tessella_type=bool\n";
  return lines + text("tessella_rank=", info.rank, "\ntessella_notes=", calibration_notes(calibration), "\n");
}

}  // namespace tessella::detail
