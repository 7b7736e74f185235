#pragma once

#include <tiffio.h>

#include <array>
#include <cstdarg>
#include <cstdio>
#include <string>

#include "tessella/core/detail/text.hpp"
#include "tessella/io/detail/format.hpp"

namespace tessella::detail {

/// An open TIFF whose messages come to us. libtiff's process-wide handlers stay as the host program set them.
class TiffFile {
 public:
  TiffFile(const Path& path, const char* mode)
      : TiffFile(mode, [&](TIFFOpenOptions* options) { return TIFFOpenExt(path.c_str(), mode, options); }) {}
  TiffFile(const char* mode, const std::function<TIFF*(TIFFOpenOptions*)>& open) {
    TIFFOpenOptions* options = TIFFOpenOptionsAlloc();
    TIFFOpenOptionsSetErrorHandlerExtR(options, &TiffFile::keep, &error_);
    TIFFOpenOptionsSetWarningHandlerExtR(options, &TiffFile::keep, nullptr);
    tiff_ = open(options);
    TIFFOpenOptionsFree(options);
    if (tiff_ == nullptr) fail(mode[0] != 'r' ? "cannot be written: " : "is not a TIFF file, or is cut off: ", error_);
  }
  TiffFile(const TiffFile&) = delete;
  ~TiffFile() { TIFFClose(tiff_); }

  operator TIFF*() const { return tiff_; }
  const std::string& error() const { return error_; }

  template <class T>
  T field(std::uint32_t tag, T absent = {}) const {
    TIFFGetField(tiff_, tag, &absent);
    return absent;
  }

 private:
  static int keep(TIFF* /*tiff*/, void* into, const char* /*module*/, const char* format, va_list arguments) {
    std::array<char, 512> message{};
    std::vsnprintf(message.data(), message.size(), format, arguments);
    if (into != nullptr) *static_cast<std::string*>(into) = message.data();
    return 1;
  }

  std::string error_;
  TIFF* tiff_;
};

void write_tiff(OutputFile& file, Transfer& from, const Written& written);
std::optional<PartWriter> tiff_in_parts(const FileInfo& info, const Written& written);

}  // namespace tessella::detail
