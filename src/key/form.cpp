#include "key/form.hpp"

#include "key/bracketed_name.hpp"
#include "key/multipart.hpp"
#include "key/param_name.hpp"
#include "key/unicode.hpp"
#include "text/header_value.hpp"
#include "text/percent.hpp"

namespace sluice::detail {
namespace {

bool names(std::string_view encoded, std::string_view name) {
  std::string decoded;
  append_percent_decoded(decoded, encoded, Plus::space);
  return match_form_name(decoded, name).fit == NameFit::same;
}

void collect(std::string_view form, std::string_view name, std::vector<std::string>& values) {
  while (!form.empty()) {
    std::string_view pairs = take_until(form, '&');
    if (const auto longer = name_until_bracket(pairs); !longer.empty() && names(longer, name))
      append_percent_decoded(values.emplace_back(), pairs.substr(longer.size() + 1), Plus::space);
    while (!pairs.empty()) {
      std::string_view value = take_until(pairs, ';');
      if (!names(take_until(value, '='), name)) continue;
      append_percent_decoded(values.emplace_back(), value, Plus::space);
    }
  }
}

}  // namespace

std::vector<std::string> form_values(const HttpRequest& request, std::string_view name) {
  std::vector<std::string> values;
  collect(query_of(request.target), name, values);
  if (request.body.empty()) return values;

  bool typed = false;
  bool form = false;
  std::string_view multipart_type;
  for (const Field& header : request.headers) {
    if (!equals_ignoring_case(header.name, "Content-Type")) continue;
    const std::string_view type = trim_blanks(header.value);
    typed = typed || !type.empty();
    form = form || starts_with_ignoring_case(type, "application/x-www-form-urlencoded");
    if (starts_with_ignoring_case(type, "multipart/")) multipart_type = type;
  }
  if (form || !typed) collect(request.body, name, values);
  if (!multipart_type.empty()) {
    MultipartReader parts(multipart_type, request.body);
    while (const std::optional<Part> part = parts.next()) {
      if (names(trim_invisible(part->name), name)) values.emplace_back(part->content);
    }
  }
  return values;
}

}  // namespace sluice::detail
