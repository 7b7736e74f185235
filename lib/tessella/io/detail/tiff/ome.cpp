#include <pugixml.hpp>

#include "tessella/io/detail/tiff/series.hpp"
#include "tessella/io/detail/words.hpp"

// OME-TIFF: the first page's description is XML, with an Image for each series or stage position.
namespace tessella::detail {
namespace {

using Element = pugi::xml_node;

/// Whatever prefix the document gives the namespace.
std::vector<Element> children(Element parent, std::string_view name) {
  std::vector<Element> found;
  for (const Element child : parent) {
    if (const std::string_view full = child.name(); full.substr(full.find(':') + 1) == name) found.push_back(child);
  }
  return found;
}

Element child(Element parent, std::string_view name) {
  const auto found = children(parent, name);
  return found.empty() ? Element() : found[0];
}

Index whole(Element element, const std::string& name, Index absent) {
  const pugi::xml_attribute attribute = element.attribute(name.c_str());
  const auto value = attribute ? number_in<Index>(trimmed(attribute.value())) : absent;
  if (!value || *value < 0 || *value > 1 << 20)
    fail("is damaged: its OME-XML has ", name, "=", in_quotes(attribute.value()));
  return *value;
}

std::vector<Series::Axis> axes_of(Element pixels, Index samples) {
  const std::string_view order = pixels.attribute("DimensionOrder").value();
  if (order.size() != 5 || !std::is_permutation(order.begin() + 2, order.end(), "CZT"))
    fail("is damaged: its OME-XML has the DimensionOrder ", in_quotes(order));
  std::vector<Series::Axis> axes;
  for (const char role : {order[4], order[3], order[2]})
    axes.push_back({role, greater<Index>(1, whole(pixels, text("Size", role), 1) / (role == 'C' ? samples : 1))});
  return axes;
}

Index planes_of(const std::vector<Series::Axis>& axes) { return axes[0].length * axes[1].length * axes[2].length; }

/// The name of the file that holds these planes, unless it is this one.
std::string other_file(Element data, Element root, const Path& path) {
  const Element owner = child(data, "UUID");
  const std::string name = owner.attribute("FileName").value();
  const std::string_view own_id = root.attribute("UUID").value();
  const bool here =
      !owner || (own_id.empty() ? name.empty() || name == path.filename() : own_id == trimmed(owner.text().get()));
  return here ? "" : (name.empty() ? "another file" : in_quotes(name));
}

void map_planes(Element pixels, Element root, const Path& path, Index page_count, Series& series) {
  for (const Element data : children(pixels, "TiffData")) {
    if (const std::string other = other_file(data, root, path); !other.empty()) {
      series.other_file = other;
      continue;
    }
    Index plane = 0;
    for (const Series::Axis& axis : series.axes) plane = plane * axis.length + whole(data, text("First", axis.role), 0);
    const Index page = whole(data, "IFD", 0);
    const Index count = whole(data, "PlaneCount", whole(data, "NumPlanes", data.attribute("IFD") ? 1 : page_count));
    for (Index i = 0; i < lesser(count, page_count - page) && series.pages.emplace(plane + i, page + i).second;) ++i;
  }
}

void calibrate(Element pixels, FileInfo& info) {
  const auto unit = [&](char axis) {
    return unit_named(pixels.attribute(text("PhysicalSize", axis, "Unit").c_str()).as_string("um"));
  };
  info.calibration.unit = unit('X');
  for (int axis = 0; axis < 3; ++axis) {
    const char name = "ZYX"[axis];
    const auto size = number_in<double>(trimmed(pixels.attribute(text("PhysicalSize", name).c_str()).value()));
    info.calibration.state(axis, converted(size.value_or(0), unit_ratio(unit(name), unit('X')).value_or(0)));
  }
  info.calibrated_by = "OME's physical sizes";
}

}  // namespace

std::optional<Series> ome_series(const Path& path, const std::vector<Page>& pages, const ReadOptions& options) {
  const std::string& description = pages[0].description;
  if (!trimmed(description).starts_with('<') ||
      std::min(description.find("<OME"), description.find(":OME")) == std::string::npos)
    return std::nullopt;
  pugi::xml_document document;
  if (const auto parsed = document.load_buffer(description.data(), description.size()); !parsed)
    fail("is damaged: its OME-XML cannot be read: ", parsed.description());
  const Element root = child(document, "OME");
  const std::vector<Element> images = children(root, "Image");
  Series series;
  if (options.as_slice && pages.size() == 1) {
    series = plain_series(pages, options);
    calibrate(child(child(root, "Image"), "Pixels"), series.info);
    return series;
  }
  if (const Element elsewhere = child(root, "BinaryOnly")) {
    fail("is one file of a set, which ", in_quotes(elsewhere.attribute("MetadataFile").value()),
         " describes; read the set as slices, with a pattern or a list, or save the image in one file");
  }
  if (images.empty()) return std::nullopt;

  const auto axes = [&](Element pixels) {
    return axes_of(pixels,
                   greater<Index>(1, whole(child(pixels, "Channel"), "SamplesPerPixel", pages[0].shape.samples)));
  };
  const Index chosen = choose_index(options, "series", std::ssize(images));
  const Element pixels = child(images[chosen], "Pixels");
  series.axes = axes(pixels);
  map_planes(pixels, root, path, std::ssize(pages), series);
  if (!child(pixels, "TiffData")) {
    Index first = 0;
    for (Index before = 0; before < chosen; ++before)
      first = lesser<Index>(first + planes_of(axes(child(images[before], "Pixels"))), std::ssize(pages));
    series.take_pages(full_pages(pages, first, std::ssize(pages)));
  }
  calibrate(pixels, series.info);
  return series;
}

}  // namespace tessella::detail
