policies:
  # Every attempt counts, so these hold however the application answers a wrong password. To count
  # only wrong ones, say how it does, and add `counts: failures` and perhaps `ban: 30m` to a limit:
  #   failure: { status: 401 }    or    failure: { json: code, not: 0 }
  login:
    match: @match@
    limits:
      # One address that guesses at one account.
      - key: ip + param.@account_field@
        count: 10
        per: 10m
        message: Too many attempts for this account. Try again later.
      # One address that tries many accounts.
      - { key: ip, count: 30, per: 10m, message: Too many attempts. Try again later. }
      # Many addresses that guess at one account. This stops its owner too, so it is more than one
      # address can spend.
      - key: param.@account_field@
        count: 100
        per: 1h
        message: Too many attempts for this account. Try again later.
