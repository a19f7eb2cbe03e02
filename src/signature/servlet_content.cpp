#include "signature/servlet_content.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "key/body.hpp"
#include "key/form.hpp"
#include "key/headers.hpp"
#include "key/multipart.hpp"
#include "text/percent.hpp"

namespace sluice::detail {
namespace {

/// Tomcat's own limit.
constexpr std::size_t max_parameters = 10'000;

/// Java compares UTF-16 units, which puts U+E000 to U+FFFF after the characters above them.
bool precedes_in_java(std::string_view a, std::string_view b) {
  const auto rank = [](unsigned char byte) {
    return byte == 0xEE || byte == 0xEF ? byte + 256 : byte;
  };
  return std::ranges::lexicographical_compare(a, b, {}, rank, rank);
}

/// Tomcat reads the form of a POST, and Spring adds the other three.
bool has_its_form_read(std::string_view method) {
  return method == "POST" || method == "PUT" || method == "PATCH" || method == "DELETE";
}

bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; });
}

/// Whether nothing but line ends stands before the first part or after the last.
bool is_all_parts(std::string_view content_type, std::string_view body) {
  while (body.starts_with("\r\n")) body.remove_prefix(2);
  while (body.ends_with("\r\n")) body.remove_suffix(2);
  HeaderParameters parameters(content_type);
  while (const std::optional<Field> parameter = parameters.next()) {
    if (!equals_ignoring_case(parameter->name, "boundary")) continue;
    const std::string delimiter = fmt::format("--{}", parameter->value);
    return body.starts_with(delimiter) && body.ends_with(delimiter + "--");
  }
  return false;
}

class ContentReader {
 public:
  void add(std::string name, std::string value) {
    if (name.empty()) return leave_unsigned("a parameter without a name");
    if (name.find_first_of("&=") != std::string::npos) {
      leave_unsigned("a parameter with & or = in its name");
    }
    if (!is_full()) parameters_.push_back({std::move(name), std::move(value), parameters_.size()});
  }

  void add_form(std::string_view form) {
    while (!form.empty() && !is_full()) {
      std::string_view pair = take_until(form, '&');
      if (pair.empty()) continue;
      std::string name;
      std::string value;
      if (append_percent_decoded(name, take_until(pair, '='), Plus::space) &&
          append_percent_decoded(value, pair, Plus::space)) {
        add(std::move(name), std::move(value));
      } else {
        leave_unsigned("a parameter with a broken percent escape");
      }
    }
  }

  void add_body(const HttpRequest& request, const SoleValue& content_type) {
    if (request.body.empty()) return;
    if (content_type.disagrees) leave_unsigned("a body of two types");
    const std::string_view type = HeaderParameters(content_type.text).type();
    // The type is not signed, so its charset must not change what the signed bytes say.
    const Charset charset = charset_of_type(content_type.text);
    if (charset == Charset::unreadable || (charset == Charset::legacy && !is_ascii(request.body))) {
      leave_unsigned("a body that is not declared as UTF-8");
    }
    if (starts_with_ignoring_case(type, "application/json")) {
      content_.json = request.body;
    } else if (equals_ignoring_case(type, "multipart/form-data")) {
      add_multipart(content_type.text, request.body);
    } else if (!equals_ignoring_case(type, "application/x-www-form-urlencoded")) {
      leave_unsigned("a body that is neither application/json nor a form");
    } else if (has_its_form_read(request.method)) {
      add_form(request.body);
    } else {
      leave_unsigned("a form with a method that takes none");
    }
  }

  ServletContent finish() && {
    if (is_full()) {
      return {.flaw = Flaw{fmt::format("the request has over {} parameters", max_parameters)}};
    }
    std::ranges::sort(parameters_, [](const Parameter& a, const Parameter& b) {
      return a.name == b.name ? a.place < b.place : precedes_in_java(a.name, b.name);
    });
    const std::string* previous = nullptr;
    for (const auto& [name, value, place] : parameters_) {
      if (previous != nullptr && name == *previous) {
        leave_unsigned("a repeated parameter");
        continue;
      }
      if (previous != nullptr) content_.parameters += '&';
      content_.parameters.append(name).append("=").append(value);
      previous = &name;
    }
    return std::move(content_);
  }

 private:
  struct Parameter {
    std::string name;
    std::string value;
    std::size_t place;
  };

  void add_multipart(std::string_view content_type, std::string_view body) {
    MultipartReader parts(content_type, body);
    while (const std::optional<Part> part = parts.next()) {
      if (part->is_encoded || charset_of_type(part->type) == Charset::unreadable) {
        leave_unsigned("the encoding of a part");
      }
      if (part->is_file) {
        leave_unsigned("a file");
      } else {
        add(std::string(part->name), std::string(part->content));
      }
    }
    if (!parts.fault().empty()) {
      // Even where unsigned content is allowed: the rest could hide the first value of a name.
      content_.flaw = Flaw{fmt::format("the multipart body {}", parts.fault())};
    } else if (!is_all_parts(content_type, body)) {
      leave_unsigned("text outside the parts of a multipart body");
    }
  }

  [[nodiscard]] bool is_full() const { return parameters_.size() > max_parameters; }

  void leave_unsigned(std::string_view what) {
    if (content_.flaw) return;
    content_.flaw =
        Flaw{fmt::format("sha256_params cannot sign {}, and allow_unsigned is not set", what),
             Verdict::Kind::unsigned_content};
  }

  std::vector<Parameter> parameters_;
  ServletContent content_;
};

}  // namespace

ServletContent servlet_content(const Call& call) {
  ContentReader reader;
  if (call.http != nullptr) {
    reader.add_form(query_of(call.http->target));
    reader.add_body(*call.http, find_header(headers_of(call), "Content-Type"));
  } else {
    for (const auto& [name, value] : call.params) reader.add(std::string(name), std::string(value));
  }
  return std::move(reader).finish();
}

}  // namespace sluice::detail
