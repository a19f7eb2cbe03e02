token_service:
  listen: 127.0.0.1:@port
  grpc_listen: 127.0.0.1:@grpc_port
  token: @token
store: @store

policies:
  sms:
    on_store_error: reject
    limits:
      - { key: param.mobile, count: @count, per: 1h }
  stock:
    lock: { key: param.sku, wait: 0s }
