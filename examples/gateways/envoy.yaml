# This file has not been run in Envoy itself.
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
                # Some applications read sluice_app as sluice-app.
                common_http_protocol_options: { headers_with_underscores_action: DROP_HEADER }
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
                      # Otherwise Envoy joins a repeated header, and each added line makes a new key.
                      encode_raw_headers: true
                      # For keys on param, and signatures; with forwards_body: true in the rules.
                      # with_request_body: { max_request_bytes: 1048576, allow_partial_message: true }
                      http_service:
                        # With no path_prefix, and a timeout above any max_wait.
                        server_uri: { uri: "http://127.0.0.1:8081", cluster: sluice, timeout: 5s }
                        authorization_response:
                          allowed_upstream_headers: { patterns: [{ prefix: sluice- }] }
                          allowed_client_headers_on_success: { patterns: [{ prefix: ratelimit }, { prefix: x-ratelimit }] }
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
      typed_extension_protocol_options:
        envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
          "@type": type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
          # Under timeouts.idle, so that Envoy is the one to close an idle connection.
          common_http_protocol_options: { idle_timeout: 60s }
          explicit_http_config: { http_protocol_options: {} }
      load_assignment:
        cluster_name: sluice
        endpoints:
          - lb_endpoints: [{ endpoint: { address: { socket_address: { address: 127.0.0.1, port_value: 8081 } } } }]
