token_service:
  listen: 127.0.0.1:@port
  grpc_listen: 127.0.0.1:@grpc_port
  token: @token
gateway: { listen: "127.0.0.1:@gateway_port", kind: nginx }
trusted_proxies: [127.0.0.1]
store: @store

policies:
  sms:
    on_store_error: reject
    limits:
      - { key: param.mobile, count: @count, per: 1h }
  product:
    match: GET /products/{id}
    on_store_error: reject
    limits:
      - { key: header.X-User-Id, count: @count, per: 1h }
  stock:
    lock: { key: param.sku, wait: 0s }
