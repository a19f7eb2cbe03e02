openapi: 3.1.0
info:
  title: Sluice token service
  version: "1"
  description: >
    Served on token_service.listen. Only a 200 lets the work go ahead. A refusal is
    application/json with its usual status, and a fault of the call itself is
    application/problem+json. In a request an unknown or repeated member is an error, and null is
    the same as leaving a member out. Members that end in _ms are milliseconds.
security:
  - token: []
paths:
  /v1/acquire:
    post:
      operationId: acquire
      summary: Spend permits under a policy that has only limits
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/Acquire" }
            example: { policy: sms, ip: 203.0.113.5, params: { mobile: "13800000000" } }
      responses:
        "200":
          description: The permits are spent
          content: { application/json: { schema: { $ref: "#/components/schemas/Granted" } } }
        default: { $ref: "#/components/responses/NotAdmitted" }
  /v1/admit:
    post:
      operationId: admit
      summary: Admit a call under a policy, or a raw request under every policy that matches it
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/Admit" }
            example: { policy: payment, user: "42", params: { order: A-7 } }
      responses:
        "200": { $ref: "#/components/responses/Admitted" }
        default: { $ref: "#/components/responses/NotAdmitted" }
  /v1/lock:
    post:
      operationId: lock
      summary: Take a lock, which policies' locks of the same name share
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/Lock" }
            example: { name: stock, values: [sku-7], wait_ms: 1000 }
      responses:
        "200": { $ref: "#/components/responses/Admitted" }
        default: { $ref: "#/components/responses/NotAdmitted" }
  /v1/renew:
    post:
      operationId: renew
      summary: Begin a lease's term again. Safe to repeat
      requestBody: { $ref: "#/components/requestBodies/OfLease" }
      responses:
        "200":
          description: It is still held
          content: { application/json: { schema: { $ref: "#/components/schemas/Renewed" } } }
        "404": { $ref: "#/components/responses/Elsewhere" }
        "410": { $ref: "#/components/responses/Gone" }
        default: { $ref: "#/components/responses/Problem" }
  /v1/finish:
    post:
      operationId: finish
      summary: End a lease with the outcome of its work
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/Finish" }
            example: { lease: LEASE, outcome: success, reply: '{"paid":true}' }
      responses:
        "200": { $ref: "#/components/responses/Ended" }
        "404": { $ref: "#/components/responses/Elsewhere" }
        "410": { $ref: "#/components/responses/Gone" }
        default: { $ref: "#/components/responses/Problem" }
  /v1/release:
    post:
      operationId: release
      summary: Release a lock. For an admission, the same as finishing it as unknown
      requestBody: { $ref: "#/components/requestBodies/OfLease" }
      responses:
        "200": { $ref: "#/components/responses/Ended" }
        "404": { $ref: "#/components/responses/Elsewhere" }
        "410": { $ref: "#/components/responses/Gone" }
        default: { $ref: "#/components/responses/Problem" }

components:
  securitySchemes:
    token: { type: http, scheme: bearer, description: The rule file's token_service.token }

  requestBodies:
    OfLease:
      required: true
      content:
        application/json:
          schema:
            type: object
            additionalProperties: false
            required: [lease]
            properties:
              lease: { type: string }
          example: { lease: LEASE }

  responses:
    Admitted:
      description: The work may go ahead. If there is a lease, renew it until you finish or release it
      content: { application/json: { schema: { $ref: "#/components/schemas/Admitted" } } }
    NotAdmitted:
      description: A refusal, or a fault as in Problem, or 503 if no lease can be opened now
      headers:
        Retry-After: { schema: { type: integer }, description: retry_after_ms in seconds }
      content:
        application/json: { schema: { $ref: "#/components/schemas/Refused" } }
        application/problem+json: { schema: { $ref: "#/components/schemas/Problem" } }
    Ended:
      description: The store has answered, or has failed and is tried again in the background
      content:
        application/json:
          schema:
            type: object
            additionalProperties: false
            required: [lost]
            properties:
              lost: { type: boolean, description: Whether its lock may have been another's by then }
    Elsewhere:
      description: No such lease was given, or without Redis, not by this process. Nothing was done
      content: { application/problem+json: { schema: { $ref: "#/components/schemas/Problem" } } }
    Gone:
      description: The lease has lapsed or ended, or for a renewal its lock is lost. Stop the work
      content: { application/problem+json: { schema: { $ref: "#/components/schemas/Problem" } } }
    Problem:
      description: >
        400 for a bad body, 401 for a bad token, 413 for too long a body; nothing was done. For
        another node's lease, 503 or 504 if that node gave no answer; the call can be sent again
      content: { application/problem+json: { schema: { $ref: "#/components/schemas/Problem" } } }

  schemas:
    Acquire:
      type: object
      additionalProperties: false
      required: [policy]
      properties:
        policy: { type: string }
        ip: { type: string, description: The address of your own client }
        user: { type: string, description: A user whom you have verified }
        params: { $ref: "#/components/schemas/Params" }
        headers: { $ref: "#/components/schemas/Headers" }
        count: { $ref: "#/components/schemas/Count" }
        up_to:
          type: integer
          minimum: 1
          maximum: 1000000000000
          description: In place of count. As many as are left, up to this; refused if none is
    Admit:
      type: object
      additionalProperties: false
      description: Either request, or policy with the five members that follow it
      oneOf: [{ required: [policy] }, { required: [request] }]
      properties:
        policy: { type: string }
        ip: { type: string }
        user: { type: string }
        params: { $ref: "#/components/schemas/Params" }
        headers: { $ref: "#/components/schemas/Headers" }
        count: { $ref: "#/components/schemas/Count" }
        request: { $ref: "#/components/schemas/Request" }
        lease_ms: { $ref: "#/components/schemas/Term" }
        attempt: { $ref: "#/components/schemas/Attempt" }
    Lock:
      type: object
      additionalProperties: false
      required: [name]
      properties:
        name: { type: string, minLength: 1, description: Of up to 512 bytes }
        values:
          type: array
          maxItems: 16
          items: { type: [string, integer, boolean] }
          description: What is locked, as the fields of a policy's lock.key give it; 512 bytes each
        naming: { type: string, enum: [sluice, lock4j, redisson], default: sluice }
        wait_ms: { type: integer, minimum: 0, maximum: 60000, default: 0 }
        max_hold_ms: { type: integer, minimum: 100, maximum: 31536000000, default: 3600000 }
        lease_ms: { $ref: "#/components/schemas/Term" }
        attempt: { $ref: "#/components/schemas/Attempt" }
    Finish:
      type: object
      additionalProperties: false
      required: [lease]
      oneOf: [{ required: [outcome] }, { required: [response] }]
      properties:
        lease: { type: string }
        outcome: { type: string, enum: [success, failure, unknown, not_started] }
        reply: { type: string, description: Kept for duplicates if the policy replays }
        response: { $ref: "#/components/schemas/Response" }

    Params:
      type: object
      additionalProperties: { type: [string, integer, boolean] }
      description: For param.NAME, and all together for request. A dotted name is written whole
    Headers:
      type: object
      additionalProperties: { type: [string, array], items: { type: string } }
    Count:
      type: integer
      minimum: 1
      maximum: 1000000000000
      description: Permits to spend, all or nothing; 1 if left out. Multiplies each limit's cost
    Term:
      type: integer
      minimum: 100
      maximum: 60000
      description: How long the lease lasts unrenewed; 10000, or the policy's lock.lease if less
    Attempt:
      type: string
      minLength: 16
      description: A new UUID. The same body sent again to the same node gets the same open lease
    Request:
      type: object
      additionalProperties: false
      required: [method, target, peer]
      description: An HTTP request as it reached you
      properties:
        method: { type: string }
        target: { type: string, description: "The path and query, still percent-encoded" }
        peer: { type: string, description: The address at the other end of your socket }
        headers: { $ref: "#/components/schemas/Headers" }
        body: { type: string }
        body_base64: { type: string, description: In place of body }
    Response:
      type: object
      additionalProperties: false
      required: [status]
      description: Your reply to a raw request, in which each policy's failure reads the outcome
      properties:
        status: { type: integer, minimum: 200, maximum: 599 }
        headers: { $ref: "#/components/schemas/Headers" }
        body: { type: string }
        body_base64: { type: string, description: In place of body }

    Granted:
      type: object
      additionalProperties: false
      required: [admitted, granted]
      properties:
        admitted: { const: true }
        granted: { type: integer, minimum: 1 }
        quota: { $ref: "#/components/schemas/Quota" }
        dry_run: { $ref: "#/components/schemas/DryRun" }
    Admitted:
      type: object
      additionalProperties: false
      required: [admitted]
      properties:
        admitted: { const: true }
        quota: { $ref: "#/components/schemas/Quota" }
        dry_run: { $ref: "#/components/schemas/DryRun" }
        fence: { type: integer, format: int64, description: Above that of every earlier holder of the lock }
        app: { type: string, description: The app whose signature verified }
        lease: { type: string, description: Absent if there is nothing to finish }
        lease_ms: { $ref: "#/components/schemas/Assured" }
        response_headers: { $ref: "#/components/schemas/HeaderLines" }
        target: { type: string, description: "For a CORS preflight, what to handle in place of its own" }
    Renewed:
      type: object
      additionalProperties: false
      required: [lease, lease_ms]
      properties:
        lease: { type: string }
        lease_ms: { $ref: "#/components/schemas/Assured" }
    Refused:
      type: object
      additionalProperties: false
      required: [admitted, reason, detail]
      properties:
        admitted: { const: false }
        reason:
          type: string
          enum: [bad_request, unauthorized, forbidden, duplicate, too_large, unsupported, key_reused,
                 locked, limited, unavailable]
          description: With the status 400, 401, 403, 409, 413, 415, 422, 423, 429 or 503, in that order
        detail: { type: string, description: "The rule's message, or else the cause" }
        retry_after_ms: { type: integer, format: int64, description: Absent if waiting would not help }
        policy: { type: string }
        limit: { type: string }
        quota: { $ref: "#/components/schemas/Quota" }
        replay: { type: string, description: "For a duplicate of finished work, its reply" }
        replay_base64: { type: string, description: In place of a replay that is not UTF-8 }
        response:
          type: object
          additionalProperties: false
          required: [status, headers]
          description: For a raw request, what to send to your client. It may be a stored reply
          properties:
            status: { type: integer }
            headers: { $ref: "#/components/schemas/HeaderLines" }
            body: { type: string }
            body_base64: { type: string, description: In place of a body that is not UTF-8 }
    Problem:
      type: object
      required: [status, detail]
      properties:
        status: { type: integer }
        detail: { type: string }

    Quota:
      type: object
      additionalProperties: false
      required: [limit, remaining, reset_ms, window_ms]
      description: Of the tightest limit
      properties:
        limit: { type: integer, format: int64 }
        remaining: { type: integer, format: int64 }
        reset_ms: { type: integer, format: int64, description: Until remaining next rises }
        window_ms: { type: integer, format: int64 }
    DryRun:
      type: array
      items: { type: string }
      description: The dry_run limits that would have refused, each as POLICY/LIMIT
    Assured:
      type: integer
      description: How long you can count on the lease, even if the node dies. Renew at a third of it
    HeaderLines:
      type: array
      items: { type: array, items: { type: string }, minItems: 2, maxItems: 2 }
      description: For a raw request, the name and value of each header for your reply
