# For a gateway on this machine that forwards to an application on port 3000.
gateway: { listen: 127.0.0.1:8081, kind: nginx }   # or traefik, caddy, envoy
trusted_proxies: [127.0.0.1]                       # the gateway, and any proxy in front of it

policies:
  site:
    match: /**
    limits:
      - { key: ip, count: 50, per: 1s, algorithm: token_bucket, burst: 100 }
  sms:
    match: POST /sms/send
    limits:
      - { key: ip, count: 2, per: 1m, message: Wait a minute }
