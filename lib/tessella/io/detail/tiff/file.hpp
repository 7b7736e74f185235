#pragma once

#include <tiffio.h>

#include <algorithm>
#include <array>
#include <cstdarg>
#include <cstdio>
#include <cstring>
#include <string>
#include <vector>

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
    TIFFOpenOptionsSetWarningHandlerExtR(options, &TiffFile::keep_damage, &error_);
    tiff_ = open(options);
    TIFFOpenOptionsFree(options);
    if (tiff_ == nullptr) fail(mode[0] != 'r' ? "cannot be written: " : "is not a TIFF file, or is cut off: ", error_);
  }
  TiffFile(const TiffFile&) = delete;
  ~TiffFile() { TIFFClose(tiff_); }

  operator TIFF*() const { return tiff_; }
  /// The last error, or a decoder's warning of damage.
  const std::string& error() const { return error_; }
  void forget_error() const { error_.clear(); }

  template <class T>
  T field(std::uint32_t tag, T absent = {}) const {
    TIFFGetField(tiff_, tag, &absent);
    return absent;
  }

  /// Of a tag that libtiff does not know. None if it is missing, or has another type.
  template <class T>
  std::vector<T> values(std::uint32_t tag, TIFFDataType type) const {
    const TIFFField* known = TIFFFindField(tiff_, tag, TIFF_ANY);
    const T* first = nullptr;
    if (known == nullptr || TIFFFieldDataType(known) != type) return {};
    if (TIFFFieldPassCount(known) == 0) {
      if (type != TIFF_ASCII || TIFFGetField(tiff_, tag, &first) != 1) return {};
      return {first, first + std::strlen(reinterpret_cast<const char*>(first))};
    }
    const auto counted = [&](auto count) {
      return TIFFGetField(tiff_, tag, &count, &first) == 1 ? std::vector<T>(first, first + count) : std::vector<T>();
    };
    return TIFFFieldReadCount(known) == TIFF_VARIABLE2 ? counted(std::uint32_t{}) : counted(std::uint16_t{});
  }
  std::string words(std::uint32_t tag) const {
    const std::vector<char> letters = values<char>(tag, TIFF_ASCII);
    return {letters.begin(), std::find(letters.begin(), letters.end(), '\0')};
  }

 private:
  /// These decoders only warn of broken data, and go on with made-up cells.
  static int keep_damage(TIFF* tiff, void* into, const char* module, const char* format, va_list arguments) {
    const std::string_view name = module != nullptr ? module : "";
    const bool decoder =
        name == "JPEGLib" || name == "PackBitsDecode" || name.starts_with("Fax") || name == "LZWDecode";
    return decoder ? keep(tiff, into, module, format, arguments) : 1;
  }
  static int keep(TIFF* /*tiff*/, void* into, const char* /*module*/, const char* format, va_list arguments) {
    std::array<char, 512> message{};
    std::vsnprintf(message.data(), message.size(), format, arguments);
    *static_cast<std::string*>(into) = message.data();
    return 1;
  }

  mutable std::string error_;
  TIFF* tiff_;
};

void write_tiff(OutputFile& file, Transfer& from, const Written& written);
std::optional<PartWriter> tiff_in_parts(const FileInfo& info, const Written& written);

}  // namespace tessella::detail
