// rate-limiter-flexible on ioredis, under the load and with the arguments of load.hpp.
"use strict";

const { once } = require("node:events");
const { Redis } = require("ioredis");
const { RateLimiterRedis, RateLimiterRes } = require("rate-limiter-flexible");

const CALLERS = 64;
const WARM_UP_CALLS = 5000;
const FILL = `for _, key in ipairs(KEYS) do redis.call('SET', key, 1, 'EX', ARGV[1]) end`;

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

/**
 * Leaves in Redis what one call by each person would, in a fraction of the time.
 * @param {Redis} redis
 * @param {Limit[]} limits
 * @param {Person[]} people
 * @returns {Promise<void>}
 */
async function fill(redis, limits, people) {
  for (let start = 0; start < people.length; start += 5000) {
    const some = people.slice(start, start + 5000);
    for (const { subject, limiter } of limits) {
      const keys = some.map((person) => limiter.getKey(person[subject]));
      await redis.call("EVAL", [FILL, keys.length, ...keys, limiter.duration]);
    }
  }
}

/** @returns {Promise<void>} */
async function main() {
  const redis = new Redis(Number(options.port), "127.0.0.1", { enableAutoPipelining: true });
  const limits = makeLimits(redis);
  const people = Array.from({ length: Number(options.people) }, (_, n) => makePerson(n));
  const anybody = () => people[Math.floor(Math.random() * people.length)];

  await fill(redis, limits, people);
  let warmed = 0;
  const first = await drive(limits, () => (warmed++ < WARM_UP_CALLS ? anybody() : undefined));
  if (first.admitted !== WARM_UP_CALLS) throw new Error(`first calls: ${JSON.stringify(first)}`);
  console.log("ready");
  await once(process.stdin, "data");

  let stopped = false;
  setTimeout(() => (stopped = true), Number(options.seconds) * 1000);
  const start = performance.now();
  const tally = await drive(limits, () => (stopped ? undefined : anybody()));
  console.log(JSON.stringify({ ...tally, seconds: (performance.now() - start) / 1000 }));
  redis.disconnect();
  process.stdin.destroy();
}

main();
