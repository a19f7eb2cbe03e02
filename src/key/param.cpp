#include "key/param.hpp"

#include <charconv>
#include <cmath>

#include "key/body.hpp"
#include "key/bracketed_name.hpp"
#include "key/form.hpp"
#include "key/json_search.hpp"
#include "key/multipart.hpp"
#include "key/unicode.hpp"
#include "text/header_value.hpp"
#include "text/percent.hpp"

namespace sluice::detail {
namespace {

constexpr std::string_view not_scalar = "gives a list or an object where one value belongs";

/// Folding a byte beyond ASCII can take 100 ns. This bounds all the values of one parameter
/// together.
constexpr std::ptrdiff_t max_folded_bytes = 16 << 10;

constexpr bool is_beyond_ascii(unsigned char c) { return c >= 0x80; }

bool is_named(const Field& argument, std::string_view name) {
  return match_member_name(argument.name, name).fit == NameFit::same;
}

/// The integer that a JSON number such as 1.38e10 stands for.
std::optional<std::int64_t> whole_number(std::string_view text) {
  double value = 0;
  const bool whole = std::from_chars(text.begin(), text.end(), value).ec == std::errc() &&
                     std::abs(value) < 0x1p53 && value == std::trunc(value);
  return whole ? std::optional(static_cast<std::int64_t>(value)) : std::nullopt;
}

/// Gathers what each carrier says of one parameter. The first refusal stands.
class ParamSearch {
 public:
  ParamSearch(KeyBuffer& out, std::string_view name, ValueStyle style)
      : out_(out), start_(out.size()), name_(name), style_(style) {}

  FieldReading in_arguments(const Fields& arguments) {
    begin("the call");
    for (const Field& argument : arguments) {
      if (is_named(argument, name_)) offer(argument.value);
    }
    return result_;
  }

  FieldReading in_request(const HttpRequest& request) {
    const BodyFormats body = body_formats(request);
    if (body.fault.is_refused()) return body.fault;
    begin("the query");
    read_form(query_of(request.target));
    if (body.json) {
      begin("the body", body.charset);
      read_json(request.body, name_);
    }
    if (body.form) {
      begin("the form", body.charset);
      read_form(request.body);
    }
    if (body.multipart) {
      begin("the multipart body", body.charset);
      read_multipart(MultipartReader(body.content_type, request.body));
    }
    return result_;
  }

 private:
  void begin(std::string_view source, Charset charset = Charset::utf8) {
    source_ = source;
    charset_ = charset;
    seen_field_ = false;
  }

  void refuse(std::string_view problem, Reason reason = Reason::bad_request) {
    if (!result_.is_refused()) result_ = FieldReading::refused(source_, problem, reason);
  }

  void refuse_charset() {
    refuse("gives it in a charset that cannot be read; send UTF-8", Reason::unsupported);
  }

  /// Values agree if they would be counted together.
  void offer(std::string_view value) {
    if (result_.is_refused()) return;
    const std::ptrdiff_t beyond_ascii =
        is_ascii(value) ? 0 : std::ranges::count_if(value, is_beyond_ascii);
    if (charset_ != Charset::utf8 && beyond_ascii > 0) return refuse_charset();
    if (style_.form != ValueForm::exact) folded_bytes_ += beyond_ascii;
    if (folded_bytes_ > max_folded_bytes)
      return refuse("gives over 16 KiB of non-ASCII text for it");
    const std::size_t end = out_.size();
    const FieldReading reading = append_value(out_, value, style_, source_);
    if (!result_.is_found() || reading.is_refused()) {
      result_ = reading;
    } else if (reading.is_found()) {
      if (text_of(out_, end) != text_of(out_, start_).substr(0, end - start_)) {
        refuse("gives a second, different value");
      }
      out_.resize(end);
    }
  }

  void offer_number(std::string_view text) {
    if (std::ranges::all_of(text, is_digit)) return offer(text);
    if (const std::optional<std::int64_t> whole = whole_number(text)) {
      return offer(fmt::format_int(*whole).c_str());
    }
    // Jackson binds 7.1 and 7.2 to the integer 7.
    if (style_.form != ValueForm::exact && text.find_first_of(".eE") != text.npos) {
      return refuse("gives a number that may be rounded; send it as a string");
    }
    offer(text);
  }

  void read_json(std::string_view json, std::string_view path) {
    constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
    if (json.starts_with(byte_order_mark)) json.remove_prefix(byte_order_mark.size());
    const std::string_view fault =
        search_json(json, path, match_member_name, [this](const JsonValue& value) {
          if (value.in_array || value.kind == JsonValue::Kind::container) return refuse(not_scalar);
          value.kind == JsonValue::Kind::number ? offer_number(value.text) : offer(value.text);
        });
    if (!fault.empty()) refuse(fault);
  }

  NameMatch match_field(std::string_view encoded) {
    if (std::ranges::none_of(encoded, [](char c) { return c == '%' || c == '+'; })) {
      return match_form_name(encoded, name_);
    }
    KeyBuffer name;
    // ASP.NET reads %u006d as `m`.
    if (!append_percent_decoded(name, encoded, Plus::space) &&
        contains_ignoring_case(encoded, "%u0")) {
      refuse("has a %u escape in a name");
    }
    return match_form_name(text_of(name), name_);
  }

  void read_field(NameMatch match, std::string_view value) {
    if (match.fit == NameFit::child) return refuse(not_scalar);
    const bool holds_object = looks_like_json(value) && value.find('{') != value.npos;
    if (match.fit == NameFit::parent && !holds_object) return;
    // Even equal values: Express would make a list of them.
    if (std::exchange(seen_field_, true)) return refuse("gives it twice");
    match.fit == NameFit::same ? offer(value) : read_json(value, match.rest);
  }

  void read_form(std::string_view form) {
    constexpr std::string_view unclear_end = "has a \";\" or \"#\" beside it; percent-encode that";
    while (!form.empty() && !result_.is_refused()) {
      const std::string_view pair = take_until(form, '&');
      if (pair.empty()) continue;
      // Older Go, Python and Rack also split at `;`.
      if (std::string_view pieces = pair; take_until(pieces, ';') != pair) {
        while (!pieces.empty()) {
          std::string_view piece = take_until(pieces, ';');
          if (match_field(take_until(piece, '=')).fit != NameFit::other) refuse(unclear_end);
        }
      }
      if (const std::string_view name = name_until_bracket(pair);
          !name.empty() && match_field(name).fit != NameFit::other) {
        refuse("has a \"=\" in its name");
      }
      std::string_view encoded = pair;
      const NameMatch match = match_field(take_until(encoded, '='));
      if (match.fit == NameFit::other) continue;
      KeyBuffer value;
      const bool well_formed = append_percent_decoded(value, encoded, Plus::space);
      if (match.fit == NameFit::same) {
        if (!well_formed) refuse("gives it with a malformed percent escape");
        if (encoded.find_first_of(";#") != encoded.npos) refuse(unclear_end);
      }
      read_field(match, text_of(value));
    }
  }

  void read_multipart(MultipartReader parts) {
    const Charset declared = charset_;
    while (const std::optional<Part> part = parts.next()) {
      if (part->name == "_charset_" && charset_named(part->content) == Charset::unreadable) {
        refuse_charset();
      }
      // Tomcat trims controls, and the spaces of every script.
      const NameMatch match = match_field(trim_invisible(part->name));
      if (match.fit == NameFit::other) continue;
      charset_ = std::max(declared, charset_of_type(part->type));
      if (charset_ == Charset::unreadable) refuse_charset();
      if (part->is_encoded) {
        refuse("gives it with a Content-Transfer-Encoding", Reason::unsupported);
      }
      if (match.fit == NameFit::same && !part->content.empty() &&
          (part->is_file || starts_with_ignoring_case(part->type, "multipart/"))) {
        refuse("gives a file where one value belongs");
      }
      read_field(match, part->content);
    }
    if (!parts.fault().empty()) refuse(parts.fault());
  }

  KeyBuffer& out_;
  std::size_t start_;
  std::string_view name_;
  ValueStyle style_;
  FieldReading result_;
  std::ptrdiff_t folded_bytes_ = 0;

  // Of the carrier being read.
  std::string_view source_;
  Charset charset_ = Charset::utf8;
  bool seen_field_ = false;
};

}  // namespace

FieldReading append_param(KeyBuffer& out, const Call& call, std::string_view name,
                          ValueStyle style) {
  ParamSearch search(out, name, style);
  if (call.params.size() == 0 && call.http != nullptr) return search.in_request(*call.http);
  return search.in_arguments(call.params);
}

std::string_view sole_argument(const Fields& arguments, std::string_view name) {
  const Field* found = nullptr;
  for (const Field& argument : arguments) {
    if (is_named(argument, name) && std::exchange(found, &argument) != nullptr) return {};
  }
  return found != nullptr ? found->value : std::string_view();
}

}  // namespace sluice::detail
