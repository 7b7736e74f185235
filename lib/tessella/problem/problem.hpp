#pragma once

// Problem files inside a Kokkos program.
#include "tessella/core/detail/array/views.hpp"
#include "tessella/problem/run.hpp"
