#include "tessella/formula/detail/generate/host/host_kernel.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <thread>

#include "tessella/core/detail/exec/machine.hpp"
#include "tessella/core/detail/simd/rows.hpp"
#include "tessella/core/detail/text.hpp"

// The system's compiler makes a shared library of a kernel's source, in a private folder and without a shell.
namespace tessella::detail {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuse(const std::string& what, int error) {
  throw GenerationError(text(what, ": ", std::generic_category().message(error)));
}

/// The instructions of the interpreter's vector loops, so that both round alike.
std::vector<std::string> compiler_flags() {
  std::vector<std::string> flags{"-std=c++17",
                                 "-O2",
                                 "-ftree-vectorize",
                                 "-ffp-contract=off",
                                 "-fno-math-errno",
                                 "-fno-trapping-math",
                                 "-fno-strict-aliasing",
                                 "-fno-exceptions",
                                 "-fno-stack-protector",
                                 "-w",
                                 "-pipe",
                                 "-shared",
                                 "-fPIC",
                                 "-nostdlib",
                                 "-mavx2",
                                 "-mfma"};
  if (host_vector_bytes() == 64)
    flags.insert(flags.end(), {"-mavx512f", "-mavx512vl", "-mavx512dq", "-mavx512bw", "-mprefer-vector-width=512"});
  return flags;
}

class PrivateFolder {
 public:
  PrivateFolder() {
    std::error_code missing;
    std::string name = (fs::temp_directory_path(missing) / "tessella-XXXXXX").string();
    if (missing || mkdtemp(name.data()) == nullptr)
      refuse("no temporary folder can be made where TMPDIR leads, or without it in /tmp",
             missing ? missing.value() : errno);
    path_ = fs::absolute(name);
  }
  PrivateFolder(const PrivateFolder&) = delete;
  PrivateFolder& operator=(const PrivateFolder&) = delete;
  ~PrivateFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  std::string operator/(const char* name) const { return (path_ / name).string(); }

 private:
  fs::path path_;
};

std::string contents(const std::string& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

/// Returns why the process failed, or nothing.
std::string wait_for(pid_t child) {
  constexpr std::chrono::seconds patience(60);
  const auto deadline = std::chrono::steady_clock::now() + patience;
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    if (std::chrono::steady_clock::now() > deadline) {
      kill(child, SIGKILL);
      waitpid(child, &status, 0);
      return text("it did not end within ", patience.count(), " s");
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  if (WIFSIGNALED(status)) return text("it was killed by signal ", WTERMSIG(status));
  return status == 0 ? "" : text("its status was ", WEXITSTATUS(status));
}

/// Returns why the command failed, or nothing. What it prints goes to the file `log`.
std::string run_command(std::vector<std::string> words, const std::string& log) {
  std::vector<char*> arguments(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) arguments[i] = words[i].data();
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, log.c_str(), O_WRONLY | O_CREAT, S_IRUSR | S_IWUSR);
  posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
  pid_t child = 0;
  const int error = posix_spawnp(&child, arguments[0], &files, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) refuse(text("the compiler '", words[0], "' does not start"), error);
  return wait_for(child);
}

/// The first line that names an error, or else the first.
std::string complaint(const std::string& log) {
  const std::size_t error = log.find("error");
  const std::size_t begin = error == std::string::npos ? 0 : log.rfind('\n', error) + 1;
  return log.empty() ? "" : ": " + log.substr(begin, lesser<std::size_t>(log.find('\n', begin) - begin, 300));
}

/// Loaded from memory, since a temporary folder may forbid code. The loader knows a library by its name, so the
/// descriptor in that name stays open.
class Library {
 public:
  Library() : file_(memfd_create("tessella-kernel", MFD_CLOEXEC)) {}
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;
  ~Library() {
    if (handle_ != nullptr) dlclose(handle_);
    if (file_ >= 0) close(file_);
  }

  void* load(const std::string& image) {
    if (file_ < 0 || write(file_, image.data(), image.size()) != std::ssize(image))
      refuse("the compiled kernel cannot be held in memory", errno);
    handle_ = dlopen(text("/proc/self/fd/", file_).c_str(), RTLD_NOW | RTLD_LOCAL);
    void* const address = handle_ != nullptr ? dlsym(handle_, "formula") : nullptr;
    if (address == nullptr) throw GenerationError(text("the compiled kernel does not load: ", dlerror()));
    return address;
  }

 private:
  int file_;
  void* handle_ = nullptr;
};

std::string compile_library(const std::string& source) {
  const PrivateFolder folder;
  if (!(std::ofstream(folder / "formula.cpp") << source << std::flush))
    refuse("the source cannot be written to " + folder / "", errno);
  std::vector<std::string> command = compiler_flags();
  command.insert(command.begin(), host_compiler_program());
  command.insert(command.end(), {"-o", folder / "formula.so", folder / "formula.cpp", "-lm", "-lc"});
  const std::string failure = run_command(command, folder / "log");
  std::string image = contents(folder / "formula.so");
  if (!failure.empty() || image.empty()) {
    throw GenerationError(text("the compiler '", command[0], "' failed; ",
                               failure.empty() ? "it made no library" : failure, complaint(contents(folder / "log"))));
  }
  Library().load(image);  // so that the cache holds only what loads
  return image;
}

}  // namespace

int host_vector_bytes() { return vector_target().starts_with("AVX3") ? 64 : (vector_target() == "AVX2" ? 32 : 0); }

std::string host_compiler_program() {
  if (host_vector_bytes() == 0) return {};
  if (const char* chosen = std::getenv("TESSELLA_CXX")) return chosen;
  const char* path = std::getenv("PATH");
  std::istringstream folders(path != nullptr ? path : "");
  for (std::string folder; std::getline(folders, folder, ':');) {
    // A relative entry would run a program that lies beside someone's data.
    if (folder.starts_with('/') && access((folder += "/c++").c_str(), X_OK) == 0) return folder;
  }
  return {};
}

KernelCompiler host_compiler() {
  return {text(processor_name(), ", ", host_compiler_program(), " ", joined(compiler_flags())), compile_library};
}

std::shared_ptr<void> load_host_kernel(const std::string& source) {
  const auto library = std::make_shared<Library>();
  return {library, library->load(host_compiler().image(source))};
}

}  // namespace tessella::detail
