# yaml-language-server: $schema=@schema@
#
# Hold the paths and the parameters' names below to your application's: a policy whose path is wrong
# protects nothing. `sluice explain` shows how a request is read, and `sluice replay` tries the
# counts on an access log.

listen: @listen@ # Where Sluice takes requests.
upstream: @upstream@ # The application. Let nothing but Sluice reach it.

# The proxies in front, each of which must set X-Forwarded-For; [] if clients connect directly.
# With one missing, everybody behind it is one client. Anything listed can name any client.
trusted_proxies: [@trusted_proxies@]

# Counts are kept on this machine. To share them between several:
# store: { redis: "redis://127.0.0.1:6379", prefix: myservice }
