#pragma once

#include "tessella/formula/detail/ir/program.hpp"

// The source of a host kernel, which computes a run of rows in vectors. Everything here is in the order of `RowLayout`.
namespace tessella::detail {

/// What a kernel is called with. A macro, so that the kernel's source can quote it.
#define TESSELLA_ROWS_ARGUMENTS                                                                          \
  struct RowsArguments {                                                                                 \
    const void* const* sources; /* for each source, then for each input's upcoming cells, at index 0 */  \
    const long long* pitches;   /* from each of those to its next row, in bytes */                       \
    void* const* targets;       /* for each output, at index 0 */                                        \
    long long target_pitch;     /* in cells */                                                           \
    const double* doubles;      /* the uniforms, then the ghosts' numbers */                             \
    const float* floats;        /* the same, rounded */                                                  \
    long long rows, begin, end; /* the indices along a row */                                            \
    long long length;           /* of the grid's rows */                                                 \
    long long global[3];        /* in logical order: the whole grid's cell at the first row's index 0 */ \
    long long pace;             /* the upcoming cells to fetch for each vector */                        \
    bool streams;                                                                                        \
  };
TESSELLA_ROWS_ARGUMENTS

/// Returns a bit for each output that had a value which is not finite.
using RowsFunction = unsigned (*)(const RowsArguments&);

struct RowLayout {
  Order order;
  std::vector<Type> inputs;  ///< as the sources hold them
  /// Whether rows end at the grid's faces. Otherwise their ghost cells are written out.
  bool has_faces;
  Index lanes = 0;
};

/// A row of an input that a row of results reads.
struct RowSource {
  int field;
  Index plane, row;

  friend auto operator<=>(const RowSource&, const RowSource&) = default;
};

struct RowCode {
  std::string source;
  std::vector<RowSource> sources;
  std::vector<double> ghost_numbers;  ///< their shifts and factors
};

RowCode row_code(const GridJob& job, const Program& program, const RowLayout& layout);

}  // namespace tessella::detail
