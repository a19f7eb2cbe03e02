# For Traefik's file provider, with an entry point named web.
http:
  routers:
    app:
      rule: PathPrefix(`/`)
      entryPoints: [web]
      middlewares: [sluice]
      service: app
  middlewares:
    sluice:
      forwardAuth:
        address: http://127.0.0.1:8081/decide
        # Behind another proxy, set this and the entry point's forwardedHeaders.trustedIPs.
        trustForwardHeader: false
        # These replace whatever the client sent.
        authResponseHeaders: [Sluice-App, Sluice-Dry-Run, Sluice-Fence]
        # For keys on param, and signatures; with forwards_body: true in the rules.
        # forwardBody: true
        # maxBodySize: 1048576
  services:
    app:
      loadBalancer:
        servers:
          - url: http://127.0.0.1:3000
