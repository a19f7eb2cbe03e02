# Who may sign, and with what. Give the partner this secret, or put theirs in its place.
apps:
  partner:
    secrets: [@secret@]
policies:
  callback:
    match: @match@
    # Admits only requests that the partner has signed, and each once. `sluice sign` makes one. Other
    # senders have their own schemes: stripe, github, standard_webhooks and sha256_params.
    signature: { scheme: rfc9421, app: partner }
    limits:
      # A bad signature spends this too.
      - { key: ip, count: 100, per: 1s }
