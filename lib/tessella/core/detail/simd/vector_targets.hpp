#pragma once

// Comes before Highway's headers. SSSE3 would add a copy of each kernel for processors older than 2009. Register tiles
// are arrays of vectors, which the sizeless vectors of SVE and RISC-V cannot form; Arm uses NEON.
#ifndef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#endif
