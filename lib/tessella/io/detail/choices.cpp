#include <algorithm>
#include <numeric>

#include "tessella/core/detail/text.hpp"
#include "tessella/io/detail/format.hpp"
#include "tessella/io/detail/words.hpp"

// Which of a file's arrays, frames and channels a field gets.
namespace tessella::detail {

Index choose_index(const ReadOptions& options, const std::string& key, Index count) {
  const std::optional<Index>& given =
      key == "channel" ? options.channel : (key == "frame" ? options.frame : options.series);
  if (!given && count > 1) {
    if (options.open_choices == nullptr)
      fail("has ", count, " ", key, key == "series" ? "" : "s", "; choose one with '", key, "', from 0 to ", count - 1);
    options.open_choices->emplace_back(key, count);
  }
  if (given.value_or(0) >= count)
    fail("has no ", key, " ", given.value_or(0), count > 0 ? text(": they run from 0 to ", count - 1) : "");
  return given.value_or(0);
}

std::size_t choose_dataset(const std::vector<std::string>& names, const std::string& wanted) {
  constexpr std::size_t most_listed = 40;
  if (names.empty()) fail("holds no dataset");
  const std::size_t place = std::find(names.begin(), names.end(), wanted) - names.begin();
  if (wanted.empty() ? names.size() == 1 : place < names.size()) return wanted.empty() ? 0 : place;
  std::vector<std::string> listed(std::min(names.size(), most_listed));
  std::transform(names.begin(), names.begin() + std::ssize(listed), listed.begin(), in_quotes);
  if (listed.size() < names.size()) listed.push_back(text("and ", names.size() - listed.size(), " more"));
  fail(wanted.empty() ? "holds several datasets" : "has no dataset " + in_quotes(wanted),
       "; choose one with 'dataset': ", joined(listed));
}

std::vector<std::uint64_t> AxisChoice::kept_lengths(const std::vector<std::uint64_t>& all) const {
  std::vector<std::uint64_t> lengths(kept.size());
  std::ranges::transform(kept, lengths.begin(), [&](std::size_t place) { return all[place]; });
  return lengths;
}

AxisChoice choose_axes(const std::vector<std::uint64_t>& lengths, const ReadOptions& options,
                       std::optional<std::size_t> time) {
  AxisChoice choice;
  std::vector<std::size_t>& kept = choice.kept;
  kept.resize(lengths.size());
  std::iota(kept.begin(), kept.end(), 0);
  const auto pick = [&](std::size_t place, const char* key) {
    const auto length = static_cast<Index>(std::min<std::uint64_t>(lengths[place], highest<Index>));
    choice.picks[place] = key != nullptr ? choose_index(options, key, length) : 0;
    std::erase(kept, place);
  };
  const auto pick_channel = [&] {
    pick(lengths[kept.front()] < lengths[kept.back()] ? kept.front() : kept.back(), "channel");
  };
  const auto drop_single_axes = [&](std::size_t most) {
    for (const std::size_t place : std::vector(kept)) {
      if (kept.size() > most && lengths[place] == 1) pick(place, nullptr);
    }
  };
  if (time >= kept.size()) time.reset();
  if (time > 0U && !options.frame && kept.size() > 3) pick(time.value_or(0), "frame");
  if (options.frame && kept.size() > 1) pick(time.value_or(0), "frame");
  if (options.channel && options.channel != 0) drop_single_axes(4);
  if (options.channel && kept.size() == 5) pick(kept.front(), "frame");
  if (options.channel && kept.size() > 1) pick_channel();
  drop_single_axes(3);
  if (!options.frame && (kept.size() == 4 || kept.size() == 5)) {
    if (options.open_choices == nullptr && kept.size() == 4 && !options.channel)
      fail("holds an array of 4 axes; choose one of its ", lengths[kept.front()],
           " frames with 'frame', or give a 'channel'");
    pick(kept.front(), "frame");
  }
  if (!options.channel && kept.size() == 4) pick_channel();
  return choice;
}

}  // namespace tessella::detail
