#pragma once

#include <array>
#include <functional>
#include <optional>
#include <set>
#include <variant>
#include <vector>

#include "tessella/core/boundary.hpp"
#include "tessella/formula/detail/parse/definitions.hpp"
#include "tessella/morphology/detail/plan/element_spec.hpp"
#include "tessella/problem/detail/model/place.hpp"

// The values that a key can have. Numbers stay formulas, as they may vary with loops and results.
namespace tessella::detail {

inline constexpr Index longest_axis = Index{1} << 56;

struct Word : Place {
  std::string word{};

  /// The number of this word among `words`. `what` is such as "a unit".
  int choice(const std::vector<std::string>& words, std::string_view what) const;
  bool flag() const;
};

struct Formula : Word {
  Syntax syntax{};
  std::optional<long double> literal{};  ///< a plain number, with all 64 bits of a whole one

  /// Runs `work`, and shows a FormulaError from it with a caret under the text, and under that of each definition
  /// on the way to it.
  void with_caret(const std::function<void()>& work) const;
  /// The name, if the formula is nothing else.
  std::string bare_name() const;
};

/// As it is written.
Formula formula_from(const Word& word);
Formula formula_from(const Word& word, const Definitions& definitions, const IndexValues& indices = {});
/// Throws unless the value is whole, but for rounding, and in the range.
Index whole_from(const Place& place, long double value, Index least, Index most);

/// A list, or one value that stands for all.
template <class Item>
struct ListOf : Place {
  std::vector<Item> items{};
  bool is_list = false;
};
using WordList = ListOf<Word>;
using NumberList = ListOf<Formula>;

/// A face's value that is no plain number. Equal ones are one object.
struct FaceFormula : Formula {
  std::string key{};  ///< by which a checkpoint names it
};

struct FaceValue {
  Rule rule;
  std::vector<Formula> numbers{};  ///< its value, if it has one, and then a Robin face's a and b
  const FaceFormula* formula = nullptr;
};
struct AxisFaces {
  std::optional<Word> axis;  ///< if the boundary names its axes
  std::array<FaceValue, 2> faces;
};
using BoundaryValue = ListOf<AxisFaces>;

/// Nested lists, or a field's name.
struct CellsValue : Place {
  std::optional<Word> field{};
  int rank = 0;
  Index3 shape{1, 1, 1};
  std::vector<Formula> numbers{};
};

/// Positions: a file's, listed ones, or `count` on the line between two that are listed.
struct PointsValue : Place {
  std::optional<Word> file{};
  CellsValue listed{};
  std::optional<Formula> count{};
};

struct ElementValue : Place {
  ElementSpec::Kind kind = ElementSpec::Kind::box;
  NumberList size{};
  std::optional<Place> physical{};  ///< where it says that the size is not in cells
  std::optional<Formula> height{};
  std::optional<CellsValue> footprint{}, heights{};
  std::optional<NumberList> origin{};
};
/// In the order of ElementSpec::Kind, whose last has two.
const std::vector<std::string>& element_kinds();

/// A path or a title, in which {name} or {name:04} stands for a loop variable, a parameter or a result.
struct FilePattern : Word {
  struct Part {
    std::string before{};
    std::string name{};  ///< empty in the last
    std::size_t width = 0;
    std::string piece{};  ///< of a file's path, as in {f.stem}
  };
  std::vector<Part> parts{};
};

using FilePatterns = ListOf<FilePattern>;

using KeyValue = std::variant<Word, WordList, Formula, NumberList, BoundaryValue, CellsValue, ElementValue, FilePattern,
                              PointsValue, FilePatterns>;

/// The names that a formula refers to; or a part of it, with its operands.
std::set<std::string> names_in(const Syntax& syntax, int part = -1);

}  // namespace tessella::detail
