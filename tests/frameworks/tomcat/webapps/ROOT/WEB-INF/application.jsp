<%@ page session="false" contentType="text/plain; charset=UTF-8" trimDirectiveWhitespaces="true"
    import="java.security.MessageDigest, java.util.*, com.fasterxml.jackson.databind.*" %>
<%!
  static final ObjectMapper json = new ObjectMapper();

  static boolean isJson(HttpServletRequest request) {
    return String.valueOf(request.getContentType()).toLowerCase().contains("json");
  }

  /** As Spring binds it for @RequestParam, and then for @RequestBody. */
  static String values(HttpServletRequest request, String name) {
    String[] values = request.getParameterValues(name);
    String seen = "<" + (values == null ? "" : String.join(",", values)) + ">";
    try {
      if (!isJson(request)) return seen;
      JsonNode body = request.getCharacterEncoding().toUpperCase().startsWith("UTF")
          ? json.readTree(request.getInputStream()) : json.readTree(request.getReader());
      return seen + " <" + body.at("/" + name.replace('.', '/')).asText() + ">";
    } catch (java.io.IOException unreadable) {
      return seen;
    }
  }

  /** What @ApiSignature expects in the header sign. */
  static String signature(HttpServletRequest request, String secret) throws Exception {
    StringJoiner parameters = new StringJoiner("&");
    for (String name : new TreeSet<>(request.getParameterMap().keySet()))
      parameters.add(name + "=" + request.getParameter(name));
    StringJoiner headers = new StringJoiner("&");
    for (String name : List.of("appId", "nonce", "timestamp"))
      headers.add(name + "=" + request.getHeader(name));
    String body = isJson(request) ? new String(request.getInputStream().readAllBytes(), "UTF-8") : "";
    byte[] digest = MessageDigest.getInstance("SHA-256")
        .digest((parameters + body + headers + secret).getBytes("UTF-8"));
    return String.format("%064x", new java.math.BigInteger(1, digest));
  }
%>
<%
  String path = request.getServletPath();
  String method = request.getMethod();
  if (method.equals("POST") && path.equals("/api/sms")) {
    out.print("reached " + values(request, "account"));
  } else if (method.equals("POST") && path.equals("/api/mail")) {
    out.print("reached " + values(request, "user.email"));
  } else if (method.matches("GET|HEAD") && path.matches("/users/[^/]+")) {
    response.setHeader("Reached", "<" + path.substring("/users/".length()) + ">");
    out.print("reached <" + path.substring("/users/".length()) + ">");
  } else if (path.equals("/partner/callback")) {
    out.print(signature(request, System.getenv("PARTNER_SECRET")));
  } else if (path.equals("/auth/me")) {
    String token = request.getHeader("Authorization");
    out.print(token.startsWith("Bearer of-")
        ? "{\"code\":0,\"data\":{\"id\":" + token.split("-")[1] + "}}" : "{\"code\":401}");
  } else if (request.getParameter("fail") != null) {
    out.print("{\"code\":1004}");
  } else {
    out.print("{\"code\":0,\"ip\":\"" + request.getRemoteAddr() + "\",\"fence\":"
        + request.getHeader("Sluice-Fence") + "}");
  }
%>
