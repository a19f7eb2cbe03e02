openapi: 3.0.3
info:
  title: Sluice admin API
  version: "1"
  description: >
    Served on admin.listen. Bodies are JSON, in which an unknown member is an error. Members that
    end in _ms are milliseconds, and dates are milliseconds since the Unix epoch. Callers' values
    travel only in bodies. Text in replies may come from callers, so show it as text.
security:
  - token: []
paths:
  /healthz:
    get:
      summary: Whether the process answers
      security: []
      responses:
        "200": { $ref: "#/components/responses/Text" }
  /readyz:
    get:
      summary: Whether it takes requests. It does while Redis fails, and not once it is stopping
      security: []
      responses:
        "200": { $ref: "#/components/responses/Text" }
        default: { $ref: "#/components/responses/Problem" }
  /metrics:
    get:
      summary: This node's metrics, for Prometheus
      security: []
      responses:
        "200": { $ref: "#/components/responses/Text" }
  /api/openapi.yaml:
    get:
      summary: This text
      responses:
        "200":
          description: OpenAPI
          content: { application/yaml: { schema: { type: string } } }
        default: { $ref: "#/components/responses/Problem" }
  /api/status:
    get:
      summary: The figures of this node and of the others on its Redis prefix
      responses:
        "200":
          description: The status
          content: { application/json: { schema: { $ref: "#/components/schemas/Status" } } }
        default: { $ref: "#/components/responses/Problem" }
  /api/nodes:
    get:
      summary: This node, and then the others on its Redis prefix
      responses:
        "200":
          description: The nodes
          content:
            application/json:
              schema:
                type: object
                required: [nodes]
                properties:
                  nodes: { type: array, items: { $ref: "#/components/schemas/Node" } }
        default: { $ref: "#/components/responses/Problem" }
  /api/rules:
    get:
      summary: The policies in force on this node
      responses:
        "200": { $ref: "#/components/responses/Rules" }
        default: { $ref: "#/components/responses/Problem" }
    put:
      summary: Replace the policies, all or nothing
      description: >
        422 for a mistake, with its line; 409 if expected_version is no longer in force; 403 if the
        rule file cannot be rewritten; 503 if Redis failed, when the edit may yet come into force.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [policies, expected_version]
              properties:
                policies: { type: string }
                expected_version: { type: string }
                note: { type: string }
      responses:
        "200": { $ref: "#/components/responses/Rules" }
        default: { $ref: "#/components/responses/Problem" }
  /api/rules/check:
    post:
      summary: Check the text of policies, and change nothing
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [policies]
              properties:
                policies: { type: string }
      responses:
        "200":
          description: The verdict, also for a text with a mistake
          content:
            application/json:
              schema:
                type: object
                required: [valid, problem, line]
                properties:
                  valid: { type: boolean }
                  problem: { type: string, nullable: true }
                  line: { type: integer, nullable: true, description: From 1 within the text }
        default: { $ref: "#/components/responses/Problem" }
  /api/rules/history:
    get:
      summary: The last revisions, beginning with the one in force
      responses:
        "200":
          description: The history
          content:
            application/json:
              schema:
                type: object
                required: [revisions]
                properties:
                  revisions: { type: array, items: { $ref: "#/components/schemas/Revision" } }
        default: { $ref: "#/components/responses/Problem" }
  /api/rules/rollback:
    post:
      summary: Put a revision of the history back in force
      description: 404 for a version that the history lacks; otherwise as for replacing the policies.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [version, expected_version]
              properties:
                version: { type: string }
                expected_version: { type: string }
                note: { type: string }
      responses:
        "200": { $ref: "#/components/responses/Rules" }
        default: { $ref: "#/components/responses/Problem" }
  /api/rules/reload:
    post:
      summary: Read this node's rule file again, as SIGHUP does
      responses:
        "200": { $ref: "#/components/responses/Rules" }
        default: { $ref: "#/components/responses/Problem" }
  /api/callers/fields:
    get:
      summary: The fields by which the rules in force tell callers apart
      responses:
        "200":
          description: Such as ip and param.mobile
          content:
            application/json:
              schema:
                type: object
                required: [fields]
                properties:
                  fields: { type: array, items: { type: string } }
        default: { $ref: "#/components/responses/Problem" }
  /api/callers/inspect:
    post:
      summary: Look at a caller's limits, lists and claims, and spend nothing
      description: 422 for a field that no rule reads or a value that it cannot have; 503 if the store fails.
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/Caller" } } }
      responses:
        "200": { $ref: "#/components/responses/CallerReport" }
        default: { $ref: "#/components/responses/Problem" }
  /api/callers/reset:
    post:
      summary: Forget a caller's spending, bans and finished idempotency keys, on every node
      description: The reply is the caller as it stands afterwards.
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/Caller" } } }
      responses:
        "200": { $ref: "#/components/responses/CallerReport" }
        default: { $ref: "#/components/responses/Problem" }
  /api/callers/ban:
    post:
      summary: Have each limit that counts a caller refuse it for a while, on every node
      requestBody:
        required: true
        content:
          application/json:
            schema:
              allOf:
                - $ref: "#/components/schemas/Caller"
                - type: object
                  required: [duration]
                  properties:
                    duration: { type: string, description: "As in the rule file, such as 30m" }
      responses:
        "200": { $ref: "#/components/responses/CallerReport" }
        default: { $ref: "#/components/responses/Problem" }
  /api/locks:
    get:
      summary: The locks that are held, oldest first
      responses:
        "200":
          description: The locks
          content:
            application/json:
              schema:
                type: object
                required: [locks, complete]
                properties:
                  locks: { type: array, items: { $ref: "#/components/schemas/Lock" } }
                  complete:
                    type: boolean
                    description: False if there are over 1,000, or the search of Redis took too long
        default: { $ref: "#/components/responses/Problem" }
  /api/locks/release:
    post:
      summary: Take a lock from its holder
      description: 404 if it is not held, or not by that holding.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [key]
              properties:
                key: { type: string }
                holding: { type: string, description: "As listed, so that no later holder loses it" }
      responses:
        "200":
          description: The lock as it was
          content: { application/json: { schema: { $ref: "#/components/schemas/Lock" } } }
        default: { $ref: "#/components/responses/Problem" }
components:
  securitySchemes:
    token: { type: http, scheme: bearer, description: The rule file's admin.token }
  responses:
    Text:
      description: Plain text
      content: { text/plain: { schema: { type: string } } }
    Problem:
      description: >
        400 for a malformed body, 401 for a wrong token (slowly, after many), 503 when the store fails
        or too much work waits, or as the operation says
      content: { application/problem+json: { schema: { $ref: "#/components/schemas/Problem" } } }
    Rules:
      description: The rules now in force on this node
      content: { application/json: { schema: { $ref: "#/components/schemas/Rules" } } }
    CallerReport:
      description: The caller
      content: { application/json: { schema: { $ref: "#/components/schemas/CallerReport" } } }
  schemas:
    Problem:
      type: object
      required: [title, status, detail]
      properties:
        type: { type: string }
        title: { type: string }
        status: { type: integer }
        detail: { type: string, description: The cause and the remedy }
        line: { type: integer, description: Of a mistake in the text of policies }
    Revision:
      type: object
      required: [version, policies, source, time, note]
      properties:
        version: { type: string }
        policies: { type: string, description: "What stands under policies:, without its indentation" }
        source: { type: string, enum: [file, edit] }
        time: { type: integer }
        note: { type: string }
    Rules:
      allOf:
        - $ref: "#/components/schemas/Revision"
        - type: object
          required: [file, file_version, shared, failure]
          properties:
            file: { type: string }
            file_version: { type: string, description: Of the file's own policies }
            shared: { type: boolean, description: Whether edits go through Redis rather than to the file }
            failure:
              type: string
              nullable: true
              description: Why the saved file, or another node's edit, is not in force here
    Node:
      type: object
      required: [id, host, pid, this_node, started, seen, sluice_version, rules_version, error]
      properties:
        id: { type: string, description: New at each start }
        host: { type: string }
        pid: { type: integer, nullable: true }
        this_node: { type: boolean }
        started: { type: integer }
        seen: { type: integer, description: "Its last heartbeat, and so the date of its figures" }
        sluice_version: { type: string }
        rules_version: { type: string }
        error: { type: string, nullable: true }
    Status:
      type: object
      required: [time, draining, rules, nodes, fleet]
      properties:
        time: { type: integer }
        draining: { type: boolean }
        rules:
          type: object
          required: [version, source, time, file_version, shared, failure]
          properties:
            version: { type: string }
            source: { type: string, enum: [file, edit] }
            time: { type: integer }
            file_version: { type: string }
            shared: { type: boolean }
            failure: { type: string, nullable: true }
        nodes:
          type: array
          description: This node first
          items:
            allOf:
              - $ref: "#/components/schemas/Node"
              - type: object
                required: [figures]
                properties:
                  figures:
                    description: Null for a node that has no admin section
                    nullable: true
                    allOf: [{ $ref: "#/components/schemas/Figures" }]
        fleet:
          description: The sum of the nodes, which falls when one stops; so take rates node by node
          allOf: [{ $ref: "#/components/schemas/Figures" }]
    Figures:
      type: object
      description: Counts are since the node started
      required: [admitted, refused, unmatched, policies, most_refused, breakers, store]
      properties:
        admitted: { type: integer, description: "Each call once, however many policies applied" }
        refused: { type: integer }
        unmatched: { type: integer }
        policies:
          type: array
          items:
            type: object
            required: [name, match, matched, admitted, refused, would_refuse, limits]
            properties:
              name: { type: string }
              match: { type: array, items: { type: string } }
              matched: { type: integer, description: Zero for a policy that has never matched }
              admitted: { type: integer }
              refused: { type: integer, description: By this policy }
              would_refuse: { type: integer, description: By its dry runs }
              limits:
                type: array
                items:
                  type: object
                  required: [id, name, key, dry_run, admitted, refused, would_refuse, key_missing, queued]
                  properties:
                    id: { type: string, description: The same after a change of count }
                    name: { type: string }
                    key: { type: string }
                    dry_run: { type: boolean }
                    admitted: { type: integer }
                    refused: { type: integer }
                    would_refuse: { type: integer }
                    key_missing: { type: integer }
                    queued: { type: integer }
        most_refused:
          type: array
          description: Up to 50 callers whom limits have refused in the last hour, the heaviest first
          items:
            type: object
            required: [policy, limit, fields, nameable, count, since_last_ms]
            properties:
              policy: { type: string }
              limit: { type: string }
              fields: { $ref: "#/components/schemas/Fields" }
              nameable:
                type: boolean
                description: Whether these fields can be given as a Caller's; not if one is missing or too long
              count: { type: integer }
              since_last_ms: { type: integer }
        breakers:
          type: array
          items:
            type: object
            required: [name, policy, state]
            properties:
              name: { type: string, description: Its upstream }
              policy: { type: string, description: Empty for the rule file's own upstream }
              state: { type: string, enum: [closed, half_open, open], description: In the fleet the worst }
        store:
          type: object
          required: [kind, healthy, errors, keys, max_keys, overflowed, file_failing]
          properties:
            kind: { type: string, enum: [memory, redis] }
            healthy: { type: boolean }
            errors: { type: integer }
            keys: { type: integer }
            max_keys: { type: integer }
            overflowed: { type: integer }
            file_failing: { type: boolean, description: Whether the last save of the state file failed }
    Fields:
      type: object
      additionalProperties: { type: string }
      example: { param.mobile: 138 0000 0000, ip: "2001:db8::1" }
    Caller:
      type: object
      required: [fields]
      properties:
        fields: { $ref: "#/components/schemas/Fields" }
        policy: { type: string, description: Only this policy }
        related: { type: boolean, description: Whether a reset or ban reaches the related limits too }
        shared: { type: boolean, description: "Whether a reset reaches the shared limits too; needs policy" }
    CallerReport:
      type: object
      required: [blocked, changed, limits, lists, claims]
      properties:
        blocked: { type: boolean, description: Whether any limit or list below would refuse it now }
        changed: { type: integer, description: How many of the limits and claims below were reset or banned }
        limits: { type: array, items: { $ref: "#/components/schemas/CallerLimit" } }
        lists:
          type: array
          items:
            type: object
            required: [policy, list, listed, needs, blocking]
            properties:
              policy: { type: string }
              list: { type: string, enum: [deny, allow, exempt] }
              listed: { type: boolean }
              needs: { type: array, items: { type: string }, description: Other fields by which it may be listed }
              blocking: { type: boolean, description: Only an edit of the rules changes this }
        claims:
          type: array
          items:
            type: object
            required: [policy, kind, state, needs, key, expires_in_ms, holder, age_ms, changed]
            properties:
              policy: { type: string }
              kind: { type: string, enum: [idempotent, lock] }
              state:
                type: string
                enum: [incomplete, free, running, done, unknown, held]
                description: A reset frees only those that are done or unknown
              needs: { type: array, items: { type: string } }
              key: { type: string, nullable: true }
              expires_in_ms: { type: integer }
              holder: { type: string, nullable: true }
              age_ms: { type: integer, nullable: true }
              changed: { type: boolean }
    CallerLimit:
      type: object
      required: [policy, limit, key, scope, needs, fields, subject, count, per_ms, overridden, dry_run, exempt,
                 quota, retry_after_ms, banned_ms, blocking, changed]
      properties:
        policy: { type: string }
        limit: { type: string }
        key: { type: string }
        scope:
          type: string
          enum: [caller, related, shared, incomplete]
          description: >
            caller: its own count. related: a much-refused key that has the fields that were given,
            and others that were not. shared: everybody's, as for global. incomplete: not read, for
            want of the fields in needs.
        needs: { type: array, items: { type: string } }
        fields: { $ref: "#/components/schemas/Fields" }
        subject: { type: string, nullable: true, description: What it is counted under }
        count: { type: integer }
        per_ms: { type: integer }
        overridden: { type: boolean, description: Whether count comes from overrides }
        dry_run: { type: boolean }
        exempt: { type: boolean }
        quota:
          type: object
          nullable: true
          required: [limit, remaining, reset_ms]
          properties:
            limit: { type: integer }
            remaining: { type: integer }
            reset_ms: { type: integer }
        retry_after_ms: { type: integer, description: Zero if a call would fit now }
        banned_ms: { type: integer, description: What is left of a ban }
        blocking: { type: boolean }
        changed: { type: boolean }
    Lock:
      type: object
      required: [key, holding, holder, age_ms, expires_in_ms]
      properties:
        key: { type: string, example: "lock:stock:sku-7" }
        holding: { type: string, description: Names this one taking of the lock }
        holder: { type: string, description: "PID@HOST, or another system's own name for it" }
        age_ms: { type: integer, nullable: true, description: Null for another system's }
        expires_in_ms: { type: integer }
