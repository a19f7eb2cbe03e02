// One Chromium for all tests, and tabs that fail on a console error or a request to another origin.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { delimiter, join } from "node:path";

import { eventually, patienceMs, token } from "./servers.mjs";

const modules = new URL("../../build/npm-browser/", import.meta.url);
assert.ok(existsSync(modules), "./dev test installs playwright-core");
const executablePath = process.env.PATH.split(delimiter)
  .map((path) => join(path, "chromium"))
  .find(existsSync);
assert.ok(executablePath, "./dev test installs chromium");

export const browser = await createRequire(modules)("playwright-core").chromium.launch({
  executablePath,
  args: [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
  ],
});

function refreshOften() {
  const { setInterval } = window;
  window.setInterval = (action) => setInterval(action, 250);
}

const wide = { width: 1280, height: 800 };
let requests = [];
let errors = [];

async function openTab(settings) {
  const page = await browser.newPage({ locale: "en-GB", reducedMotion: "reduce", ...settings });
  page.setDefaultTimeout(patienceMs);
  await page.addInitScript(refreshOften);
  page.on("request", (request) => requests.push(request.url()));
  page.on("pageerror", (error) => errors.push(error.stack));
  page.on(
    "console",
    (message) => ["error", "warning"].includes(message.type()) && errors.push(message.text()),
  );
  page.on("dialog", (dialog) => dialog.accept());
  return page;
}

/** A tab takes a second to open, so tests that need no other `settings` share one. */
const usualTab = await openTab();

/**
 * Runs `steps` on a node's dashboard, freshly loaded. `failures` matches the failed requests that
 * the steps cause, which Chromium reports as errors.
 */
export async function inTab(
  node,
  { fragment = `#token=${token}`, failures = /$^/, viewport = wide, settings },
  steps,
) {
  const page = settings ? await openTab(settings) : usualTab;
  await page.setViewportSize(viewport);
  [requests, errors] = [[], []];
  try {
    await page.goto(node.dashboard + fragment);
    await steps(page);
  } finally {
    await page.evaluate(() => sessionStorage.clear());
    await (settings ? page.close() : page.goto("about:blank"));
    assert.deepEqual(
      requests.filter((url) => !url.startsWith(node.dashboard)),
      [],
    );
    assert.deepEqual(
      errors.filter((text) => !failures.test(text)),
      [],
    );
  }
}

export const region = (page, name) => page.getByRole("region", { name, exact: true });
export const button = (within, name) => within.getByRole("button", { name, exact: true });
export const visit = (page, name) =>
  page.getByRole("navigation").getByRole("link", { name }).click();

/** Waits until the element's text, with each run of white space as one space, matches. */
export async function shows(locator, wanted) {
  await eventually(async () => {
    const text = (await locator.innerText()).replace(/\s+/g, " ");
    assert.ok(wanted.test?.(text) ?? text.includes(wanted), `${wanted} is not in: ${text}`);
  });
}

/** Says yes to the open dialog. */
export async function confirm(page, verb) {
  await button(page.getByRole("dialog"), verb).click();
  await page.getByRole("dialog").waitFor({ state: "hidden" });
}

export async function lookUp(page, field, value) {
  await visit(page, "Callers");
  await page.getByLabel("Field", { exact: true }).selectOption(field);
  await page.getByLabel("Value").fill(value);
  await page.keyboard.press("Enter");
}
