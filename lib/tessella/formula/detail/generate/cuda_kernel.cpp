#include <dlfcn.h>

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "tessella/core/detail/gpu/device.hpp"
#include "tessella/core/detail/text.hpp"
#include "tessella/formula/detail/generate/generated.hpp"

// NVRTC and the Cuda driver are found at run time, so that neither is needed to build or to start.
namespace tessella::detail {
namespace {

void* open_library(const std::string& name) { return dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL); }

std::vector<std::string> nvrtc_names() {
  if (const char* chosen = std::getenv("TESSELLA_NVRTC")) return {chosen};
  return {text("libnvrtc.so.", cuda_release()), "libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so"};
}

void* driver() {
  static void* const library = open_library("libcuda.so.1");
  return library;
}

/// Calls a function of either library; both return 0 for success. The arguments' types must be the function's.
template <class... Arguments>
bool call(void* library, const char* name, Arguments... arguments) {
  const auto function = reinterpret_cast<int (*)(Arguments...)>(dlsym(library, name));
  return function != nullptr && function(arguments...) == 0;
}

/// The first NVRTC that can compile for this architecture.
void* nvrtc_for(int architecture) {
  for (const std::string& name : nvrtc_names()) {
    void* library = open_library(name);
    int count = 0;
    if (library == nullptr || !call(library, "nvrtcGetNumSupportedArchs", &count)) continue;
    std::vector<int> known(count);
    call(library, "nvrtcGetSupportedArchs", known.data());
    if (std::count(known.begin(), known.end(), architecture) > 0) return library;
  }
  throw GenerationError(text("no NVRTC here knows sm_", architecture, "; TESSELLA_NVRTC can name one that does"));
}

std::pair<int, int> version_of(void* nvrtc) {
  std::pair<int, int> version;
  call(nvrtc, "nvrtcVersion", &version.first, &version.second);
  return version;
}

/// Releases of Cuda differ in their maths library: 13 rounds asinh and several others unlike 12.
void require_same_maths(const Space& space, const Program& program) {
  if (std::ranges::none_of(program.instructions, is_approximated, &Instruction::op)) return;
  const int release = version_of(nvrtc_for(hardware_of(space).architecture)).first;
  if (release == cuda_release()) return;
  throw GenerationError(text("NVRTC ", release, " may round functions such as exp and sin unlike Cuda ", cuda_release(),
                             ", which built tessella; TESSELLA_NVRTC can name libnvrtc.so.", cuda_release()));
}

std::string compile_source(void* nvrtc, const std::string& source, const std::string& architecture) {
  void* program = nullptr;
  call(nvrtc, "nvrtcCreateProgram", &program, source.c_str(), "formula.cu", 0, nullptr, nullptr);
  const auto fetch = [&](const char* size_call, const char* bytes_call) {
    std::size_t size = 0;
    call(nvrtc, size_call, program, &size);
    std::string bytes(size, '\0');
    if (size > 0) call(nvrtc, bytes_call, program, bytes.data());
    return bytes;
  };
  const char* options[] = {architecture.c_str(), "--fmad=false", "--std=c++17"};
  const bool compiled = call(nvrtc, "nvrtcCompileProgram", program, 3, options);
  std::string image = compiled ? fetch("nvrtcGetCUBINSize", "nvrtcGetCUBIN") : "";
  const std::string log = fetch("nvrtcGetProgramLogSize", "nvrtcGetProgramLog");
  call(nvrtc, "nvrtcDestroyProgram", &program);
  if (image.empty()) throw GenerationError("NVRTC failed: " + log.substr(0, lesser(log.find('\n'), log.find('\0'))));
  return image;
}

}  // namespace

bool CudaKernel::available() {
  static const bool found = driver() != nullptr && std::ranges::any_of(nvrtc_names(), open_library);
  return found;
}

KernelCompiler CudaKernel::compiler(const Space& space) {
  void* const nvrtc = nvrtc_for(hardware_of(space).architecture);
  const std::string architecture = text("--gpu-architecture=sm_", hardware_of(space).architecture);
  const auto [major, minor] = version_of(nvrtc);
  return {text("NVRTC ", major, ".", minor, " ", architecture),
          [=](const std::string& source) { return compile_source(nvrtc, source, architecture); }};
}

std::shared_ptr<const CudaKernel> CudaKernel::build(const GridJob& job, const Program& program,
                                                    const std::string& source, Index shared_bytes) {
  require_same_maths(job.space, program);
  if (job.sources != nullptr) {
    job.sources->push_back(source);
    return nullptr;
  }
  const Space& space = job.space;
  const KernelCompiler nvrtc = compiler(space);
  const std::string image = nvrtc.image(source);
  void* module = nullptr;
  void* function = nullptr;
  select_device(space);
  if (!call(driver(), "cuModuleLoadData", &module, image.data()))
    throw GenerationError(text("the Cuda driver does not load what ", nvrtc.target, " made"));
  call(driver(), "cuModuleGetFunction", &function, module, "formula");
  auto kernel = std::make_shared<const CudaKernel>(module, function, shared_bytes);
  constexpr int most_dynamic_shared_bytes = 8;
  if (!call(driver(), "cuFuncSetAttribute", function, most_dynamic_shared_bytes, static_cast<int>(shared_bytes)))
    throw GenerationError(text("this GPU gives no kernel ", shared_bytes, " bytes of shared memory"));
  return kernel;
}

CudaKernel::~CudaKernel() { call(driver(), "cuModuleUnload", module_); }

int CudaKernel::blocks_at_once(Index threads) const {
  int blocks = 0;
  call(driver(), "cuOccupancyMaxActiveBlocksPerMultiprocessor", &blocks, function_, static_cast<int>(threads),
       static_cast<std::size_t>(shared_bytes_));
  return greater(blocks, 1);
}

void CudaKernel::launch(const GridJob& job, const Order& order, const Call& call, const Launch& launch) const {
  std::uint64_t words[23 + 13 * most_inputs + most_outputs];
  std::uint64_t* word = words;
  const auto put = [&](auto value) { *word++ = std::bit_cast<std::uint64_t>(value); };
  const Box3 box = order(call.out[0].box);
  for (const Index3& triple : {box.begin, box.end, launch.blocks}) std::for_each_n(triple.values, 3, put);
  put(launch.planes);
  put(launch.partials);
  put(call.uniforms);
  put(call.watch.first);
  put(call.watch.tick);
  for (const Index3& triple : {job.placement.origin, job.placement.seam, job.placement.jump})
    std::for_each_n(triple.values, 3, put);
  for (const Array& array : call.in) put(first_address(array));
  if (call.in.empty()) put(Index{0});
  for (const Array& array : call.out) put(first_address(array));
  for (const GridInput& input : job.inputs) {
    for (const int axis : order.logical) {
      put(input.edges.axes[axis].low_value);
      put(input.edges.axes[axis].high_value);
    }
  }
  for (const GridInput& input : job.inputs) {
    for (int face = 0; face < 6 && has_robin_face(input); ++face)
      put(input.edges.axes[order.logical[face / 2]].weight(face % 2 == 1));
  }

  using Start =
      int (*)(void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void*, void**, void**);
  static const auto start = reinterpret_cast<Start>(dlsym(driver(), "cuLaunchKernel"));
  const auto narrow = [](Index count) { return static_cast<unsigned>(count); };
  const Index3& threads = launch.threads;
  void* argument = words;
  select_device(job.space);
  const int status = start(function_, narrow(launch.started_blocks > 0 ? launch.started_blocks : volume(launch.blocks)),
                           1, 1, narrow(threads[2]), narrow(threads[1]), narrow(threads[0]), narrow(shared_bytes_),
                           job.space.stream(), &argument, nullptr);
  if (status != 0) fail("a generated kernel failed to launch, with Cuda error ", status);
}

}  // namespace tessella::detail
