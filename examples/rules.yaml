# Protects the login, registration, SMS-code and order endpoints of a service.
# Every field is described in docs/rules.md.

listen: 127.0.0.1:8080 # Where clients connect.
upstream: http://127.0.0.1:3000 # The service.

# Clients connect directly. Behind an nginx on this machine, write [127.0.0.1].
trusted_proxies: []

# The calling code of a phone number that is written without one.
phone_country: 86

# The dashboard, the admin API and the metrics. Make a token with: openssl rand -hex 16
# admin: { listen: 127.0.0.1:9090, token: { env: SLUICE_ADMIN_TOKEN } }

policies:
  # Every policy that matches applies, so this one adds to those below.
  site:
    match: /**
    limits:
      - { key: ip, count: 50, per: 1s, algorithm: token_bucket, burst: 100 }

  login:
    match: POST /login
    failure: { status: 401 } # How the service answers a wrong password.
    limits:
      # Wrong guesses at one account from one address. A stranger cannot lock its owner out.
      - key: ip + param.account
        count: 5
        per: 10m
        counts: failures
        ban: 30m
        message: Too many wrong passwords for this account. Try again later.
      # One address that tries many accounts.
      - { key: ip, count: 30, per: 10m, message: Too many attempts. Try again later. }

  register:
    match: POST /register
    limits:
      - { key: ip, count: 3, per: 1h, message: Too many new accounts from this address. }

  sms:
    match: POST /sms/send
    limits:
      # phone() counts 13800000000 and +86 138-0000-0000 as one number.
      - { key: phone(param.mobile), count: 1, per: 1m, message: Wait a minute for another code. }
      - { key: phone(param.mobile), count: 10, per: 1d, message: This number has had its codes for today. }
      - { key: ip, count: 20, per: 1h, message: Too many codes from this address. }

  order:
    match: POST /orders
    # The same request again is a double click.
    idempotent: { window: 10s, message: This order has been sent already. }
    # One order for an item at a time, so that its last one is not sold twice.
    lock: { key: param.item, wait: 0s, message: Somebody else is ordering this item. Try again. }
