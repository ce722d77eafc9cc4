# The resource-server side of authorization. These run when --header gives an Authorization header.

- id: authorization/missing-token
  title: A request with no token gets 401
  fix: Answer with 401, and not 400, 403 or a JSON-RPC error.
  caught-by: [missing-token-gets-403]
  applies: {variables: [authorized]}
  steps:
    - request: "${list}"
      headers: &anonymous {authorization: $absent}
      given: {succeeded: false}
      expect: &unauthorized {http: {status: 401}}
  otherwise: &open the server serves requests that have no token

- id: authorization/invalid-token
  title: A request with an invalid token gets 401
  fix: Verify the token. Do not only check that one is present.
  caught-by: [accepts-any-token]
  applies: {variables: [authorized]}
  steps:
    - &protected {request: "${list}", headers: *anonymous, given: {succeeded: false}}
    - {request: "${list}", headers: {authorization: Bearer mcproof-invalid-token}, expect: *unauthorized}
  otherwise: *open

- id: authorization/session-is-no-credential
  title: A session id does not replace the token
  fix: Check the token on every request, and not only on initialize.
  caught-by: [trusts-the-session]
  applies: {revisions: legacy, transports: [streamable-http], variables: [authorized]}
  connection: fresh
  steps:
    - {request: initialize, params: "${initialize}", headers: *anonymous, given: {succeeded: false}}
    - {request: initialize, params: "${initialize}"}
    - {notify: notifications/initialized}
    - {request: "${list}", headers: *anonymous, expect: {succeeded: false}}
  otherwise: *open

- id: authorization/stream-needs-token
  title: A GET with no token opens no stream
  fix: Check the token before routing by method.
  caught-by: [get-needs-no-token]
  applies: {revisions: legacy, variables: [authorized]}
  connection: own
  steps:
    - *protected
    - {http: GET, headers: *anonymous, expect: {http: {status: {$min: 400}}}}
  otherwise: *open

- id: authorization/challenge
  title: A 401 has a Bearer challenge
  fix: "Send `WWW-Authenticate: Bearer ...` with each 401."
  caught-by: [challenge-is-missing]
  watch: {of: [authorization/missing-token], expect: {http: {headers: {www-authenticate: {$contains: ""}}}}}

- id: authorization/metadata-is-published
  title: Protected resource metadata can be found
  fix: Serve /.well-known/oauth-protected-resource, and name it in the challenge.
  caught-by: [metadata-is-missing]
  applies: {variables: [authorized]}
  steps:
    - *protected
    - {do: fetch-resource-metadata, expect: {http: {status: 200, json: {}}}}
  otherwise: *open

- id: authorization/metadata-names-a-server
  title: The metadata names an authorization server
  fix: List its issuer URL in `authorization_servers`.
  caught-by: [metadata-names-no-server]
  watch:
    of: [authorization/metadata-is-published]
    at: http.json
    expect: {authorization_servers: {$min-length: 1, $each: {$regex: "^https?://"}}}

- id: authorization/metadata-names-the-resource
  title: The metadata names the resource, with no fragment
  fix: Put the server's canonical URL in `resource`.
  caught-by: [metadata-lacks-resource]
  watch: {of: [authorization/metadata-is-published], at: http.json, expect: {resource: {$regex: "^https?://[^#]+$"}}}

- id: authorization/metadata-is-json
  title: The metadata is served as application/json
  fix: Set the Content-Type.
  caught-by: [metadata-is-plain-text]
  watch: {of: [authorization/metadata-is-published], where: {http: {json: {}}}, expect: {http: {type: application/json}}}

- id: authorization/metadata-is-of-this-resource
  title: The metadata's resource path is a prefix of the endpoint's
  fix: Put the URL that clients connect to in `resource`.
  caught-by: [metadata-names-another-resource]
  applies: {variables: [authorized]}
  needs: [authorization/metadata-names-the-resource]
  steps:
    - *protected
    - {do: fetch-resource-metadata, given: {http: {status: 200}}, expect: {http: {json: {resource: {$regex: "${resource-pattern}"}}}}}
  otherwise: the server publishes no metadata

- id: authorization/challenge-names-metadata
  title: The challenge has resource_metadata
  fix: Add resource_metadata="URL" to WWW-Authenticate.
  caught-by: [challenge-is-bare]
  needs: [authorization/challenge]
  watch:
    of: [authorization/metadata-is-published]
    at: http.headers.www-authenticate
    expect: {$contains: resource_metadata=}

- id: authorization/challenge-names-scope
  title: The challenge names a scope
  fix: Add scope="..." to WWW-Authenticate.
  caught-by: [challenge-lacks-scope]
  needs: [authorization/challenge]
  applies: {variables: [authorized]}
  steps:
    - *protected
    - {do: fetch-resource-metadata, given: {http: {json: {scopes_supported: {$min-length: 1}}}}}
    - {request: "${list}", headers: *anonymous, expect: {http: {headers: {www-authenticate: {$contains: scope=}}}}}
  otherwise: the server publishes no scopes

- id: authorization/no-offline-access
  title: offline_access is not among the scopes
  fix: Leave it out. Refresh tokens concern only the client.
  caught-by: [asks-for-offline-access]
  applies: {revisions: modern}
  watch: {of: [authorization/metadata-is-published], at: http.json, forbid: {scopes_supported: {$contains: offline_access}}}
