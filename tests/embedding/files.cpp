// A host code that uses tessella::io alone.
#include <cstdio>
#include <tessella/io/io.hpp>

int main(int argc, char** argv) {
  const Kokkos::ScopeGuard guard(argc, argv);
  const Kokkos::DefaultExecutionSpace exec;
  const Kokkos::View<float**> image("image", 30, 40);
  Kokkos::deep_copy(Kokkos::subview(image, 10, 20), 9.0F);
  tessella::write(exec, "image.tif", image);

  const tessella::ArrayInfo info = tessella::describe("image.tif");
  const Kokkos::View<double**> again("again", info.shape[0], info.shape[1]);
  tessella::read(exec, "image.tif", again);
  tessella::write(exec, "image.h5", again, {.dataset = "image", .info = info});

  double cell = 0;
  Kokkos::deep_copy(cell, Kokkos::subview(again, 10, 20));
  std::printf("%s, cell %g\n", info.cells_text().c_str(), cell);
  return cell == 9 ? 0 : 1;
}
