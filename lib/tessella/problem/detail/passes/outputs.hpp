#pragma once

#include "tessella/problem/detail/passes/trace.hpp"

namespace tessella::detail {

/// Who writes which file. The pass uses it for the names that it can foresee, and the run for all.
class OutputClaims {
 public:
  /// Throws if the write would replace what another has written.
  void claim(const Step& step, const FileOutput& output, const Path& path, const LoopValues& loops);

 private:
  struct Claim {
    const Step* step;
    FileOutput::Kind kind;
    std::string content;
    LoopValues loops;
  };

  /// A Zarr is replaced with all that it holds.
  void require_apart(const Path& normal) const;

  std::map<Path, Claim> claims_;
};

}  // namespace tessella::detail
