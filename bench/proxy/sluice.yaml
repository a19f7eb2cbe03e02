listen: 127.0.0.1:@port
upstream: http://127.0.0.1:@upstream
trusted_proxies: []
store: @store
@sluice_tls

policies:
  w1:
    match: GET /w1
    limits:
      - { key: ip, count: @count, per: 1m }
  w2:
    match: [GET /w2, GET /w2/download]
    limits:
      - { key: header.X-User-Id, count: @count, per: 1m }
  w3:
    match: [POST /w3, POST /w3/upload, POST /w4]
    on_store_error: reject
    limits:
      - { key: ip, count: @plenty, per: 1m }
      - { key: param.mobile, count: @count, per: 1m }
      - { key: param.mobile, count: @count, per: 1d }
@more
