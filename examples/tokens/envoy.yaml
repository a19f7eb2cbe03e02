# Envoy on port 10000 in front of an application on port 3000, limited by rules.yaml. Put the token
# in place of SLUICE_TOKEN, and run: envoy -c envoy.yaml
# This file has not been run in Envoy itself.
static_resources:
  listeners:
    - address: { socket_address: { address: 127.0.0.1, port_value: 10000 } }
      filter_chains:
        - filters:
            - name: envoy.filters.network.http_connection_manager
              typed_config:
                "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
                stat_prefix: edge
                # Or a client could pick its own address with X-Forwarded-For.
                use_remote_address: true
                # Envoy picks the route, and so the policy: other spellings of a path must not miss it.
                normalize_path: true
                merge_slashes: true
                path_with_escaped_slashes_action: UNESCAPE_AND_REDIRECT
                # Envoy adds Sluice's Sluice-Dry-Run to any that the client sent.
                early_header_mutation_extensions:
                  - name: envoy.http.early_header_mutation.header_mutation
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.http.early_header_mutation.header_mutation.v3.HeaderMutation
                      mutations: [{ remove: sluice-dry-run }]
                route_config:
                  virtual_hosts:
                    - name: application
                      domains: ["*"]
                      routes:
                        - match: { prefix: /search, case_sensitive: false }
                          route:
                            cluster: application
                            rate_limits:
                              # With no policy entry, the domain names the policy.
                              - &site
                                actions:
                                  - remote_address: {}
                              - actions:
                                  - generic_key: { descriptor_key: policy, descriptor_value: search }
                                  - remote_address: {}
                                  # Without skip_if_absent, leaving the header out would skip the limit.
                                  - request_headers:
                                      header_name: x-api-key
                                      descriptor_key: header.X-Api-Key
                                      skip_if_absent: true
                        - match: { prefix: / }
                          route:
                            cluster: application
                            rate_limits: [*site]
                http_filters:
                  - name: envoy.filters.http.ratelimit
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.ratelimit.v3.RateLimit
                      domain: site
                      # Above store.timeout, so that on_store_error gets to answer.
                      timeout: 0.25s
                      # Envoy's default lets every request pass while Sluice is down or the token is wrong.
                      failure_mode_deny: true
                      rate_limit_service:
                        transport_api_version: V3
                        grpc_service:
                          envoy_grpc: { cluster_name: sluice }
                          initial_metadata:
                            - { key: authorization, value: Bearer SLUICE_TOKEN }
                  - name: envoy.filters.http.router
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router

  clusters:
    - name: application
      load_assignment:
        cluster_name: application
        endpoints:
          - lb_endpoints:
              - endpoint: { address: { socket_address: { address: 127.0.0.1, port_value: 3000 } } }
    - name: sluice
      typed_extension_protocol_options:
        envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
          "@type": type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
          # Under timeouts.idle, so that Envoy is the one to close an idle connection.
          common_http_protocol_options: { idle_timeout: 60s }
          explicit_http_config:
            http2_protocol_options: { max_concurrent_streams: 256 }
      load_assignment:
        cluster_name: sluice
        endpoints:
          - lb_endpoints:
              - endpoint: { address: { socket_address: { address: 127.0.0.1, port_value: 8083 } } }
