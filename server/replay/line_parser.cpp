#include "replay/line_parser.hpp"

#include "replay/line_reader.hpp"

namespace sluice::replay {

const ParsedLine& LineParser::parse(std::string_view line) {
  parse_bare(line);
  if (parsed_.flaw && line.starts_with('{') && !json_.wrapped_line().empty()) {
    unwrapped_ = json_.wrapped_line();
    const std::size_t size = unwrapped_.find_last_not_of("\r\n") + 1;
    unwrapped_.append(LineReader::padding, ' ');
    parse_bare(std::string_view(unwrapped_).substr(0, size));
  }
  parsed_.request.fields = parsed_.fields;
  return parsed_;
}

void LineParser::parse_bare(std::string_view line) {
  if (!line.starts_with('{')) {
    reset();
    parsed_.flaw = text_.parse(line, parsed_);
    // JSON may follow the prefix of syslog or of a container runtime.
    const bool may_be_json =
        parsed_.flaw && parsed_.flaw != Flaw::no_request && line.ends_with('}');
    if (!may_be_json || line.find('{') == line.npos) return;
  }
  reset();
  // As in an array with an item on each line.
  if (line.ends_with("},")) line.remove_suffix(1);
  parsed_.flaw = json_.parse(line.substr(line.find('{')), parsed_);
}

void LineParser::reset() {
  parsed_.dropped.reset();
  parsed_.request = {};
  parsed_.fields.clear();
}

}  // namespace sluice::replay
