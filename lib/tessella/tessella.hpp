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
#include "tessella/regions/filters.hpp"
#include "tessella/regions/label.hpp"
#include "tessella/regions/levels.hpp"
#include "tessella/regions/measure.hpp"
#include "tessella/regions/reconstruct.hpp"
#include "tessella/stencil/apply_stencil.hpp"
#include "tessella/stencil/filters.hpp"
#include "tessella/version.hpp"
