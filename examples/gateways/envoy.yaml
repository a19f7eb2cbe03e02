static_resources:
  listeners:
    - address: { socket_address: { address: 0.0.0.0, port_value: 8080 } }
      filter_chains:
        - filters:
            - name: envoy.filters.network.http_connection_manager
              typed_config:
                "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
                stat_prefix: app
                # Adds the client's address to X-Forwarded-For.
                use_remote_address: true
                early_header_mutation_extensions:
                  - name: envoy.http.early_header_mutation.header_mutation
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.http.early_header_mutation.header_mutation.v3.HeaderMutation
                      mutations: [{ remove: sluice-app }, { remove: sluice-dry-run }, { remove: sluice-fence }]
                route_config:
                  virtual_hosts:
                    - name: app
                      domains: ["*"]
                      routes: [{ match: { prefix: / }, route: { cluster: app } }]
                http_filters:
                  - name: envoy.filters.http.ext_authz
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.ext_authz.v3.ExtAuthz
                      transport_api_version: V3
                      status_on_error: { code: ServiceUnavailable }
                      # Otherwise Envoy sends only Host and Authorization.
                      allowed_headers: { patterns: [{ safe_regex: { regex: ".*" } }] }
                      # For keys on param, and signatures; with forwards_body: true in the rules.
                      # with_request_body: { max_request_bytes: 1048576, allow_partial_message: true }
                      http_service:
                        # With no path_prefix, and a timeout above any max_wait.
                        server_uri: { uri: "http://127.0.0.1:8081", cluster: sluice, timeout: 5s }
                        authorization_response:
                          allowed_upstream_headers: { patterns: [{ prefix: sluice- }] }
                          allowed_client_headers_on_success: { patterns: [{ prefix: ratelimit }] }
                  - name: envoy.filters.http.router
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router
  clusters:
    - name: app
      load_assignment:
        cluster_name: app
        endpoints:
          - lb_endpoints: [{ endpoint: { address: { socket_address: { address: 127.0.0.1, port_value: 3000 } } } }]
    - name: sluice
      load_assignment:
        cluster_name: sluice
        endpoints:
          - lb_endpoints: [{ endpoint: { address: { socket_address: { address: 127.0.0.1, port_value: 8081 } } } }]
