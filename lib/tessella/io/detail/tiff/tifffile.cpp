#include <algorithm>
#include <nlohmann/json.hpp>

#include "tessella/io/detail/tiff/series.hpp"

// tifffile notes each series's shape as JSON, on its first page.
namespace tessella::detail {
namespace {

struct Notes {
  Index page;
  std::vector<Index> shape;
  std::string axes;
  bool truncated, holds_bool;

  double samples() const {
    double product = 1;
    for (const Index length : shape) product *= static_cast<double>(length);
    return product;
  }
};

std::optional<Notes> notes_on(const std::vector<Page>& pages, Index page) {
  if (!pages[page].description.starts_with('{')) return std::nullopt;
  // Python writes NaN and Infinity, which JSON lacks; tifffile's own keys come before the user's.
  nlohmann::json found = nlohmann::json::object();
  std::string key;
  const auto keep = [&](int depth, nlohmann::json::parse_event_t event, nlohmann::json& parsed) {
    using Event = nlohmann::json::parse_event_t;
    if (depth == 1 && event == Event::key) key = parsed;
    if (depth == 1 && (event == Event::value || event == Event::array_end)) found[key] = parsed;
    return depth <= 2;
  };
  std::ignore = nlohmann::json::parse(pages[page].description, keep, false);
  try {
    return Notes{page, found.at("shape"), found.value("axes", ""), found.value("truncated", false),
                 found.value("tessella_type", "") == "bool"};
  } catch (const nlohmann::json::exception&) {
    return std::nullopt;
  }
}

/// Empty unless the shape's first axes count the images.
std::vector<Series::Axis> axes_of(const Notes& notes, Index images) {
  std::vector<Series::Axis> axes;
  Index counted = 1;
  for (std::size_t i = 0; i < notes.shape.size() && counted < images; counted *= notes.shape[i++]) {
    if (notes.shape[i] < 1) return {};
    if (notes.shape[i] > 1) axes.push_back({i < notes.axes.size() ? notes.axes[i] : 'Q', notes.shape[i]});
  }
  if (counted != images) return {};
  // Axes of other names take the roles that are left, from the fastest on.
  std::string free = "ZTC";
  std::vector<Series::Axis*> others;
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    if (std::erase(free, axis->role) == 0) others.push_back(&*axis);
  }
  if (others.size() > free.size())
    fail("holds an array of ", notes.shape.size(), " axes, but a field has 1 to 3, beside channels and frames");
  for (std::size_t i = 0; i < others.size(); ++i) others[i]->role = free[i];
  return axes;
}

}  // namespace

std::optional<Series> tifffile_series(const std::vector<Page>& pages, const ReadOptions& options) {
  std::vector<Notes> all;
  const std::vector<Index> full = full_pages(pages, 0, std::ssize(pages));
  for (const Index page : full) {
    if (auto notes = notes_on(pages, page)) all.push_back(std::move(*notes));
    if (all.empty()) return std::nullopt;
  }
  const auto is_slice = [&](const Notes& notes) {
    return !notes.truncated && pages[notes.page].shape == pages[0].shape;
  };
  const bool written_by_page =
      all.size() > 1 && all.size() == full.size() && std::all_of(all.begin(), all.end(), is_slice);
  if (written_by_page && !options.series) return std::nullopt;

  const auto chosen = static_cast<std::size_t>(choose_index(options, "series", std::ssize(all)));
  const Notes& notes = all[chosen];
  const double named = notes.samples() / pages[notes.page].shape.sample_count();
  Series series{.holds_bool = notes.holds_bool};
  const std::vector<Index> own =
      full_pages(pages, notes.page, chosen + 1 < all.size() ? all[chosen + 1].page : std::ssize(pages));
  // A program that cuts a stack into slices may leave its description on them.
  const bool lacks_pages = named > static_cast<double>(own.size()) && named == std::floor(named) && !notes.truncated;
  if (lacks_pages && !options.as_slice && !options.series)
    fail("is cut off or damaged: its description names ", named, " pages, but it has ", own.size(),
         "; 'series: 0' reads those");
  series.take_pages(own, notes.truncated ? named : 0);
  if (named == static_cast<double>(series.images())) series.axes = axes_of(notes, series.images());
  if (series.axes.empty()) series.axes = {{'Z', series.images()}};
  const bool chooses = pages[notes.page].shape.samples > 1 || options.frame || series.axes[0].role == 'C';
  if (!chooses && !notes.shape.empty() &&
      (notes.shape.size() < 3 || (notes.shape.size() == 3 && notes.shape[0] == series.images())))
    series.rank = static_cast<int>(notes.shape.size());
  return series;
}

std::string tifffile_description(const FileInfo& info) {
  const std::string lengths = shape_text(info.shape, info.rank);
  return text("{\"shape\": [", lengths.substr(1, lengths.size() - 2), "]",
              info.type == Type::boolean ? R"(, "tessella_type": "bool"})" : "}");
}

}  // namespace tessella::detail
