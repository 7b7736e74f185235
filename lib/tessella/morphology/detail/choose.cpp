#include "tessella/morphology/detail/choose.hpp"

namespace tessella::detail {

std::vector<Stage> choose_stages(const Pass& pass, const Morphology& what) {
  const bool tiles = what.kernels != Kernels::direct && suits_height_tiles(pass);
  return {{tiles ? plan_height_tiles(pass) : plan_direct(pass), pass.out_type, pass.window.reach()}};
}

Stage median_stage(const Pass&, const Morphology&) { fail("the median is not implemented"); }
OperationPtr plan_paraboloid(const Job&, const Morphology&, const std::vector<bool>&) { fail("paraboloids are not implemented"); }

}  // namespace tessella::detail
