# SLUICE_TOKEN=$(openssl rand -hex 32) sluice serve rules.yaml
token_service:
  listen: 127.0.0.1:8082
  grpc_listen: 127.0.0.1:8083
  token: { env: SLUICE_TOKEN }

policies:
  # For Envoy; see envoy.yaml.
  site:
    limits:
      - { key: ip, count: 50, per: 1s, algorithm: token_bucket, burst: 100 }
  search:
    limits:
      - { key: header.X-Api-Key, count: 600, per: 1m }

  # For programs.
  sms:
    limits:
      - { key: param.mobile, count: 1, per: 1m }
      - { key: ip, count: 20, per: 1h }
  vendor:
    limits:
      - { key: global, count: 1000, per: 1s, algorithm: token_bucket }
  payment:
    idempotent: { key: param.order, window: 24h, replay: true }
    lock: { name: account, key: user }
