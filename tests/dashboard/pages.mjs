// The pages themselves, on one node with the memory store.
import assert from "node:assert/strict";
import { mkdirSync, readdirSync, readFileSync, rmdirSync, rmSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { after, before, describe, it } from "node:test";

import { button, confirm, inTab, lookUp, region, shows, visit } from "./browser.mjs";
import { eventually, startService, startSluice, token } from "./servers.mjs";

const markup = "<img src=x onerror=alert(1)><b>b</b>";
const policies = `# </textarea>${markup}
"${markup}":
  match: POST /notes
  limits: [{ name: "${markup}", key: param.author, count: 1, per: 1h }]
order:
  match: POST /slow
  lock: { key: param.item }
`;
const pageIds = [
  "overview",
  "policies",
  `policies/${encodeURIComponent(markup)}`,
  "callers",
  "locks",
  "rules",
  "health",
];

export const pages = () =>
  describe("one node", () => {
    let service, node;
    before(async () => {
      service = await startService();
      node = await startSluice({ service, policies });
    });
    after(() => node.stop());

    const editorOf = (page) => page.getByLabel("The policies, in YAML");
    const applyElsewhere = async (text, note) =>
      node.api("rules", "PUT", {
        policies: text,
        note,
        expected_version: (await node.api("rules")).version,
      });

    it("a state file that cannot be written is shown, and a whole request is not asked for", async () => {
      const other = await startSluice({
        service,
        policies: "order: { match: /orders, idempotent: {}, limits: [{ key: ip }, { key: param.a }] }\n",
      });
      const folder = dirname(other.file);
      const isItsLock = (name) =>
        name.startsWith(`${basename(other.file, ".yaml")}-`) && name.endsWith(".lock");
      const lock = join(folder, readdirSync(folder).find(isItsLock));
      await inTab(other, {}, async (page) => {
        rmSync(lock);
        mkdirSync(lock);
        await other.post("/orders");
        await shows(page.getByRole("main"), "Memory Not being saved");
        rmdirSync(lock);
        await shows(page.getByRole("main"), "Memory Healthy");
        await lookUp(page, "ip", "203.0.113.5");
        await shows(page.locator(".unread"), /: param\.a$/);
      });
      await other.stop();
    });

    it("the token is asked for, and kept for the tab alone", () =>
      inTab(node, { fragment: "", failures: /401/ }, async (page) => {
        const signInWith = async (text) => {
          await page.locator("input:focus").fill(text);
          await page.keyboard.press("Enter");
        };
        for (const wrong of ["not-the-token-at-all", "令牌"]) {
          await signInWith(wrong);
          await shows(page.getByRole("alert"), "That token was refused");
        }
        await signInWith(` ${token} `);
        await shows(page.locator(".tiles"), "Memory");
        await page.reload();
        await shows(page.locator(".tiles"), "Memory");
        assert.deepEqual(await page.context().storageState(), { cookies: [], origins: [] });

        await button(page, "Sign out").click();
        await page.getByLabel("Admin token").waitFor();
        await page.goto(`${node.dashboard}#token=${encodeURIComponent(token)}`);
        await shows(page.locator(".tiles"), "Memory");
        assert.equal(page.url(), node.dashboard);
      }));

    it("markup in a caller's value and in the rules stays text, and fits a narrow screen", () =>
      inTab(node, { viewport: { width: 360, height: 700 } }, async (page) => {
        const author = markup + "x".repeat(20);
        for (const status of [200, 429])
          assert.equal(await node.post("/notes", { author }), status);
        const holding = node.post("/slow", { item: markup });
        await applyElsewhere(`${policies}# again\n`, markup);
        const isTextAndFits = async () => {
          assert.equal(await page.locator("main img, dialog img, b:text('b')").count(), 0);
          assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
        };

        await region(page, "Most-refused callers").getByRole("link").click();
        await button(page, "Unblock").click();
        await shows(page.getByRole("dialog"), author);
        await isTextAndFits();
        await page.keyboard.press("Escape");

        for (const id of pageIds) {
          await page.goto(`${node.dashboard}#/${id}`);
          await shows(
            page.getByRole("main"),
            { locks: "onerror", health: "This node" }[id] ?? markup,
          );
          await isTextAndFits();
        }
        service.finishSlow();
        await holding;
      }));

    it("a mistake is shown at its line as one types, and the keyboard alone applies an edit", () =>
      inTab(node, {}, async (page) => {
        await applyElsewhere(policies);
        await visit(page, "Policies");
        await page.getByRole("link", { name: "order" }).click();
        await page.getByRole("link", { name: "Edit" }).click();
        await page.locator("textarea:focus").waitFor();
        await page.keyboard.press("ArrowDown");
        await page.keyboard.press("End");
        await page.keyboard.press("Enter");
        await page.keyboard.insertText("limits: [{ per: 60 }]");
        await shows(region(page, "Policies").getByRole("status"), /Line 7.*60 has no unit/);
        await shows(page.locator(".mistake"), "7 limits: [{ per: 60 }]");
        assert.ok(await button(page, "Review changes").isDisabled());

        for (const key of ["ArrowLeft", "ArrowLeft", "ArrowLeft", "s", "Control+s"])
          await page.keyboard.press(key);
        await page.locator("dialog input:focus").press("Enter");
        await shows(page.getByRole("note"), `It has been written to ${node.file}`);
        await eventually(async () =>
          assert.match(
            readFileSync(node.file, "utf8"),
            /match: POST \/slow\n {4}limits: \[{ per: 60s }\]\n/,
          ),
        );
        await page.locator("textarea:focus").waitFor();
      }));

    it("an edit never overwrites another's unseen", () =>
      inTab(node, { failures: /409/ }, async (page) => {
        await applyElsewhere(policies);
        await visit(page, "Rules");
        await editorOf(page).fill(`${policies}# mine\n`);
        await button(page, "Review changes").click();
        await shows(page.getByRole("dialog"), "1 added, 0 removed");
        await applyElsewhere(`${policies}# theirs\n`);
        await button(page, "Apply").click();
        await shows(page.getByRole("dialog").getByRole("alert"), "That did not work");
        await button(page, "Cancel").click();

        await shows(page.getByRole("main"), "The rules have changed since you began");
        await button(page, "Review changes").click();
        await shows(page.getByRole("dialog").locator("del"), "# theirs");
        await confirm(page, "Apply");
        assert.equal((await node.api("rules")).policies, `${policies}# mine\n`);
      }));

    it("the language and the theme are the browser's until they are switched", () =>
      inTab(node, { settings: { locale: "zh-CN", colorScheme: "dark" } }, async (page) => {
        const settings = () =>
          page.locator("html").evaluate((html) => [html.lang, getComputedStyle(html).colorScheme]);
        await shows(page.locator("h1"), "概览");
        assert.deepEqual(await settings(), ["zh-Hans", "dark"]);
        await button(page, "浅色主题").click();
        await button(page, "English").click();
        await page.reload();
        await shows(page.locator("h1"), "Overview");
        assert.deepEqual(await settings(), ["en", "light"]);
      }));

    it("a draft outlives the node's restart, during which the page says that it is offline", () =>
      inTab(node, { failures: /net::ERR_/ }, async (page) => {
        await visit(page, "Rules");
        await editorOf(page).fill(`${policies}# unsaved\n`);
        await node.stop();
        await shows(
          page.getByRole("alert").first(),
          /Sluice did not answer.*What is shown is from \d\d:/,
        );
        node = await startSluice({ service, policies, adminPort: new URL(node.dashboard).port });
        await shows(page.getByRole("banner"), "Live");
        await shows(region(page, "Policies"), "No mistakes found");
        assert.equal(await editorOf(page).inputValue(), `${policies}# unsaved\n`);
      }));

    it("1,000 policies are shown a few at a time, and the one that refuses is charted", () =>
      inTab(node, {}, async (page) => {
        const protection = (i) =>
          i % 3 ? "idempotent: { window: 3s }" : "limits: [{ count: 1, per: 1h }]";
        const many = Array.from(
          { length: 1000 },
          (_, i) => `endpoint-${i}:\n  match: POST /api/v1/${i}/send\n  ${protection(i)}\n`,
        );
        await applyElsewhere(many.join(""));
        await shows(page.getByRole("main"), "See all 1,000 policies");
        const canvas = region(page, "endpoint-777").locator("canvas");
        await eventually(async () => {
          await node.post("/api/v1/777/send");
          const refused = await canvas.evaluateAll(
            ([shown]) => Chart.getChart(shown).data.datasets[1].data,
          );
          assert.ok(refused.some(({ y }) => y > 0));
        });
        assert.equal(await page.evaluate(() => Object.keys(Chart.instances).length), 5);

        await visit(page, "Policies");
        await button(page, "Next page").click();
        await shows(page.getByRole("main"), "21–40 of 1,000");
        assert.equal(await page.locator("tbody tr").count(), 20);
        await page.getByRole("searchbox").fill("/777/");
        await page.getByRole("link", { name: "endpoint-777" }).click();
        await page.getByRole("link", { name: "Edit" }).click();
        await shows(page.locator(".copy"), "2332 endpoint-777:");
        assert.ok((await page.locator(".copy > div").count()) < 40);
      }));
  });
