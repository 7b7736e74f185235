#include "tessella/io/detail/tiff/series.hpp"

#include <bit>

namespace tessella::detail {

PageShape::PageShape(const TiffFile& tiff)
    : width(tiff.field<std::uint32_t>(TIFFTAG_IMAGEWIDTH)),
      height(tiff.field<std::uint32_t>(TIFFTAG_IMAGELENGTH)),
      bits(tiff.field<std::uint16_t>(TIFFTAG_BITSPERSAMPLE, 1)),
      samples(tiff.field<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL, 1)),
      sample_format(tiff.field<std::uint16_t>(TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT)) {}

Type PageShape::type() const {
  if (sample_format == SAMPLEFORMAT_IEEEFP && (bits == 16 || bits == 32 || bits == 64))
    return bits == 64 ? Type::float64 : Type::float32;
  if ((sample_format != SAMPLEFORMAT_UINT && sample_format != SAMPLEFORMAT_INT && sample_format != SAMPLEFORMAT_VOID) ||
      bits < 1 || bits > 64) {
    fail("has samples of format ", sample_format, " with ", bits,
         " bits, but a field holds integers or floats of up to 64 bits");
  }
  if (bits == 1) return Type::boolean;
  return *type_named(
      text(sample_format == SAMPLEFORMAT_INT ? "int" : "uint", std::bit_ceil(std::max<unsigned>(bits, 8))));
}

std::string PageShape::describe() const {
  return text(height, " by ", width, " pixels of ", samples, " x ", type_name(type()));
}

void Series::take_pages(const std::vector<Index>& numbers, double named) {
  constexpr double most_images = 1 << 24;
  for (const Index number : numbers) pages.emplace_hint(pages.end(), std::ssize(pages), number);
  if (!(named > static_cast<double>(numbers.size()))) return;
  if (numbers.size() > 1 || named > most_images)
    fail("is inconsistent: its description names ", named, " images, but it has ", numbers.size());
  following = static_cast<Index>(named);
}

std::vector<Index> full_pages(const std::vector<Page>& pages, Index first, Index end) {
  std::vector<Index> numbers;
  for (Index number = first; number < end; ++number) {
    if (number == first || !pages[number].reduced) numbers.push_back(number);
  }
  return numbers;
}

Series plain_series(const std::vector<Page>& pages, const ReadOptions& options) {
  std::map<PageShape, std::size_t> places;
  std::vector<std::vector<Index>> groups;
  for (const Index number : full_pages(pages, 0, std::ssize(pages))) {
    const auto [place, added] = places.try_emplace(pages[number].shape, groups.size());
    (added ? groups.emplace_back() : groups[place->second]).push_back(number);
  }
  if (groups.size() > 1 && !options.series && options.open_choices == nullptr) {
    fail("is not one stack: page 0 has ", pages[0].shape.describe(), ", but page ", groups[1][0], " has ",
         pages[groups[1][0]].shape.describe(), "; 'series' chooses the pages of one shape, from 0 to ",
         groups.size() - 1);
  }
  Series series;
  series.take_pages(groups[choose_index(options, "series", std::ssize(groups))]);
  series.axes = {{'Z', series.images()}};
  return series;
}

Selection select_images(const Series& series, Index samples, const ReadOptions& options) {
  struct Run {
    Index length = 1, step = 1;
  } channels, slices, frames;
  Index step = 1;
  for (auto axis = series.axes.rbegin(); axis != series.axes.rend(); step *= axis++->length)
    (axis->role == 'C' ? channels : (axis->role == 'T' ? frames : slices)) = Run{axis->length, step};
  Selection chosen{.frames_as_slices = !options.frame && slices.length == 1 && frames.length > 1};
  // The pages of a plain stack may serve as frames, too.
  if (chosen.frames_as_slices || (options.frame && frames.length == 1 && series.axes.size() == 1))
    std::swap(slices, frames);

  const Index channel = choose_index(options, "channel", channels.length * samples);
  const Index first = choose_index(options, "frame", frames.length) * frames.step + channel / samples * channels.step;
  chosen.sample = channel % samples;
  for (Index z = 0; z < slices.length; ++z) {
    const Index image = chosen.images.emplace_back(first + z * slices.step);
    if (series.following > 0 || series.pages.contains(image)) continue;
    if (series.other_file.empty())
      fail("is incomplete: it lacks slice ", z, " of the ", slices.length, " that it describes");
    fail("is one file of a set, and has other planes in ", series.other_file,
         "; read the set as slices, with a pattern or a list, or save the image in one file");
  }
  return chosen;
}

}  // namespace tessella::detail
