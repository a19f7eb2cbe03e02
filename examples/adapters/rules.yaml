# What the examples load. Each also declares a limit in code, beside its handler for SMS codes.
trusted_proxies: []
phone_country: 86

policies:
  order:
    match: [POST /orders, POST /shop.Shop/Order]
    limits:
      - { key: ip, count: 10, per: 1m }
    idempotent: { key: request, window: 10s, replay: true }
    lock: { name: stock, key: param.sku }
