// Real servers on loopback: a service, Redis, and `sluice serve`.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

/** With characters that a URL's query would read otherwise. */
export const token = "Zm9v+YmFy/0123456789=";
export const patienceMs = 60_000;

const directory = mkdtempSync(join(tmpdir(), "sluice-"));
const children = [];
process.on("exit", () => {
  for (const child of children) child.kill("SIGKILL");
  rmSync(directory, { recursive: true, force: true, maxRetries: 3 });
});

/** Repeats `check` until it stops throwing. */
export async function eventually(check) {
  for (const deadline = Date.now() + patienceMs; ; await sleep(25)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

async function start(command, args, readiness) {
  const child = spawn(command, args, { env: { ...process.env, STATE_DIRECTORY: directory } });
  children.push(child);
  const exit = once(child, "exit");
  let log = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (log += text));
  await eventually(() => assert.ok(readiness.test(log) || child.exitCode !== null, log));
  assert.match(log, readiness);
  return {
    pid: child.pid,
    found: readiness.exec(log),
    async stop() {
      child.kill();
      assert.deepEqual(await exit, [0, null], log);
    },
  };
}

export async function startRedis() {
  const socket = join(directory, `redis-${children.length}.sock`);
  const options = ["--port", "0", "--unixsocket", socket, "--save", ""];
  return { ...(await start("redis-server", options, /ready to accept/i)), url: `unix://${socket}` };
}

/** Answers 200, but 401 at /login, 500 at /broken, and at /slow not until `finishSlow`. */
export async function startService() {
  const slow = [];
  const server = createServer((request, reply) => {
    reply.statusCode = { "/login": 401, "/broken": 500 }[request.url] ?? 200;
    if (request.url === "/slow") slow.push(reply);
    else reply.end();
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  server.on("connection", (socket) => socket.unref());
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    finishSlow: () => slow.splice(0).forEach((reply) => reply.end()),
  };
}

export async function startSluice({ service, redis, policies, adminPort = 0 }) {
  const file = join(directory, `rules-${children.length}.yaml`);
  const save = (text, adminToken = token) =>
    writeFileSync(
      file,
      `listen: 127.0.0.1:0
upstream: ${service.url}
trusted_proxies: [127.0.0.1]
phone_country: 86
store: ${redis ? `{ redis: "${redis.url}", timeout: 10s }` : "memory"}
admin: { listen: 127.0.0.1:${adminPort}, token: "${adminToken}" }
policies:
${text.replace(/^(?=.)/gm, "  ")}`,
    );
  save(policies);
  const { pid, stop, found } = await start(
    process.env.SLUICE_COMMAND,
    ["serve", file, "--threads", "1"],
    /listening on (\S+).*dashboard at (\S+)\n/s,
  );
  const [, proxy, dashboard] = found;
  return {
    pid,
    stop,
    file,
    save,
    dashboard,
    /** The status of a form's POST. */
    async post(path, form = {}, ip = "203.0.113.5") {
      const body = new URLSearchParams(form);
      const reply = await fetch(`http://${proxy}${path}`, {
        method: "POST",
        body,
        headers: { "X-Forwarded-For": ip },
      });
      await reply.arrayBuffer();
      return reply.status;
    },
    async api(path, method = "GET", body) {
      const headers = { Authorization: `Bearer ${token}` };
      const reply = await fetch(`${dashboard}api/${path}`, {
        method,
        headers,
        body: JSON.stringify(body),
      });
      assert.equal(reply.status, 200);
      return reply.json();
    },
  };
}
