// The stencils as a user would write them by hand, for compiled_loops.py. Each array is a cube of side `n` with a halo
// of zeros, whose width is the stencil's reach.
#include <algorithm>

namespace {

/// Calls `update(cell)` for each cell within the halo. Strips of rows march through the planes, for the cache's sake.
template <class Update>
void each_cell(long n, long halo, const Update& update) {
  constexpr long strip = 32;
#pragma omp parallel for
  for (long top = halo; top < n - halo; top += strip) {
    for (long z = halo; z < n - halo; ++z) {
      for (long y = top; y < std::min(top + strip, n - halo); ++y) {
#pragma GCC ivdep
        for (long x = halo; x < n - halo; ++x) update((z * n + y) * n + x);
      }
    }
  }
}

inline float around(const float* u, long n, long d) {
  return u[-d] + u[d] + u[-d * n] + u[d * n] + u[-d * n * n] + u[d * n * n];
}

constexpr int velocities = 19;
/// The opposite of number q is 18 - q.
constexpr int c[velocities][3] = {{-1, -1, 0}, {-1, 0, -1}, {-1, 0, 0}, {-1, 0, 1}, {-1, 1, 0}, {0, -1, -1}, {0, -1, 0},
                                  {0, -1, 1},  {0, 0, -1},  {0, 0, 0},  {0, 0, 1},  {0, 1, -1}, {0, 1, 0},   {0, 1, 1},
                                  {1, -1, 0},  {1, 0, -1},  {1, 0, 0},  {1, 0, 1},  {1, 1, 0}};

}  // namespace

extern "C" void heat(long n, float diffusion, const float* u, float* next) {
  each_cell(n, 1, [=](long i) { next[i] = (1 - 6 * diffusion) * u[i] + diffusion * around(u + i, n, 1); });
}

/// `other` holds the time level before `u`, and takes the next.
extern "C" void wave(long n, float dt, const float* u, float* other, const float* velocity) {
  each_cell(n, 4, [=](long i) {
    const float laplacian = -205.0F / 24 * u[i] + 8.0F / 5 * around(u + i, n, 1) - 1.0F / 5 * around(u + i, n, 2) +
                            8.0F / 315 * around(u + i, n, 3) - 1.0F / 560 * around(u + i, n, 4);
    other[i] = 2 * u[i] - other[i] + (velocity[i] * dt) * (velocity[i] * dt) * laplacian;
  });
}

/// The populations lie one behind the other.
extern "C" void lattice(long n, float rate, const float* f, float* next, const float* solid) {
  const long cells = n * n * n;
  each_cell(
      n, 1, [=](long i) __attribute__((always_inline)) {
        float arriving[velocities];
        float density = 0;
        float momentum[3] = {};
#pragma GCC unroll 19
        for (int q = 0; q < velocities; ++q) {
          const long source = i - (c[q][0] * n + c[q][1]) * n - c[q][2];
          const float bounced = f[(velocities - 1 - q) * cells + i];
          const float streamed = f[q * cells + source];
          arriving[q] = solid[source] != 0 ? bounced : streamed;
          density += arriving[q];
#pragma GCC unroll 3
          for (int axis = 0; axis < 3; ++axis) momentum[axis] += static_cast<float>(c[q][axis]) * arriving[q];
        }
#pragma GCC unroll 19
        for (int q = 0; q < velocities; ++q) {
          constexpr float weights[] = {1.0F / 3, 1.0F / 18, 1.0F / 36};
          float along = 0;
#pragma GCC unroll 3
          for (int axis = 0; axis < 3; ++axis) along += static_cast<float>(c[q][axis]) * momentum[axis];
          const float weight = weights[c[q][0] * c[q][0] + c[q][1] * c[q][1] + c[q][2] * c[q][2]];
          next[q * cells + i] = arriving[q] + rate * (weight * (density + 3 * along) - arriving[q]);
        }
      });
}
