// node npm_signers.mjs SIGNER SECRET URL BODY prints the headers of a signed POST, as HTTP lines.
import { createHash, randomUUID } from "node:crypto";

const [signer, secret, url, body] = process.argv.slice(2);

async function messageSignature(hash, fields) {
  const { createSigner, httpbis } = await import("http-message-signatures");
  const digest = createHash(hash.replace("-", "")).update(body).digest("base64");
  const signed = await httpbis.signMessage(
    {
      key: createSigner(secret, "hmac-sha256", "partner"),
      fields: ["@method", ...fields, "content-digest"],
      params: ["created", "expires", "keyid", "alg", "nonce"],
      paramValues: { nonce: randomUUID() },
    },
    { method: "POST", url, headers: { "Content-Digest": `${hash}=:${digest}:` } },
  );
  return signed.headers;
}

const signers = {
  rfc9421: () => messageSignature("sha-256", ["@authority", "@path", "@query"]),
  rfc9421_uri: () => messageSignature("sha-512", ["@target-uri", "@scheme"]),
  async standard_webhooks() {
    const { Webhook } = await import("standardwebhooks");
    const now = new Date();
    return {
      "webhook-id": "msg_1",
      "webhook-timestamp": Math.floor(now.getTime() / 1000),
      "webhook-signature": new Webhook(secret).sign("msg_1", now, body),
    };
  },
  async github() {
    const { sign } = await import("@octokit/webhooks-methods");
    return { "X-Hub-Signature-256": await sign(secret, body) };
  },
  async stripe() {
    const { default: Stripe } = await import("stripe");
    return { "Stripe-Signature": Stripe.webhooks.generateTestHeaderString({ payload: body, secret }) };
  },
};

for (const [name, value] of Object.entries(await signers[signer]())) {
  process.stdout.write(`${name}: ${value}\r\n`);
}
