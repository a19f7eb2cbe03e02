# yaml-language-server: $schema=../../rules.schema.json
listen: 0.0.0.0:8080
upstream: http://app:3000
store: { redis: "redis://redis:6379" }

# Clients connect to the published port directly. Behind a proxy, list the address that it comes from.
trusted_proxies: []

# `sluice init` has recipes for more.
policies:
  login:
    match: POST /login
    limits:
      - { key: ip + param.account, count: 10, per: 10m }
      - { key: ip, count: 30, per: 10m }
