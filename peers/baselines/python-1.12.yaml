format: 1
failures:
  - check: http/foreign-origin-is-refused
    transports: [streamable-http]
    reason: "The option `transport_security` turns the Origin check on."
