#include "tessella/io/detail/preview/font.hpp"

#include <iconv.h>

#include <algorithm>
#include <cmath>

#define STBTT_STATIC
#define STB_TRUETYPE_IMPLEMENTATION
#include <stb_truetype.h>

extern "C" [[gnu::visibility("hidden")]] const unsigned char tessella_font[];

namespace tessella::detail {
namespace {

const stbtt_fontinfo& font() {
  static const stbtt_fontinfo loaded = [] {
    stbtt_fontinfo info{};
    stbtt_InitFont(&info, tessella_font, 0);
    return info;
  }();
  return loaded;
}

std::wstring characters_of(std::string line) {
  std::wstring wide(line.size(), L'\0');
  char* from = line.data();
  char* to = reinterpret_cast<char*>(wide.data());
  std::size_t left = line.size(), room = wide.size() * sizeof(wchar_t);
  iconv_t conversion = iconv_open("WCHAR_T//IGNORE", "UTF-8");
  iconv(conversion, &from, &left, &to, &room);
  iconv_close(conversion);
  return wide.substr(0, wide.size() - room / sizeof(wchar_t));
}

/// Where each character begins, and where the last ends.
std::vector<float> places_of(const std::wstring& line, float scale) {
  std::vector<float> places{1};
  for (std::size_t at = 0; at < line.size(); ++at) {
    int advance = 0;
    stbtt_GetCodepointHMetrics(&font(), line[at], &advance, nullptr);
    advance += at + 1 < line.size() ? stbtt_GetCodepointKernAdvance(&font(), line[at], line[at + 1]) : 0;
    places.push_back(places.back() + scale * static_cast<float>(advance));
  }
  return places;
}

void add_glyph(Lettering& to, wchar_t character, float scale, float place, Index baseline) {
  int width = 0, height = 0, left = 0, top = 0;
  unsigned char* glyph = stbtt_GetCodepointBitmapSubpixel(&font(), scale, scale, place - std::floor(place), 0,
                                                          character, &width, &height, &left, &top);
  const Box3 box = shifted({{}, {1, height, width}}, {0, baseline + top, static_cast<Index>(place) + left});
  each_cell(intersection(box, Box3{{}, {1, to.height, to.width}}), [&](const Index3& pixel) {
    std::uint8_t& ink = to.ink[pixel[1] * to.width + pixel[2]];
    ink = greater(ink, glyph[(pixel[1] - box.begin[1]) * width + pixel[2] - box.begin[2]]);
  });
  stbtt_FreeBitmap(glyph, nullptr);
}

}  // namespace

Lettering Lettering::turned() const {
  Lettering other{width, height, ink};
  for (Index y = 0; y < height; ++y) {
    for (Index x = 0; x < width; ++x) other.ink[(width - 1 - x) * height + y] = ink[y * width + x];
  }
  return other;
}

Lettering lettering(const std::string& line, Index most_width, Index height) {
  const std::wstring whole = characters_of(line);
  if (whole.empty()) return {};
  const float scale = stbtt_ScaleForPixelHeight(&font(), static_cast<float>(height));
  const auto fits = [&](const std::wstring& shown) {
    return places_of(shown, scale).back() <= static_cast<float>(most_width);
  };
  std::wstring shown = whole;
  for (std::size_t half = lesser<std::size_t>(whole.size() / 2, 150); half > 0 && !fits(shown); --half)
    shown = whole.substr(0, half) + L'\u2026' + whole.substr(whole.size() - half + 1);
  const std::vector<float> places = places_of(shown, scale);
  Lettering made{height, static_cast<Index>(places.back()) + 2};
  made.ink.resize(made.height * made.width);
  int ascent = 0;
  stbtt_GetFontVMetrics(&font(), &ascent, nullptr, nullptr);
  for (std::size_t at = 0; at < shown.size(); ++at)
    add_glyph(made, shown[at], scale, places[at], std::lround(scale * static_cast<float>(ascent)));
  return made;
}

Lettering paragraph(const std::string& words, Index most_width, Index line_height) {
  constexpr std::size_t most_lines = 3, longest_line = 400;
  const auto fits = [&](const std::string& line) {
    return lettering(line, most_width + line_height, line_height).width <= most_width;
  };
  std::vector<Lettering> lines;
  for (std::string rest = words; !rest.empty();) {
    std::size_t end = rest.size();
    while (lines.size() + 1 < most_lines && (end > longest_line || !fits(rest.substr(0, end)))) {
      const std::size_t space = rest.rfind(' ', lesser(end, longest_line) - 1);
      if (space == std::string::npos || space == 0) break;
      end = space;
    }
    lines.push_back(lettering(rest.substr(0, end), most_width, line_height));
    rest.erase(0, end + 1);
  }
  Lettering all;
  for (const Lettering& line : lines) all.width = greater(all.width, line.width);
  for (const Lettering& line : lines) {
    all.ink.resize((all.height + line.height) * all.width);
    for (Index y = 0; y < line.height; ++y, ++all.height)
      std::copy_n(&line.ink[y * line.width], line.width,
                  &all.ink[all.height * all.width + (all.width - line.width) / 2]);
  }
  return all;
}

}  // namespace tessella::detail
