// The URL's fragment: "#/PAGE/NAME", or "#token=TOKEN" to sign in.

/**
 * A "%" that begins no escape stands for itself.
 * @param {string} text
 */
function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

export function currentRoute() {
  const [, page = "", name = ""] = location.hash.split("/");
  return { page, name: decoded(name) };
}

/** @param {string} page @param {string} [name] */
export const linkTo = (page, name) => `#/${page}${name ? `/${encodeURIComponent(name)}` : ""}`;

/** The fragment's token, if it has one, which then leaves the address bar. */
export function takeToken() {
  const [, token] = /^#token=(.+)/.exec(location.hash) ?? [];
  if (!token) return null;
  history.replaceState(null, "", location.pathname);
  return decoded(token);
}
