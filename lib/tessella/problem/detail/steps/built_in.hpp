#pragma once

#include "tessella/problem/step_kind.hpp"

// The built-in kinds of step. A new one is a file in this folder or below it, and its line here.
#define TESSELLA_STEP_FILES(FILE) \
  FILE(morphology)                \
  FILE(distances)                 \
  FILE(filters)                   \
  FILE(local)                     \
  FILE(label)                     \
  FILE(measure)                   \
  FILE(reconstruct)               \
  FILE(threshold)                 \
  FILE(update)                    \
  FILE(solve)                     \
  FILE(permute)                   \
  FILE(crop)                      \
  FILE(resize)                    \
  FILE(project)                   \
  FILE(reduce)                    \
  FILE(probe)                     \
  FILE(histogram)                 \
  FILE(scalars)                   \
  FILE(read)                      \
  FILE(write)                     \
  FILE(preview)                   \
  FILE(checkpoint)

namespace tessella::detail {

using StepKinds = std::vector<StepKind>;

#define TESSELLA_DECLARE(file) StepKinds file##_steps();
TESSELLA_STEP_FILES(TESSELLA_DECLARE)
#undef TESSELLA_DECLARE

/// Those, and the loops.
const StepKinds& built_in_steps();
/// The first step in each pass of an evolve. Its keys are the evolve's rates.
const StepKind& rates_step();

inline const StepKey input_key{"input", "the field to read", true, KeyType::input};
inline const StepKey output_key{"output", "the field to make or replace; it may be the input", true, KeyType::output};
inline const StepKey periodic_key{"boundary", "only periodic axes matter; default: the fields' own", false,
                                  KeyType::boundary};
inline const StepKey boundary_key{"boundary", "what lies outside; default: the input's own", false, KeyType::boundary};
inline const StepKey name_key{"name", "the result's name", true, KeyType::result};
inline const StepKey where_key{"where", "a condition that picks the cells", false, KeyType::formula};
inline const StepKey file_key{
    "file", "relative to the output folder; {step}, {step:04}, {t}, loop variables and {f.stem} may stand in it", true,
    KeyType::file};
inline const StepKey every_key{"every", "inside a repeat or an evolve: run when step + 1 divides by this", false,
                               KeyType::formula};

}  // namespace tessella::detail
