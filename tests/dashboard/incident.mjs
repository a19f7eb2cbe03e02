// What an operator does on a bad day, over two nodes and Redis. The browser is on the first node.
import assert from "node:assert/strict";
import { after, before, describe, it } from "node:test";

import { button, confirm, inTab, lookUp, region, shows, visit } from "./browser.mjs";
import { eventually, startRedis, startService, startSluice } from "./servers.mjs";

const policies = `sms:
  match: POST /sms
  limits:
    - { key: phone(param.mobile), count: 2, per: 1h }
login:
  match: POST /login
  failure: { status: 401 }
  limits:
    - { key: ip + param.account, count: 1, per: 1h, counts: failures, ban: 30m }
order:
  match: POST /slow
  lock: { name: stock, key: param.item, wait: 0s }
catalogue:
  match: POST /broken
  upstream: { breaker: { min_calls: 2, open_for: 1h } }
misspelt:
  match: POST /smss
  limits: [{ count: 1 }]
`;

export const incident = () =>
  describe("two nodes on Redis", () => {
    let service, redis, first, second;
    before(async () => {
      [service, redis] = await Promise.all([startService(), startRedis()]);
      [first, second] = await Promise.all(
        [1, 2].map(() => startSluice({ service, redis, policies })),
      );
    });
    after(() => Promise.all([first, second, redis].map((server) => server.stop())));

    /** The statuses of codes asked of each node in turn. */
    async function sendCodes(mobile, times) {
      const statuses = [];
      for (let i = 0; i < times; ++i)
        statuses.push(await [second, first][i % 2].post("/sms", { mobile }));
      return statuses;
    }

    const bothRun = (text) =>
      eventually(async () => {
        for (const node of [first, second]) assert.equal((await node.api("rules")).policies, text);
      });

    async function applyEdit(page, text, note, changedLines) {
      await visit(page, "Rules");
      await page.getByLabel("The policies, in YAML").fill(text);
      await shows(region(page, "Policies"), "No mistakes found");
      await button(page, "Review changes").click();
      await page.getByLabel("A note").fill(note);
      const shown = (tag) => page.getByRole("dialog").locator(tag).allTextContents();
      assert.deepEqual({ removed: await shown("del"), added: await shown("ins") }, changedLines);
      await confirm(page, "Apply");
      await bothRun(text);
    }

    it("a customer is blocked, found and unblocked", () =>
      inTab(first, {}, async (page) => {
        await shows(
          page.locator(".tiles"),
          /Redis Healthy Nodes 2 All on the same rules.*From the file/,
        );
        assert.deepEqual(await sendCodes("13800000000", 3), [200, 200, 429]);
        await shows(region(page, "Never matched"), "misspelt POST /smss");

        await region(page, "Most-refused callers")
          .getByRole("link", { name: "+8613800000000" })
          .click();
        await shows(page.locator(".verdict h2"), /^Blocked$/);
        await shows(region(page, "Limits"), /sms · 2 per 1h.*2 \/ 2 Limit reached Ends in/);

        await lookUp(page, "param.mobile", "+86 138-0000-0000");
        await shows(page.locator(".verdict"), /^Blocked.*\+86 138-0000-0000/);
        await button(page, "Unblock").click();
        await confirm(page, "Unblock");
        await shows(page.locator(".verdict h2"), "Not blocked");
        assert.deepEqual(await sendCodes("13800000000", 3), [200, 200, 429]);
      }));

    it("a limit is tightened in dry run, promoted and rolled back", () =>
      inTab(first, {}, async (page) => {
        const strict = "    - { name: strict, key: phone(param.mobile), count: 1, per: 1h }";
        const trial = strict.replace(" }", ", dry_run: true }");
        const withLimit = (line) => policies.replace("login:", `${line}\nlogin:`);

        await applyEdit(page, withLimit(trial), "Try one code", { removed: [], added: [trial] });
        await shows(page.getByRole("note"), /An edit is in force.*kept in Redis/);
        assert.deepEqual(await sendCodes("13900000001", 2), [200, 200]);
        await visit(page, "Policies");
        await page.getByRole("link", { name: "sms", exact: true }).click();
        await shows(
          region(page, "Limits")
            .locator("tr", { hasText: "Dry run" })
            .locator("[data-title='Would refuse']"),
          /^1$/,
        );

        await applyEdit(page, withLimit(strict), "One code", { removed: [trial], added: [strict] });
        assert.deepEqual(await sendCodes("13900000002", 2), [200, 429]);

        await button(
          region(page, "History").locator("li", { hasText: "From the file" }),
          "Roll back",
        ).click();
        await shows(page.getByRole("dialog").locator("del"), strict.trim());
        await confirm(page, "Roll back");
        await bothRun(policies);
        await shows(page.getByRole("note"), "The file's policies are in force");
        assert.deepEqual(await sendCodes("13900000003", 3), [200, 200, 429]);
        assert.equal(await page.getByLabel("The policies, in YAML").inputValue(), policies);

        const { version } = await second.api("rules");
        await visit(page, "Health");
        await shows(
          region(page, "Nodes"),
          new RegExp(`${first.pid}@.*This node.*${version}.* ${second.pid}@.*${version}`),
        );
      }));

    it("a caller is banned, once the duration can be read", () =>
      inTab(first, { failures: /422/ }, async (page) => {
        await lookUp(page, "param.mobile", "13700000000");
        await button(page, "Ban").click();
        await page.getByLabel("For how long").fill("a while");
        await page.keyboard.press("Enter");
        await shows(page.getByRole("dialog").getByRole("alert"), "such as 30m");
        await page.getByLabel("For how long").fill("2d");
        await confirm(page, "Ban");
        await shows(region(page, "Limits"), /Banned Ends in (1d 23h|2d)/);
        assert.deepEqual(await sendCodes("13700000000", 2), [429, 429]);
      }));

    it("an account's owner is unblocked, and a stranger who guesses at it is not", () =>
      inTab(first, {}, async (page) => {
        const [owner, stranger] = ["198.51.100.1", "198.51.100.2"];
        const logIn = (ip) => second.post("/login", { account: "ann" }, ip);
        for (const ip of [owner, stranger])
          await eventually(async () => assert.equal(await logIn(ip), 429));
        await lookUp(page, "param.account", "Ann");
        await shows(region(page, "Limits"), stranger);
        await button(region(page, "Limits").locator("tr", { hasText: owner }), "Unblock").click();
        await confirm(page, "Unblock");
        assert.deepEqual([await logIn(owner), await logIn(stranger)], [401, 429]);
      }));

    it("a lock is taken from its holder", () =>
      inTab(first, {}, async (page) => {
        const stuck = second.post("/slow", { item: "lamp" });
        await visit(page, "Locks");
        await shows(page.getByRole("table"), new RegExp(`stock:lamp ${second.pid}@`));
        assert.equal(await first.post("/slow", { item: "lamp" }), 423);
        await button(page, "Force release").click();
        await confirm(page, "Force release");
        await shows(page.getByRole("main"), "No lock is held");
        assert.deepEqual((await second.api("locks")).locks, []);
        service.finishSlow();
        await stuck;
      }));

    it("an open breaker, a file with a mistake and a failed Redis are shown", () =>
      inTab(first, {}, async (page) => {
        await eventually(async () => assert.equal(await second.post("/broken"), 503));
        await shows(page.locator(".tiles"), "1 open catalogue");
        second.save(policies.replace("per: 1h", "per: 60"));
        await page.getByRole("link", { name: "1 failed to load a change" }).click();
        await shows(page.getByRole("note"), new RegExp(`${second.pid}@.*60 has no unit`));
        await shows(region(page, "Breakers"), /catalogue \S+ Open/);

        await redis.stop();
        await first.post("/sms", { mobile: "13600000000" });
        await shows(region(page, "Store"), "Not answering");
      }));
  });
