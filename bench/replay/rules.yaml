# Only the last limit refuses anything of the generated logs, so write_log.cpp knows how much.
trusted_proxies: [10.0.0.0/8]
phone_country: 86
policies:
  site:
    match: /**
    limits:
      - { key: ip, count: 50, per: 1s, algorithm: token_bucket, burst: 100 }
  login:
    match: POST /login
    failure: { status: 401 }
    limits:
      - { key: ip + param.account, count: 5, per: 10m, counts: failures, ban: 30m }
      - { key: ip, count: 300, per: 10m }
  sms:
    match: POST /sms/send
    limits:
      - { key: phone(param.mobile), count: 1, per: 1m }
      - { key: ip, count: 20, per: 1d }
