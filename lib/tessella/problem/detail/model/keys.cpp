#include "tessella/problem/detail/model/keys.hpp"

#include <algorithm>

#include "tessella/core/detail/text.hpp"
#include "tessella/formula/detail/parse/syntax.hpp"

namespace tessella::detail {

using enum KeyType;

const std::vector<StepKey>& problem_keys() {
  static const std::vector<StepKey> keys{
      {"version", "of the problem format; a higher one than tessella's is refused", false},
      {"execution", "where and how the problem runs", false},
      {"grid", "what a field does not say or bring", false},
      {"parameters", "names for numbers; --set changes them", false},
      {"define", "names for formulas, functions and tables; each may use those above it", false},
      {"fields", "the arrays that the problem begins with", false},
      {"steps", "what is done, in order", false}};
  return keys;
}

const std::vector<StepKey>& execution_keys() {
  static const std::vector<StepKey> keys{
      {"space", "auto (default), openmp, cuda or serial", false, word},
      {"layout", "right (default) or left; changes speed only", false, word},
      {"tile", "auto (default), or a side for each axis; changes speed only", false, numbers},
      {"block_steps", "auto (default), or the passes of a repeat to take at once; changes speed only", false, formula},
      {"decomposition", "auto (default), or the ranks along each axis; changes speed only", false, numbers},
      {"kernels", "auto (default), or portable: the short kernels on Views; changes speed only", false, word},
      {"flush_subnormals", "true makes the host treat subnormal numbers as 0", false, flag}};
  return keys;
}

const std::vector<StepKey>& grid_keys() {
  static const std::vector<StepKey> keys{{"shape", "the length of each axis", false, numbers},
                                         {"spacing", "the distance between cells; default 1", false, numbers},
                                         {"origin", "the first cell's position; default 0", false, numbers},
                                         {"boundary", "what lies outside; default reflect", false, boundary}};
  return keys;
}

const std::vector<StepKey>& definition_keys() {
  static const std::vector<StepKey> keys{
      {"formula", "what the name stands for", true, formula},
      {"boundary", "what lies outside; default: what the formula gives there", false, boundary}};
  return keys;
}

void add_interval_key(StepKind& kind) {
  const auto has = [&](const char* name) { return std::ranges::count(kind.keys, name, &StepKey::name) > 0; };
  if (has("every") && !has("interval"))
    kind.keys.push_back({"interval", "inside an evolve: run at the multiples of this time", false, interval});
}

const std::vector<StepKey>& file_option_keys() {
  static const std::vector<StepKey> keys{
      {"format", "the file's format, where its extension does not tell", false, word},
      {"dataset", "HDF5, VTKHDF, npz, Zarr: the array to read, if there are several", false, word},
      {"channel", "the channel to read, from 0", false, formula},
      {"frame", "the time point to read, from 0", false, formula},
      {"series", "TIFF: the series or stage position to read, from 0", false, formula},
      {"pyramid_level", "Zarr: the level to read, from 0, which is the finest", false, formula},
      {"from", "the first cell of the box to read; default 0", false, numbers},
      {"to", "its end, exclusive; default: the file's shape", false, numbers},
      {"convert_to", "a unit, such as um, to convert the spacing and the origin to", false, word},
      {"calibration", "apply (default), or raw: the stored numbers, without scaling or gaps", false, word},
      {"byte_order", "raw: little (default) or big", false, word},
      {"skip_bytes", "raw: the bytes before the first cell", false, formula},
      {"column", "CSV: the one column to read, by its name or its number from 0", false, word},
      {"delimiter", "CSV: comma, semicolon, tab or space, where the file does not show it", false, word},
      {"decimal", "CSV: point or comma, where the file does not show it", false, word},
      {"skip_rows", "CSV: the lines at the top to leave out", false, formula}};
  return keys;
}

const std::vector<StepKey>& field_keys() {
  static const std::vector<StepKey> keys = [] {
    std::vector<StepKey> all{
        {"file", "an array file; or slices, as a folder, a pattern with * or a list; relative to the problem file",
         false, words},
        {"values", "nested lists of numbers", false, cells},
        {"like", "another field, whose shape, spacing, origin and periodic axes it takes", false, input},
        {"init", "a number or a formula of positions; default 0", false, formula},
        {"components", "so many fields NAME_0, NAME_1, ..., which formulas call NAME(0), NAME(1), ...", false, numbers},
        {"type", "bool, int8 to int64, uint8 to uint64, float32 or float64; default: the file's, else float64", false,
         word},
        {"shape", "the length of each axis; default: the file's or the values', else the grid's", false, numbers},
        {"spacing", "the distance between cells; default: the file's, else the grid's, else 1", false, numbers},
        {"origin", "the first cell's position; default: the file's, else the grid's, else 0", false, numbers},
        {"length_unit", "of the spacing, such as um; default: the file's", false, word},
        {"boundary", "what lies outside; default: the grid's, else reflect", false, boundary}};
    all.insert(all.begin() + 1, file_option_keys().begin(), file_option_keys().end());
    return all;
  }();
  return keys;
}

std::vector<std::string> names_of(const std::vector<StepKey>& keys) {
  std::vector<std::string> names(keys.size());
  std::ranges::transform(keys, names.begin(), &StepKey::name);
  return names;
}

const StepKind& kind_named(const std::vector<StepKind>& kinds, const std::string& name) {
  std::vector<std::string> names;
  for (const StepKind& kind : kinds) {
    if (kind.name == name) return kind;
    names.push_back(kind.name);
  }
  const std::string hint = suggestion(name, names);
  fail("unknown step '", name, "'", hint.empty() ? "; the steps are " + joined(names) : hint);
}

}  // namespace tessella::detail
