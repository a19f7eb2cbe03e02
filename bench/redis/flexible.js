// rate-limiter-flexible on ioredis, under the load and with the arguments of load.hpp.
"use strict";

const { once } = require("node:events");
const { Redis } = require("ioredis");
const { RateLimiterRedis, RateLimiterRes } = require("rate-limiter-flexible");

const CALLERS = 64;

/** @typedef {Record<string, string>} Person The value of each subject. */
/** @typedef {{ subject: string, limiter: RateLimiterRedis }} Limit */

/** @type {Record<string, string>} */
const options = Object.fromEntries(process.argv.slice(2).map((argument) => argument.split("=")));

/**
 * @param {number} n
 * @returns {Person}
 */
function makePerson(n) {
  return {
    ip: `10.${n >> 16}.${(n >> 8) & 255}.${n & 255}`,
    user: `user:${100_000_000 + n}`,
    "param.mobile": `${13_800_000_000 + n}`,
  };
}

/**
 * @param {Redis} storeClient
 * @returns {Limit[]}
 */
function makeLimits(storeClient) {
  return options.limits.split(",").map((limit) => {
    const [subject, seconds] = limit.split(":");
    const quota = { points: Number(options.count), duration: Number(seconds) };
    return { subject, limiter: new RateLimiterRedis({ storeClient, keyPrefix: limit, ...quota }) };
  });
}

/**
 * @param {Limit[]} limits
 * @param {() => Person | undefined} next
 * @returns {Promise<{ admitted: number, refused: number, errors: number }>}
 */
async function drive(limits, next) {
  const tally = { admitted: 0, refused: 0, errors: 0 };
  const caller = async () => {
    for (;;) {
      const person = next();
      if (!person) return;
      try {
        await Promise.all(limits.map(({ subject, limiter }) => limiter.consume(person[subject])));
        tally.admitted++;
      } catch (reason) {
        tally[reason instanceof RateLimiterRes ? "refused" : "errors"]++;
      }
    }
  };
  await Promise.all(Array.from({ length: CALLERS }, caller));
  return tally;
}

/** @returns {Promise<void>} */
async function main() {
  const redis = new Redis(Number(options.port), "127.0.0.1", { enableAutoPipelining: true });
  const limits = makeLimits(redis);
  const people = Array.from({ length: Number(options.people) }, (_, n) => makePerson(n));

  let filled = 0;
  const first = await drive(limits, () => people[filled++]);
  if (first.admitted !== people.length) throw new Error(`first calls: ${JSON.stringify(first)}`);
  console.log("ready");
  await once(process.stdin, "data");

  let stopped = false;
  setTimeout(() => (stopped = true), Number(options.seconds) * 1000);
  const start = performance.now();
  const anybody = () => people[Math.floor(Math.random() * people.length)];
  const tally = await drive(limits, () => (stopped ? undefined : anybody()));
  console.log(JSON.stringify({ ...tally, seconds: (performance.now() - start) / 1000 }));
  redis.disconnect();
  process.stdin.destroy();
}

main();
