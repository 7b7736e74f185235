#include <dlfcn.h>

#include <cstdlib>

#include "tessella/core/detail/cache.hpp"
#include "tessella/core/detail/device.hpp"
#include "tessella/core/detail/text.hpp"
#include "tessella/formula/detail/generated.hpp"

// NVRTC and the Cuda driver are found at run time, so that neither is needed to build or to start.
namespace tessella::detail {
namespace {

void* open_first(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (void* library = dlopen(name, RTLD_NOW | RTLD_LOCAL)) return library;
  }
  return nullptr;
}

void* nvrtc() {
  const char* chosen = std::getenv("TESSELLA_NVRTC");
  static void* const library =
      chosen != nullptr ? open_first({chosen}) : open_first({"libnvrtc.so.12", "libnvrtc.so.13", "libnvrtc.so"});
  return library;
}

void* driver() {
  static void* const library = open_first({"libcuda.so.1"});
  return library;
}

/// Calls a function of either library; both return 0 for success. The arguments' types must be the function's.
template <class... Arguments>
bool call(void* library, const char* name, Arguments... arguments) {
  const auto function = reinterpret_cast<int (*)(Arguments...)>(dlsym(library, name));
  return function != nullptr && function(arguments...) == 0;
}

std::string compile_source(const std::string& source, const std::string& architecture) {
  void* program = nullptr;
  if (!call(nvrtc(), "nvrtcCreateProgram", &program, source.c_str(), "formula.cu", 0, nullptr, nullptr)) return {};
  const char* options[] = {architecture.c_str(), "--fmad=false", "--std=c++17"};
  std::string image;
  if (std::size_t size = 0;
      call(nvrtc(), "nvrtcCompileProgram", program, 3, options) && call(nvrtc(), "nvrtcGetCUBINSize", program, &size)) {
    image.resize(size);
    call(nvrtc(), "nvrtcGetCUBIN", program, image.data());
  }
  call(nvrtc(), "nvrtcDestroyProgram", &program);
  return image;
}

}  // namespace

bool RuntimeKernel::available() { return driver() != nullptr && nvrtc() != nullptr; }

std::shared_ptr<const RuntimeKernel> RuntimeKernel::build(const Space& space, const std::string& source) {
  int major = 0;
  int minor = 0;
  call(nvrtc(), "nvrtcVersion", &major, &minor);
  const std::string architecture = text("--gpu-architecture=sm_", hardware_of(space).architecture);
  const std::string key = text(major, ".", minor, architecture, "\n", source);
  std::string image = read_cached("kernels", key).value_or("");
  if (image.empty()) {
    image = compile_source(source, architecture);
    if (image.empty()) return nullptr;
    write_cached("kernels", key, image);
  }
  void* module = nullptr;
  void* function = nullptr;
  if (!call(driver(), "cuModuleLoadData", &module, image.data())) return nullptr;
  call(driver(), "cuModuleGetFunction", &function, module, "formula");
  return std::make_shared<const RuntimeKernel>(module, function);
}

RuntimeKernel::~RuntimeKernel() { call(driver(), "cuModuleUnload", module_); }

void RuntimeKernel::launch(const Space& space, Index blocks, const Index3& threads, void* argument) const {
  using Launch =
      int (*)(void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void*, void**, void**);
  static const auto launch_kernel = reinterpret_cast<Launch>(dlsym(driver(), "cuLaunchKernel"));
  const auto narrow = [](Index count) { return static_cast<unsigned>(count); };
  const int status = launch_kernel(function_, narrow(blocks), 1, 1, narrow(threads[2]), narrow(threads[1]),
                                   narrow(threads[0]), 0, space.stream(), &argument, nullptr);
  if (status != 0) fail("a generated kernel failed to launch, with Cuda error ", status);
}

}  // namespace tessella::detail
