policies:
  register:
    match: @match@
    # The same request again is a double click.
    idempotent: { window: 10s, message: This form has been sent already. }
    limits:
      # An office or a campus shares one address, so raise these if your users come in crowds.
      - { key: ip, count: 10, per: 1h, message: Too many new accounts from this address. }
      - { key: ip, count: 30, per: 1d, message: Too many new accounts from this address. }
