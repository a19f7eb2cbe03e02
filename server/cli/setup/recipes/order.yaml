policies:
  order:
    match: @match@
    # The same request from the same caller runs once. If clients send a key of their own, use:
    #   idempotent: { key: header.Idempotency-Key, window: 24h, replay: true }
    idempotent: { window: 10s, message: This order has been sent already. }
    # To take one order for an item at a time, so that its last one is not sold twice:
    # lock: { key: param.item }
    limits:
      - { key: ip, count: 30, per: 1m, message: Too many orders. Try again in a minute. }
