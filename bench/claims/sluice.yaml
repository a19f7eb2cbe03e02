listen: 127.0.0.1:@port
upstream: http://127.0.0.1:@upstream
trusted_proxies: []
store: @store
apps:
  partner: { secrets: "base64:YSBzZWNyZXQgZm9yIHRoZSBiZW5jaG1hcmsgb25seS4=" }

policies:
  lock: { match: POST /lock, lock: { key: header.Idempotency-Key } }
  claim: { match: POST /claim, idempotent: { key: header.Idempotency-Key } }
  replay: { match: POST /replay, idempotent: { key: header.Idempotency-Key, replay: true } }
  rfc9421: { match: POST /rfc9421, signature: { scheme: rfc9421, app: partner } }
  sha256_params: { match: POST /sha256_params, signature: { scheme: sha256_params, app: partner } }
  standard_webhooks:
    { match: POST /standard_webhooks, signature: { scheme: standard_webhooks, app: partner } }
  github: { match: POST /github, signature: { scheme: github, app: partner } }
  stripe: { match: POST /stripe, signature: { scheme: stripe, app: partner } }
