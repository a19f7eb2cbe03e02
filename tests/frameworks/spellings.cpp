#include "frameworks/spellings.hpp"

#include <array>
#include <utility>

#include <fmt/format.h>

#include "support/http_message.hpp"

namespace sluice::test {
namespace {

using namespace std::string_literals;

/// ASCII text with `before` and `after` zero bytes around each character.
std::string widened(std::string_view text, std::size_t before, std::size_t after) {
  std::string wide;
  for (const char c : text) wide.append(before, '\0').append(1, c).append(after, '\0');
  return wide;
}

/// A zlib stream of one stored block.
std::string deflated(std::string_view text) {
  std::uint32_t sum = 1;
  std::uint32_t sum_of_sums = 0;
  for (const unsigned char c : text) {
    sum = (sum + c) % 65521;
    sum_of_sums = (sum_of_sums + sum) % 65521;
  }
  const auto byte = [](std::size_t number, int index) {
    return static_cast<char>(number >> (8 * index));
  };
  const std::size_t size = text.size();
  return "\x78\x01\x01"s + byte(size, 0) + byte(size, 1) + byte(~size, 0) + byte(~size, 1) +
         std::string(text) + byte(sum_of_sums, 1) + byte(sum_of_sums, 0) + byte(sum, 1) +
         byte(sum, 0);
}

std::string plain_part(std::string_view boundary, std::string_view name, std::string_view value) {
  return fmt::format(
      "--{0}\r\nContent-Disposition: form-data; name=\"{1}\"\r\n\r\n{2}\r\n--{0}--\r\n", boundary,
      name, value);
}

}  // namespace

std::string Spellings::stray(unsigned one_in) {
  static const std::array strays{" "s,      "\t"s,     "\x01"s,   "\x0b"s,  "\x1f"s,
                                 "\x7f"s,   "\0"s,     "\x85"s,   "\xA0"s,  "\xFF"s,
                                 "\u00a0"s, "\u2003"s, "\u3000"s, "\ufeff"s};
  return sometimes(one_in) ? strays.at(random_() % strays.size()) : "";
}

std::string Spellings::usually(std::initializer_list<std::string> choices) {
  return *(choices.begin() + (sometimes() ? random_() % choices.size() : 0));
}

std::string Spellings::escaped(std::string_view text, std::string_view format) {
  std::string spelt;
  const bool escapes = sometimes();
  for (const char c : text)
    spelt += escapes && sometimes() ? fmt::format(fmt::runtime(format), int{c}) : std::string(1, c);
  return spelt;
}

std::string Spellings::path(std::initializer_list<std::string> segments) {
  std::string spelt = usually({"", "", "http://localhost", "HTTP://a@localhost:80",
                               "https://localhost:", "http://", "http:", "//localhost",
                               "http://localhost;a", "http://localhost%2f", "http://[::1]"});
  for (std::string segment : segments) {
    if (sometimes(12)) segment[0] = static_cast<char>(segment[0] - 'a' + 'A');
    spelt += usually({"/", "//", "/./", "/x/../", "/%2e/", "/x/%2e%2E/", "/x/..;/", "/;a/", "/.;a/",
                      "\\", "%2f", "/x//../", "/../", "/;/", "/x;a/../", "/x/..;a=b/", "/x/.%2e;/",
                      "%5c", "/%c0%ae/"});
    spelt += escaped(segment, usually({"%{:02x}", "%{:02X}", "%25{:02x}"}));
    spelt += usually({"", "", ";a=1", ";", ";%2f", ";a=/..", "%20", "%00", "%09", "%3b", "."});
  }
  return spelt +
         usually({"", "/", "//", "/.", "/x/..", ".json", "#a", "#/../x", "/;a", "\\", "\\?#", "%3f",
                  "%c2%a0"}) +
         stray(6);
}

std::string Spellings::form(const std::string& account) {
  return usually({"", "a=1&", "&&", "=&", "a=%zz&", "a=1;", "account=bob&", "%=%&", "?",
                  "\xEF\xBB\xBF", "account%zz=bob&", "account[x]=bob&", "utf8=%26%2310003%3B&"}) +
         usually({escaped("account", "%{:02x}"),
                  "Account",
                  "account[]",
                  "account[0]",
                  "[account]",
                  "%5Baccount%5D",
                  "account%5B%5D",
                  "account]",
                  "+account",
                  "[account]x",
                  "[account][]",
                  "[account]x[0]",
                  "[account][",
                  "account[",
                  "[[account]]",
                  "account[]x",
                  "account[0][0]",
                  "%u0061ccount",
                  "[account]x=y]",
                  "[account]x=y%5D",
                  "account[]=]",
                  "account[999]",
                  "__proto__[account]",
                  "account" + stray(1),
                  stray(1) + "account"}) +
         "=" + usually({"", "+", "%20", "%0a", "%EF%BB%BF"}) +
         escaped(account, usually({"%{:02x}", "%u{:04x}", "%26%23{}%3B"})) +
         usually({"", "&", "&a", "&account=bob", "&account", "&account=", "+", "%00", "\r\n",
                  ";a=1", "#a", "&account=%zz", stray(1)});
}

Spellings::Body Spellings::json(const std::string& account) {
  const std::string value = '"' + escaped(account, "\\u{:04x}") + '"';
  std::string text =
      usually({"", " \r\n", "\xEF\xBB\xBF", "/**/", "\f", "\xEF\xBB\xBF\xEF\xBB\xBF"}) + "{" +
      usually({"", R"("account":"bob",)", R"("a":{"account":"bob"},)", R"("a":"\ud800",)",
               R"("a":1e999,)", "\"a\":\"\xFF\",", R"("account":null,)", R"("a":"\"",)"}) +
      '"' +
      usually({escaped("account", "\\u{:04X}"), "ACCOUNT", "\xC1\xA1"s + "ccount", "\\u0000account",
               stray(1) + "account"}) +
      "\":" +
      usually({value, "[" + value + "]", " \t" + value, "\"\xC1\xA1" + account.substr(1) + '"'}) +
      usually({"}", ",}", R"(,"account":"bob"})", R"(}{"account":"bob"})", "} x", "}\0"s, "}\n"});
  std::string charset = usually(
      {"", "; charset=utf-8", ";charset=\"UTF-8\"", "; charset=iso-8859-1", "; charset=gbk",
       "; charset=utf-7", "; charset=ibm037", "; charset=utf-8; charset=utf-16le", "; a=json"});
  if (sometimes(10)) {
    const std::size_t width = sometimes(2) ? 1 : 3;
    const bool is_big = sometimes(2);
    text = widened(text, is_big ? width : 0, is_big ? 0 : width);
    if (sometimes(2))
      charset = fmt::format("; charset=utf-{}{}", 8 + 8 * width, is_big ? "be" : "le");
  }
  return {
      usually({"application/json", "Application/JSON", "application/a+json", "application/json ",
               "application/json,text/plain", "image/a+json", "text/json"}) +
          charset,
      text};
}

Spellings::Body Spellings::multipart(const std::string& account) {
  const std::string line_end = usually({"\r\n", "\r\n", "\r\n", "\n"});
  const auto part = [&](const std::string& boundary, const std::string& value) {
    return "--" + boundary + usually({"", "", " ", "x"}) + line_end +
           usually({"Content-Disposition: ", "content-disposition:", "Content-Disposition:\r\n ",
                    "Content-Disposition: form-data; name=a\r\nContent-Disposition: "}) +
           usually({"form-data; ", "FORM-DATA;", "form-data; name=a; ", "attachment; ",
                    "form-data; a=\"; name=b\"; ", "form-data, "}) +
           usually({"name=\"account\"",
                    "name=account",
                    "NAME=\"account\"",
                    "name = \"account\"",
                    "name*=utf-8''%61ccount",
                    "name=\"\\account\"",
                    "name=\"account[]\"",
                    "name=\"=?utf-8?Q?account?=\"",
                    "name=\" account \"",
                    "name=account; name=a",
                    "name=account; filename=\"\"",
                    "name='account'",
                    "name=\"%61ccount\"",
                    "name=account" + stray(1),
                    "name=" + stray(1) + "account",
                    "name=\"account" + stray(1) + '"',
                    "name=\"" + stray(1) + "account\"",
                    "name=a; " + stray(1) + "name=account",
                    "name=\"\"account\"\"",
                    "name=\"acc\"ount",
                    "name*0=acc; name*1=ount"}) +
           line_end +
           usually({"", "Content-Type: text/plain\r\n", "Content-Transfer-Encoding: base64\r\n",
                    "Content-Type: text/plain; charset=iso-8859-1\r\n"}) +
           line_end + value + line_end;
  };
  std::string text =
      usually({"", "\r\n", "preamble\r\n", "x", part("b", "bob"), part("c", "bob") + "--c--\r\n"});
  text += sometimes(12) ? "--b\r\nContent-Disposition: form-data; name=account\r\nContent-Type: "
                          "text/plain; charset=utf-16le\r\n\r\n" +
                              widened(account, 0, 1) + "\r\n"
                        : part("b", account);
  return {
      usually({"multipart/form-data", "Multipart/Form-Data", "multipart/mixed"}) +
          usually({"; boundary=b", ";boundary=\"b\"", "; BOUNDARY=b", "; boundary=c; boundary=b",
                   "; boundary=b; boundary=c", ", boundary=b", "; boundary=b,c",
                   "; a=\"boundary=c\"; boundary=b", "; boundary =b", "; boundary*=utf-8''b"}),
      text + usually({"--b--\r\n", "--b--", "--b", "--b--\r\n" + part("b", "bob") + "--b--"})};
}

Spellings::Body Spellings::two_boundaries(const std::string& account) {
  // As it is sent, and as some parser may read it.
  const std::string blank = stray(1);
  const auto readings = std::to_array<std::pair<std::string, std::string>>({
      {"b =?utf-8?Q?c?=", "b c"},
      {"=?utf-8?Q?c?=", "c"},
      {"b\xE9", "b\u00e9"},
      {"b\u00e9", "b\xE9"},
      {"b\\c", "bc"},
      {"b,c", "b"},
      {"b c", "b"},
      {"%62", "b"},
      {"b", "B"},
      {blank + "b", "b"},
      {"b" + blank, "b"},
  });
  const auto& [sent, read] = readings.at(random_() % readings.size());
  const std::string real = plain_part(read, "account", account);
  const std::string decoy = plain_part(sent, "account", "bob");
  return {"multipart/form-data; boundary=" + (sometimes(2) ? sent : '"' + sent + '"'),
          sometimes(2) ? real + decoy : decoy + real};
}

std::string Spellings::request(const std::string& method, const std::string& target,
                               const Body& body) {
  std::string head = method + " " + target +
                     usually({" HTTP/1.1\r\nHost: localhost\r\n", " HTTP/1.0\r\n"}) +
                     usually({"Connection: close\r\n", "Connection: close, Content-Type\r\n",
                              "Connection: close, Content-Length, Content-Encoding\r\n",
                              "Connection: close\r\nX-HTTP-Method-Override: PUT\r\n"});
  std::string text = body.text;
  if (!text.empty() && sometimes(30)) {
    head += usually({"Content-Encoding: deflate\r\n", "content-encoding: DEFLATE\r\n"});
    text = deflated(text);
  }
  if (!body.type.empty()) {
    const std::string type = "Content-Type: " + body.type + "\r\n";
    const std::string other = "Content-Type: application/octet-stream\r\n";
    head +=
        usually({type, type, type + other, other + type, type + "Content-Encoding: identity\r\n"});
  }
  if (text.size() < 2 || !sometimes())
    return fmt::format("{}Content-Length: {}\r\n\r\n{}", head, text.size(), text);
  const std::size_t cut = 1 + random_() % (text.size() - 1);
  return head + "Transfer-Encoding: chunked\r\n\r\n" + chunk(text.substr(0, cut)) +
         chunk(text.substr(cut)) +
         usually({chunk(""), "0;a=b\r\n\r\n", "0\r\nContent-Type: application/json\r\n\r\n"});
}

std::string Spellings::posting(const std::string& account) {
  std::string target = sometimes(3) ? path({"api", "sms"}) : "/api/sms";
  const std::uint64_t carrier = random_() % 4;
  const std::string in_body = carrier == 0 ? "bob" : account;
  Body body;
  if (carrier == 0) {
    target += "?" + form(account);
  } else {
    target += usually({"", "?", "?a=1", "?account=bob", "?account=", "?account"});
  }
  if (carrier == 1 || (carrier == 0 && sometimes())) {
    body = {usually({"application/x-www-form-urlencoded", "APPLICATION/X-WWW-FORM-URLENCODED",
                     "application/x-www-form-urlencoded ;"}) +
                usually({"", "; charset=utf-8", "; charset=iso-8859-1", "; charset=utf-16le"}),
            form(in_body)};
  } else if (carrier > 1) {
    body = carrier == 2  ? json(in_body)
           : sometimes() ? two_boundaries(in_body)
                         : multipart(in_body);
  }
  return request("POST", target, body);
}

std::string Spellings::mailing(const std::string& email) {
  const std::string target = "/api/mail" + usually({"", "?user.email=bob", "?user[email]=bob"});
  const std::string name =
      sometimes(2)
          ? usually({"user.email", "user%2Eemail", "user.email[]", "user.0.email"})
          : usually({"user[email]", "[user][email]", "user%5Bemail%5D", "user[email][]",
                     "user[email]x", "[user]x[email]", "[user]x=y[email]", "user[email]x=y]",
                     "user[0][email]", "user[[email]]", "user[email" + stray(1) + "]"});
  const std::string member = R"("email":")" + email + '"';
  switch (random_() % 3) {
    case 0:
      return request("POST", target,
                     {"application/x-www-form-urlencoded",
                      usually({"", "user=a&", "user[a]=b&", "user[email]=bob&", "user[0]=a&"}) +
                          name + "=" + email});
    case 1:
      return request("POST", target,
                     {"multipart/form-data; boundary=b", plain_part("b", name, email)});
    default:
      return request(
          "POST", target,
          {"application/json",
           "{" +
               usually({"", R"("user":{"email":"bob"},)", R"("user":null,)",
                        R"("user.email":"bob",)", R"("User":{"email":"bob"},)", R"("user":{},)"}) +
               usually({R"("user":{)" + member + "}", R"("user":[{)" + member + "}]",
                        R"("user":{"email":"bob",)" + member + "}",
                        R"("user":{"__proto__":{)" + member + "}}"}) +
               "}"});
  }
}

std::string Spellings::getting(const std::string& id) {
  return request(usually({"GET", "HEAD", "get"}), path({"users", id}) + usually({"", "?id=bob"}),
                 {});
}

}  // namespace sluice::test
