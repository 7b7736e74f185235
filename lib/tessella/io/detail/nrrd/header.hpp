#pragma once

#include <iomanip>
#include <map>
#include <sstream>

#include "tessella/core/detail/text.hpp"
#include "tessella/io/detail/format.hpp"
#include "tessella/io/detail/words.hpp"

// Teem's "nearly raw raster data". Its header lists the fastest axis first.
namespace tessella::detail {

class NrrdHeader {
 public:
  explicit NrrdHeader(const InputFile& file) {
    const std::string start = file.peek(0, longest_header);
    if (!start.starts_with("NRRD000"))
      fail(start.empty() ? "is empty" : "is not an NRRD file: it does not begin as one");
    while (bytes < start.size()) {
      const std::size_t end = std::min(start.find('\n', bytes), start.size());
      const std::string_view line = trimmed(std::string_view(start).substr(bytes, end - bytes));
      bytes = end + 1;
      if (line.empty()) return;
      const std::size_t colon = line.find(':');
      if (line.starts_with('#') || colon == std::string_view::npos) continue;
      const bool is_pair = line.substr(colon).starts_with(":=");  // a program's own
      if (is_pair && !line.starts_with("tessella_")) continue;
      std::string key = lower_case(std::string(line.substr(0, colon)));
      std::erase(key, ' ');
      fields_[key] = trimmed(line.substr(colon + (is_pair ? 2 : 1)));
    }
    if (!has("datafile")) fail("is cut off in its header");
  }

  /// Keys have no spaces.
  bool has(const std::string& key) const { return fields_.contains(key); }
  const std::string& at(const std::string& key) const {
    if (!has(key)) fail("has a damaged NRRD header: it lacks '", key, "'");
    return fields_.at(key);
  }

  template <class T>
  std::vector<T> numbers(const std::string& key) const {
    std::vector<T> result;
    for (const std::string_view word : has(key) ? words_of(at(key), " \t(),") : std::vector<std::string_view>{}) {
      if (word == "none") continue;
      const auto number = number_in<T>(word);
      if (!number) fail("has a damaged NRRD header: ", in_quotes(word), " cannot stand in '", key, "'");
      result.push_back(*number);
    }
    return result;
  }

  Index whole(const std::string& key, Index least) const {
    const auto given = numbers<Index>(key);
    if (given.size() > 1 || (!given.empty() && given[0] < least))
      fail("has a damaged NRRD header: '", key, "' is ", in_quotes(at(key)));
    return given.empty() ? 0 : given[0];
  }

  /// One for each of `count` axes, without its quotes; empty ones if the key is missing.
  std::vector<std::string> words(const std::string& key, std::size_t count) const {
    std::vector<std::string> result(count);
    std::istringstream line(has(key) ? at(key) : "");
    for (std::string& word : result) line >> std::quoted(word);
    return result;
  }

  std::size_t bytes = 0;

 private:
  static constexpr std::size_t longest_header = std::size_t{4} << 20;
  std::map<std::string, std::string> fields_;
};

/// The step in space of each of `count` axes, where it has one.
std::vector<std::optional<WorldVector>> nrrd_directions(const NrrdHeader& header, std::size_t count);
/// Calibrates a field that has the `kept` ones of `count` axes, the fastest first.
void read_nrrd_geometry(const NrrdHeader& header, const std::vector<std::size_t>& kept, std::size_t count,
                        FileInfo& info);
/// The header's lines from `space` to the notes.
std::string nrrd_geometry(const Calibration& calibration, int rank);

}  // namespace tessella::detail
