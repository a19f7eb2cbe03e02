# The dashboard, the admin API and the metrics. Whoever has the token can change these rules.
admin:
  listen: @admin@
  token: @secret@
