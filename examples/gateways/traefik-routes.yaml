# For Traefik's file provider, with an entry point named web.
http:
  routers:
    app:
      rule: PathPrefix(`/`)
      entryPoints: [web]
      # Before any that changes the path.
      middlewares: [sluice-question, sluice]
      service: app
  middlewares:
    # A proxy in front would pass these on from the client, who could then choose what is decided.
    sluice-question:
      headers:
        customRequestHeaders: { X-Forwarded-Method: "", X-Forwarded-Uri: "" }
    sluice:
      forwardAuth:
        address: http://127.0.0.1:8081/decide
        # The entry point keeps X-Forwarded-For only from its forwardedHeaders.trustedIPs.
        trustForwardHeader: true
        # These replace whatever the client sent. Some applications read Sluice_App as Sluice-App.
        authResponseHeadersRegex: (?i)^sluice[^a-z0-9]
        # For keys on param, and signatures; with forwards_body: true in the rules.
        # forwardBody: true
        # maxBodySize: 1048576
  services:
    app:
      loadBalancer:
        servers:
          - url: http://127.0.0.1:3000
