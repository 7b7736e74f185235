#include "commands.hpp"
#include "tessella/io/detail/format.hpp"

// Flags become settings, so that they are checked as the file's own keys are.
namespace tessella::app {
namespace {

detail::Document with_flags(detail::Node root, const std::filesystem::path& file, const Arguments& arguments) {
  for (const std::string& setting : arguments.settings) {
    if (root.is_map()) detail::apply_setting(root, setting);
  }
  const auto apply = [&](const std::string& key, const std::string& given, const std::string& value) {
    if (!given.empty() && root.is_map())
      detail::apply_setting(root, "execution." + key + "=" + value, "--" + key + " " + given);
  };
  apply("space", arguments.space, arguments.space);
  apply("layout", arguments.layout, arguments.layout);
  apply("tile", arguments.tile,
        arguments.tile == "auto" || arguments.tile.starts_with('[') ? arguments.tile : "[" + arguments.tile + "]");
  return detail::make_document(std::move(root), file, {});
}

}  // namespace

detail::Document load_document(const Arguments& arguments) {
  return with_flags(detail::load_yaml(arguments.subject), arguments.subject, arguments);
}

detail::Document flags_document(const Arguments& arguments) {
  return with_flags({detail::Node::Kind::map}, {}, arguments);
}

void require_report_writable(const Arguments& arguments) {
  if (arguments.report.empty()) return;
  detail::as_input("--report",
                   [&] { detail::with_path(arguments.report, [&] { detail::require_writable(arguments.report); }); });
}

void write_report(const Arguments& arguments, const std::function<void(const detail::ByteSink&)>& produce) {
  if (arguments.report.empty()) return;
  detail::with_path(arguments.report, [&] {
    detail::OutputFile file(arguments.report);
    detail::write_bytes(file, false, produce);
    file.commit();
  });
}

std::string spacing_text(const detail::Grid& grid, const std::string& source) {
  return grid.spacing_text(grid.rank) + (source.empty() ? ", assumed: none is given" : ", from " + source);
}

}  // namespace tessella::app
