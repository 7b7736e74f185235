#pragma once

// All of tessella::tessella.
#include "tessella/arrays/copy.hpp"
#include "tessella/arrays/for_each.hpp"
#include "tessella/arrays/for_each_tile.hpp"
#include "tessella/arrays/reduce.hpp"
#include "tessella/arrays/transform.hpp"
#include "tessella/core/tiles.hpp"
#include "tessella/morphology/distance.hpp"
#include "tessella/morphology/morphology.hpp"
#include "tessella/stencil/apply_stencil.hpp"
#include "tessella/stencil/filters.hpp"
#include "tessella/version.hpp"
