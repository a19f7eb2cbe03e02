# The calling code of a phone number that is written without one.
phone_country: @phone_country@
policies:
  sms:
    match: @match@
    limits:
      # phone() counts a number as one, with or without its calling code, spaces and dashes.
      - key: phone(param.@phone_field@)
        count: 1
        per: 1m
        message: Wait a minute for another code.
      - key: phone(param.@phone_field@)
        count: 10
        per: 1d
        message: This number has had its codes for today.
      # One address that works through many numbers.
      - { key: ip, count: 20, per: 1h, message: Too many codes from this address. }
      # The most that you pay for in a day, whoever asks. Past it nobody gets a code, so set it well
      # above your busiest day.
      - { key: global, count: 5000, per: 1d, message: Codes cannot be sent now. Try again later. }
