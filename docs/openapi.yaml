openapi: 3.0.3
info:
  title: keymoat control API
  version: "1"
  description: |
    JSON over HTTP/1.1 on the Unix socket `control.sock` in keymoat's state folder:

        curl --unix-socket STATE/control.sock http://keymoat/v1/status

    Only the daemon's own user and root are served; anyone else is disconnected unanswered. A
    connection carries one request. A body needs a Content-Length of at most 16 KiB, and an unknown
    field in it is an error. Within /v1, routes and the fields of answers are only added.

    Every worker has a change by the time it is answered, and each change is an `admin` record.
servers:
  - url: http://keymoat

paths:
  /v1/status:
    get:
      operationId: getStatus
      summary: Show what the daemon runs
      responses:
        "200": {$ref: "#/components/responses/Status"}
        default: {$ref: "#/components/responses/Error"}

  /v1/reload:
    post:
      operationId: reload
      summary: Reread the configuration and the CA
      responses:
        "200": {$ref: "#/components/responses/Status"}
        "422":
          description: "`bad_configuration`: the old one stays in force."
          content: &error
            application/json:
              schema: {$ref: "#/components/schemas/Error"}
        default: {$ref: "#/components/responses/Error"}

  /v1/ca:
    get:
      operationId: getCa
      summary: Give what a sandbox must trust
      responses:
        "200":
          description: Both are PEM.
          content:
            application/json:
              schema:
                type: object
                required: [certificate, bundle]
                properties:
                  certificate: {type: string, description: "The CA alone, or both while it is rotated."}
                  bundle:
                    type: string
                    description: |
                      The system's roots, `upstream.ca` and the CA. Put it at the `ca_path` that the
                      sandbox was made with.
        default: {$ref: "#/components/responses/Error"}

  /v1/ca/reload:
    post:
      operationId: reloadCa
      summary: Reread the CA from the state folder, and not the configuration
      responses:
        "200":
          description: The certificates that are stored, each as its SHA-256 in hexadecimal.
          content:
            application/json:
              schema:
                type: object
                required: [signs, trusted]
                properties:
                  signs: {type: string}
                  trusted: {type: array, items: {type: string}}
        default: {$ref: "#/components/responses/Error"}

  /v1/sandboxes:
    get:
      operationId: listSandboxes
      summary: List the sandboxes made at run time, by name
      parameters:
        - {name: after, in: query, description: The last page's `next`., schema: {type: string}}
      responses:
        "200":
          description: Up to 1,000 of them.
          content:
            application/json:
              schema:
                type: object
                required: [sandboxes, next]
                properties:
                  sandboxes: {type: array, items: {$ref: "#/components/schemas/Sandbox"}}
                  next: {type: string, nullable: true, description: Null on the last page.}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: createSandbox
      summary: Make a sandbox that follows one in the file
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/NewSandbox"}
            example:
              name: task-42
              from: coder
              for: 1h
              labels: {task: "42"}
      responses:
        "200": {$ref: "#/components/responses/Sandbox"}
        "409":
          description: |
            `not_created`: its name, a listener or a source is taken, it would have over 8
            ancestors, there are 10,000 already, or it could not be stored.
          content: *error
        "422":
          description: "`no_sandbox`: `from` or `parent` is unknown, or the two do not fit."
          content: *error
        default: {$ref: "#/components/responses/Error"}

  /v1/sandboxes/{name}:
    parameters:
      - {name: name, in: path, required: true, schema: {$ref: "#/components/schemas/Name"}}
    get:
      operationId: getSandbox
      summary: Show one, with its token and its variables for the default `proxy` and `ca_path`
      responses:
        "200": {$ref: "#/components/responses/Sandbox"}
        "404": {$ref: "#/components/responses/NoSandbox"}
        "409": {$ref: "#/components/responses/InFile"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: removeSandbox
      summary: End one and its descendants, and cut their connections
      responses:
        "200":
          description: The sandbox as it was.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Sandbox"}
        "404": {$ref: "#/components/responses/NoSandbox"}
        "409": {$ref: "#/components/responses/InFile"}
        default: {$ref: "#/components/responses/Error"}

  /v1/attachments:
    post:
      operationId: attach
      summary: Serve a network namespace that has no interface but lo
      description: |
        With `pid` or `path`, the daemon binds its listeners there, for which it must run as root
        or as the namespace's owner.

        With `netns`, the caller has bound them, and sends them with the request (SCM_RIGHTS):
        the proxy, transparent and DNS listeners, the DNS UDP socket, and for `pid` a pidfd.
        `keymoat attach` does that.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/NewAttachment"}
            example: {sandbox: task-42, pid: 4711}
      responses:
        "200": {$ref: "#/components/responses/Attachment"}
        "409":
          description: |
            `not_attached`: the sandbox is unknown, or the namespace cannot be found or entered, is
            the daemon's own, has another interface or is attached already.
          content: *error
        default: {$ref: "#/components/responses/Error"}

  /v1/attachments/{id}:
    parameters:
      - $ref: "#/components/parameters/Id"
    delete:
      operationId: detach
      summary: End an attachment, and cut its connections
      responses:
        "200": {$ref: "#/components/responses/Attachment"}
        "404": {description: "`no_attachment`", content: *error}
        default: {$ref: "#/components/responses/Error"}

  /v1/grants:
    get:
      operationId: listGrants
      summary: List the grants in force
      responses:
        "200":
          description: All of them.
          content:
            application/json:
              schema:
                type: object
                required: [grants]
                properties:
                  grants: {type: array, items: {$ref: "#/components/schemas/Grant"}}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: grant
      summary: Allow one more rule for a while. It never beats `deny`.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/NewGrant"}
            example: {sandbox: task-42, rule: GET files.example.com/**, for: 10m, uses: 1}
      responses:
        "200": {$ref: "#/components/responses/Grant"}
        "404": {$ref: "#/components/responses/NoSandbox"}
        "422":
          description: |
            `not_granted`: the rule is malformed, it is a tunnel that would hide calls from another
            rule, or there are too many grants.
          content: *error
        default: {$ref: "#/components/responses/Error"}

  /v1/grants/{id}:
    parameters:
      - $ref: "#/components/parameters/Id"
    delete:
      operationId: revoke
      summary: End a grant, and the transfers that rely on it
      responses:
        "200": {$ref: "#/components/responses/Grant"}
        "404": {description: "`no_grant`", content: *error}
        default: {$ref: "#/components/responses/Error"}

  /v1/pending:
    get:
      operationId: listPending
      summary: List the held calls and the requests for rules, oldest first
      responses:
        "200":
          description: As many as fit in about 6 MiB.
          content:
            application/json:
              schema:
                type: object
                required: [count, pending]
                properties:
                  count: {type: integer, description: How many wait in all.}
                  pending: {type: array, items: {$ref: "#/components/schemas/Pending"}}
        default: {$ref: "#/components/responses/Error"}

  /v1/pending/{id}/approve:
    parameters:
      - $ref: "#/components/parameters/Id"
    post:
      operationId: approve
      summary: Let a held call go on, or grant a requested rule
      description: |
        With `for`, its rule is granted for that long. In a run, `host` and `always` otherwise grant
        until the run ends. For a request, and for `host` outside a run, the default is 10m.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                for: {$ref: "#/components/schemas/Duration"}
                host: {type: boolean, description: Grant `host_rule` in place of `rule`.}
                always: {type: boolean, description: Keep the rule for the project. Not with `for`.}
            example: {for: 10m}
      responses:
        "200": {$ref: "#/components/responses/Decision"}
        "404": {$ref: "#/components/responses/NotPending"}
        "422":
          description: "`not_granted`: its rule cannot be granted. It is still waiting."
          content: *error
        default: {$ref: "#/components/responses/Error"}

  /v1/pending/{id}/refuse:
    parameters:
      - $ref: "#/components/parameters/Id"
    post:
      operationId: refuse
      summary: Refuse a held call or a request
      responses:
        "200": {$ref: "#/components/responses/Decision"}
        "404": {$ref: "#/components/responses/NotPending"}
        default: {$ref: "#/components/responses/Error"}

components:
  parameters:
    Id: {name: id, in: path, required: true, schema: {type: string}}

  responses:
    Error:
      description: |
        | Status | `error` | Means |
        |---|---|---|
        | 400 | `malformed` | the request, its JSON or a value in it is wrong |
        | 404 | `no_route` | there is no such method and path |
        | 413 | `too_large` | the body is over 16 KiB, or has no Content-Length |
        | 421 | `wrong_daemon` | this daemon does not have the sandboxes made at run time |
        | 500 | `not_stored` | a sandbox has ended, but a restart may bring it back |
        | 500 | `not_read`, `too_large` | a file cannot be read; the answer is over 7 MiB |
        | 503 | `stopping` | the daemon is stopping |
      content: *error
    NoSandbox: {description: "`no_sandbox`", content: *error}
    InFile: {description: "`in_file`: it was not made at run time.", content: *error}
    NotPending: {description: "`not_pending`: nothing with this id is waiting.", content: *error}
    Status:
      description: The daemon.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Status"}
    Sandbox:
      description: The sandbox, with its token and variables.
      content:
        application/json:
          schema:
            allOf:
              - $ref: "#/components/schemas/Sandbox"
              - {required: [token, variables]}
    Attachment:
      description: The attachment.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Attachment"}
    Grant:
      description: The grant.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Grant"}
    Decision:
      description: What was decided on.
      content:
        application/json:
          schema:
            type: object
            required: [id, sandbox, rule, grant]
            properties:
              id: {type: string}
              sandbox: {$ref: "#/components/schemas/Name"}
              rule: {type: string, nullable: true}
              grant: {type: string, nullable: true, description: The id of the grant that it made.}
              warnings: {$ref: "#/components/schemas/Warnings"}

  schemas:
    Name: {type: string, pattern: "^[A-Za-z0-9_][A-Za-z0-9_.-]*$", maxLength: 63}
    Duration: {type: string, description: "Above zero, as in 500ms, 30s, 10m, 1h or 7d."}
    Time: {type: string, format: date-time}
    Labels:
      type: object
      description: |
        They go on each of the sandbox's records. A key has up to 63 letters, digits, _, -, / and
        dots. Together they take at most 1,024 bytes as JSON.
      additionalProperties: {type: string}

    Error:
      type: object
      required: [error, message]
      properties:
        error: {type: string, description: A code that stays the same.}
        message: {type: string, description: For a person.}

    NewSandbox:
      type: object
      additionalProperties: false
      required: [name, from]
      properties:
        name: {$ref: "#/components/schemas/Name"}
        from: {type: string, description: "The sandbox whose rules, secrets and limits it follows."}
        parent: {type: string, description: "A sandbox that bounds it, and that it ends with."}
        for: {$ref: "#/components/schemas/Duration"}
        labels: {$ref: "#/components/schemas/Labels"}
        listen:
          type: array
          description: Proxy listeners of its own, each IP:PORT or unix:/ABSOLUTE/PATH.
          maxItems: 4
          items: {type: string}
        source:
          type: array
          description: Addresses or networks by which shared listeners know it.
          maxItems: 4
          items: {type: string}
        proxy:
          type: string
          description: |
            For this answer's variables only: the HOST:PORT at which it reaches keymoat. By default
            its own TCP listener, else the first shared one, else 127.0.0.1:3128, which is where an
            attachment listens.
        ca_path:
          type: string
          description: For this answer's variables only, where it finds its copy of the bundle.

    Sandbox:
      type: object
      required: [name, from, parent, labels, listen, source, created, expires]
      properties:
        name: {$ref: "#/components/schemas/Name"}
        from: {type: string, description: Always a sandbox in the file.}
        parent: {type: string, nullable: true}
        labels: {$ref: "#/components/schemas/Labels"}
        listen: {type: array, items: {type: string}}
        source: {type: array, items: {type: string}}
        created: {$ref: "#/components/schemas/Time"}
        expires: {type: string, format: date-time, nullable: true}
        token: {type: string, description: Its password on a shared listener.}
        variables:
          type: object
          description: The proxy, trust and placeholder variables to set inside.
          additionalProperties: {type: string}

    NewAttachment:
      type: object
      additionalProperties: false
      required: [sandbox]
      properties:
        sandbox: {$ref: "#/components/schemas/Name"}
        pid:
          type: integer
          minimum: 1
          description: A process there, as the daemon numbers it. The attachment ends with it.
        path:
          type: string
          description: Instead of `pid`, the namespace's absolute path, such as /run/netns/NAME.
        netns: {type: integer, minimum: 1, description: "With descriptors, the namespace's inode."}

    Attachment:
      type: object
      required: [id, sandbox, netns, proxy_port]
      properties:
        id: {type: string}
        sandbox: {$ref: "#/components/schemas/Name"}
        netns: {type: integer, description: The namespace's inode.}
        pid: {type: integer}
        run: {type: string, description: The id of the `keymoat run` that it belongs to.}
        proxy_port: {type: integer, description: On 127.0.0.1 inside; 3128 unless that was taken.}
        warning:
          type: string
          description: Given if the daemon could not set up the redirect, so that only the proxy works.

    NewGrant:
      type: object
      additionalProperties: false
      required: [sandbox, rule, for]
      properties:
        sandbox: {$ref: "#/components/schemas/Name"}
        rule: {type: string, description: "[METHOD ...] [scheme://]host[:port][/path]"}
        for: {$ref: "#/components/schemas/Duration"}
        uses: {type: integer, minimum: 1}
        bytes: {type: integer, format: int64, minimum: 1}
        except: {type: array, items: {type: string}, description: Rules for calls that it leaves out.}

    Grant:
      type: object
      required: [id, sandbox, rule, expires]
      properties:
        id: {type: string}
        sandbox: {$ref: "#/components/schemas/Name"}
        rule: {type: string}
        expires: {$ref: "#/components/schemas/Time"}
        uses: {type: integer}
        uses_left: {type: integer}
        bytes: {type: integer, format: int64}
        bytes_left: {type: integer, format: int64}
        except: {type: array, items: {type: string}}
        warnings: {$ref: "#/components/schemas/Warnings"}

    Warnings:
      type: array
      maxItems: 100
      description: |
        Rules that are in force but do not cover what they seem to. Only the answers to a reload, to
        a new grant and to the approval of a requested rule have this.
      items:
        type: object
        required: [source, message]
        properties:
          source: {type: string, description: "Where the rule is written, as in keymoat.yaml:31."}
          message: {type: string}

    Pending:
      type: object
      required: [id, kind, sandbox, rule, time, expires]
      properties:
        id: {type: string}
        kind:
          type: string
          enum: [call, operation, request]
          description: A call held by a rule or the mode, one held by an entry, or a wish for a rule.
        sandbox: {$ref: "#/components/schemas/Name"}
        labels: {$ref: "#/components/schemas/Labels"}
        rule: {type: string, nullable: true, description: Null if every rule would allow more.}
        host_rule: {type: string, description: What an approval with `host` would grant.}
        run: {type: string, description: "In a run, its id."}
        project: {type: string, description: "In a run, the folder of its project."}
        can_keep: {type: boolean, description: "In a run, whether `always` is possible."}
        time: {$ref: "#/components/schemas/Time"}
        expires: {$ref: "#/components/schemas/Time"}
        reason: {type: string, description: "For a request, in the sandbox's own words."}
        method: {type: string}
        method_override: {type: string}
        scheme: {type: string}
        host: {type: string}
        port: {type: integer}
        path: {type: string}
        operation: {type: string}
        query: {type: string, description: "As it was sent, without the question mark."}
        body: {type: string, description: "The first 64 KiB, as text."}
        body_complete: {type: boolean, description: Whether `body` is all of the body.}
        content_omitted:
          type: boolean
          description: The query and the body are left out, because older calls fill the list.

    Use:
      type: object
      required: [used, limit]
      properties:
        used: {type: integer, format: int64}
        limit: {type: integer, format: int64}
        period_ms: {type: integer, format: int64}
        resets_in_ms: {type: integer, format: int64}

    Status:
      type: object
      required: [pid, version, phase, started, private, config, policy, workers, listeners,
                 sandboxes, attachments, secrets]
      properties:
        warnings: {$ref: "#/components/schemas/Warnings"}
        pid: {type: integer}
        version: {type: string}
        phase: {type: string, enum: [starting, serving, stopping]}
        started: {$ref: "#/components/schemas/Time"}
        private: {type: boolean, description: Whether it is the daemon of a `keymoat run`.}
        sandbox: {type: string, description: "If so, the sandbox that it runs."}
        run: {type: string, description: "If so, the run's id, once the sandbox is attached."}
        project: {type: string, description: The folder of that run's project.}
        config: {type: string, nullable: true, description: The path of its file.}
        policy: {type: string, description: "The configuration's digest, as in records."}
        workers:
          type: array
          items:
            type: object
            required: [pid, leaving]
            properties:
              pid: {type: integer}
              leaving: {type: boolean}
        listeners:
          type: array
          items:
            type: object
            required: [kind, address, sandbox]
            properties:
              kind: {type: string, enum: [proxy, transparent, dns, metrics]}
              address: {type: string}
              sandbox: {type: string, nullable: true, description: Null if it is shared.}
        sandboxes:
          type: array
          description: Those of the file, then those made at run time.
          items:
            type: object
            required: [name, connections, limits]
            properties:
              name: {$ref: "#/components/schemas/Name"}
              connections: {type: integer}
              limits:
                type: object
                description: By the key under `limits` in the file.
                additionalProperties: {$ref: "#/components/schemas/Use"}
        attachments: {type: array, items: {$ref: "#/components/schemas/Attachment"}}
        secrets:
          type: array
          items:
            type: object
            required: [name, available, error]
            properties:
              name: {type: string}
              available: {type: boolean}
              expires: {type: string, description: "For a login or a JWT that says when it expires."}
              expired: {type: boolean, description: "Present with `expires`. The token is still sent."}
              error: {type: string, nullable: true}
