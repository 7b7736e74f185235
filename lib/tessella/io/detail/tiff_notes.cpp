#include "tessella/io/detail/tiff_notes.hpp"

#include <array>
#include <cmath>

#include "tessella/core/detail/text.hpp"
#include "tessella/io/detail/words.hpp"

namespace tessella::detail {
namespace {

constexpr double most_images = 1e9;

/// A resolution has six or seven digits. The shortest spacing that agrees with it is the one that was meant, and a ball
/// of a physical radius depends on that.
double spacing_of(double resolution) {
  if (!(resolution > 0) || std::isinf(resolution)) return 1;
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

Index length_in(std::string_view word) {
  return std::clamp<Index>(number_in<Index>(word).value_or(1), 1, Index{1} << 32);
}

}  // namespace

std::string_view TiffNotes::after(std::string_view mark, char end) const {
  const std::size_t at = description_.find(mark);
  if (at == std::string::npos) return {};
  const std::string_view rest = std::string_view(description_).substr(at + mark.size());
  return rest.substr(0, rest.find(end));
}

std::optional<double> TiffNotes::entry(const std::string& key) const {
  const auto value =
      description_.starts_with("ImageJ=") ? number_in<double>(trimmed(after("\n" + key + "=", '\n'))) : std::nullopt;
  return value && std::isfinite(*value) ? value : std::nullopt;
}

Index TiffNotes::count(const std::string& key) const {
  return static_cast<Index>(std::clamp(entry(key).value_or(1), 1.0, most_images));
}

std::vector<Index> TiffNotes::noted_shape() const {
  std::vector<Index> lengths;
  for (const std::string_view word : words_of(description_.starts_with('{') ? after("\"shape\": [", ']') : "", ", "))
    lengths.push_back(length_in(word));
  return lengths;
}

void TiffNotes::calibrate(double y_resolution, double x_resolution, FileInfo& info) const {
  if (!description_.starts_with("ImageJ=")) return;
  Spacing spacing{entry("spacing").value_or(1), spacing_of(y_resolution), spacing_of(x_resolution)};
  settle_spacing(spacing);
  Spacing origin{};
  for (int axis = 0; axis < 3; ++axis) {
    origin[axis] = entry(text("tessella_o", "zyx"[axis]))
                       .value_or(0 - entry(text("zyx"[axis], "origin")).value_or(0) * spacing[axis]);
    spacing[axis] = entry(text("tessella_h", "zyx"[axis])).value_or(spacing[axis]);
  }
  settle_spacing(spacing);
  if (entry("spacing") || x_resolution > 0) info.spacing = spacing;
  if (entry("xorigin") || entry("yorigin") || entry("zorigin")) info.origin = origin;
}

Index TiffNotes::images(Index page_samples) const {
  if (!description_.starts_with('{') || after("\"truncated\": ", 'e') != "tru")
    return entry("images") ? count("images") : 0;
  double samples = 1;
  for (const Index length : noted_shape()) samples *= static_cast<double>(length);
  return static_cast<Index>(std::min(samples / static_cast<double>(page_samples), most_images));
}

std::vector<TiffNotes::Axis> TiffNotes::image_j_axes(Index images, Index samples) const {
  if (!description_.starts_with("ImageJ=")) return {};
  const Index channels = samples > 1 && count("channels") == samples ? 1 : count("channels");
  const Index frames = count("frames");
  if (images % (channels * frames) != 0 || (count("slices") > 1 && images / (channels * frames) != count("slices"))) {
    fail("is inconsistent: ", images, " images do not make ", channels, " channels of ", count("slices"), " slices in ",
         frames, " frames");
  }
  return {{'T', frames}, {'Z', images / (channels * frames)}, {'C', channels}};
}

std::vector<TiffNotes::Axis> TiffNotes::ome_axes(Index images, Index samples) const {
  const std::string_view order = after(" DimensionOrder=\"", '"');
  // One plane may be a part of a set of files.
  if (order.size() != 5 || images == 1) return {};
  std::vector<Axis> axes;
  double planes = 1;
  for (const char role : {order[4], order[3], order[2]}) {
    axes.push_back(
        {role, greater<Index>(1, length_in(after(text(" Size", role, "=\""), '"')) / (role == 'C' ? samples : 1))});
    planes *= static_cast<double>(axes.back().length);
  }
  if (planes != static_cast<double>(images))
    fail("is an OME-TIFF of several images or files: its first has ", planes, " planes, but it has ", images,
         " pages; save the image on its own");
  return axes;
}

std::vector<TiffNotes::Axis> TiffNotes::tifffile_axes(Index images, Index page_samples) const {
  const std::vector<Index> shape = noted_shape();
  const std::string_view names = after("\"axes\": \"", '"');
  double samples = 1;
  for (const Index length : shape) samples *= static_cast<double>(length);
  if (samples != static_cast<double>(images) * static_cast<double>(page_samples)) return {};

  std::vector<Axis> axes;
  Index pages = 1;
  for (std::size_t i = 0; i < shape.size() && pages < images; pages *= shape[i++]) {
    if (shape[i] > 1)
      axes.push_back({i < names.size() && (names[i] == 'C' || names[i] == 'T') ? names[i] : 'Z', shape[i]});
  }
  const auto with = [&](char role) {
    return std::count_if(axes.begin(), axes.end(), [&](const Axis& axis) { return axis.role == role; });
  };
  if (with('Z') == 2 && with('T') == 0)
    std::find_if(axes.begin(), axes.end(), [](const Axis& axis) { return axis.role == 'Z'; })->role = 'T';
  if (with('Z') > 1 || with('T') > 1 || with('C') > 1)
    fail("holds an array of ", shape.size(), " axes, but a field has 1 to 3, beside channels and frames");
  return pages == images ? axes : std::vector<Axis>();
}

TiffNotes::Selection TiffNotes::select(Index images, Index samples, Index page_samples,
                                       const ReadOptions& options) const {
  std::vector<Axis> axes = image_j_axes(images, samples);
  if (axes.empty()) axes = ome_axes(images, samples);
  if (axes.empty()) axes = tifffile_axes(images, page_samples);
  if (axes.empty()) axes = {{'Z', images}};

  struct Run {
    Index length = 1, step = 1;
  } channels, slices, frames;
  Index step = 1;
  for (auto axis = axes.rbegin(); axis != axes.rend(); step *= axis++->length)
    (axis->role == 'C' ? channels : (axis->role == 'T' ? frames : slices)) = {axis->length, step};
  // Frames of single slices serve as z, and the pages of a plain stack as frames.
  if (options.frame ? frames.length == 1 && axes.size() == 1 : slices.length == 1) std::swap(slices, frames);

  const Index channel = choose_index(options.channel, channels.length * samples, "channel");
  const Index first =
      choose_index(options.frame, frames.length, "frame") * frames.step + channel / samples * channels.step;
  const std::vector<Index> noted = noted_shape();
  const bool whole = samples == 1 && channels.length == 1 && !options.frame && !noted.empty() && noted.size() <= 3 &&
                     (noted.size() < 3 || noted[0] == images);
  const Index rank = entry("tessella_rank") ? count("tessella_rank") : (whole ? std::ssize(noted) : 2);
  return {first, slices.step, slices.length, channel % samples, static_cast<int>(lesser<Index>(rank, 3))};
}

}  // namespace tessella::detail
