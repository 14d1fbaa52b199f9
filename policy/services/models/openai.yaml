version: 1
summary: OpenAI's API, as Codex and the SDKs call it
model: true
read:
  - GET HEAD api.openai.com
  - POST WS api.openai.com/v1/responses
  - POST api.openai.com/v1/responses/compact
  - POST api.openai.com/v1/responses/input_tokens
  - POST api.openai.com/v1/responses/*/cancel
  - POST api.openai.com/v1/chat/completions
  - POST api.openai.com/v1/completions
  - POST api.openai.com/v1/embeddings
  - POST api.openai.com/v1/moderations
  - POST api.openai.com/v1/images/generations
  - POST api.openai.com/v1/images/edits
  - POST api.openai.com/v1/images/variations
  - POST api.openai.com/v1/audio/speech
  - POST api.openai.com/v1/audio/transcriptions
  - POST api.openai.com/v1/audio/translations
  - POST api.openai.com/v1/conversations
  - POST api.openai.com/v1/conversations/*/items
  - WS api.openai.com/v1/realtime
  - WS api.openai.com/v1/realtime/translations
  - POST WS chatgpt.com/backend-api/codex/responses
  - POST chatgpt.com/backend-api/codex/responses/compact
  - POST chatgpt.com/backend-api/codex/images/generations
  - POST chatgpt.com/backend-api/codex/images/edits
  - GET chatgpt.com/backend-api/codex/models
  - GET chatgpt.com/backend-api/wham/usage # a subscription's limits
  # Codex's search tool. The reading form refuses each call as a provider fetch: see `prompts`.
  - POST api.openai.com/v1/alpha/search
  - POST chatgpt.com/backend-api/codex/alpha/search
write:
  - POST DELETE api.openai.com/v1/files/**
  - POST api.openai.com/v1/uploads/**
  - POST api.openai.com/v1/batches/**
  - POST DELETE api.openai.com/v1/vector_stores/**
  - POST DELETE api.openai.com/v1/conversations/**
  - POST DELETE api.openai.com/v1/audio/voices/**
  - POST DELETE api.openai.com/v1/audio/voice_consents/**
  # These set up a WebRTC or SIP call, whose messages do not pass through keymoat.
  - POST api.openai.com/v1/realtime/calls/**
  - POST chatgpt.com/backend-api/codex/realtime/calls
prompts:
  - api.openai.com/v1/responses
  - api.openai.com/v1/chat/completions
  - api.openai.com/v1/moderations
  - api.openai.com/v1/images/generations
  - api.openai.com/v1/images/edits
  - api.openai.com/v1/conversations
  - api.openai.com/v1/realtime
  - chatgpt.com/backend-api/codex/responses
  - chatgpt.com/backend-api/codex/images
  - chatgpt.com/backend-api/codex/realtime
  - {endpoint: api.openai.com/v1/alpha/search, fetch: search}
  - {endpoint: chatgpt.com/backend-api/codex/alpha/search, fetch: search}
user_data: [
  .metadata, .client_metadata, format.schema, json_schema.schema, input.arguments, action.env,
  tools.parameters, tools.output_schema, function.parameters, functions.parameters,
  .response.metadata, tracing.metadata, items.arguments,
]
fetches:
  - at: tools.type
    allow: [
      function, custom, namespace, shell, local_shell, apply_patch, computer, computer_use_preview,
      tool_search, clock, file_search, image_generation,
    ]
    # Codex's usual search reads only OpenAI's own index.
    allow_if_false: {web_search: external_web_access}
  - {at: tools.environment.type, allow: local}
  - {at: [image_url, image_url.url, file_url, audio_url, video_url, video_url.url], allow: "data:*"}
  - {at: .model, refuse: ["*-search*", "*deep-research*"]}
  - at: [web_search_options, server_url]
meter:
  openai:
    - POST WS api.openai.com/v1/responses
    - POST api.openai.com/v1/responses/compact
    - POST api.openai.com/v1/chat/completions
    - POST api.openai.com/v1/completions
    - POST api.openai.com/v1/embeddings
    - POST api.openai.com/v1/images/generations
    - POST api.openai.com/v1/images/edits
    - POST api.openai.com/v1/audio/transcriptions
    - WS api.openai.com/v1/realtime
    - POST WS chatgpt.com/backend-api/codex/responses
    - POST chatgpt.com/backend-api/codex/responses/compact
    - POST chatgpt.com/backend-api/codex/images/*
    - POST api.openai.com/v1/alpha/search
    - POST chatgpt.com/backend-api/codex/alpha/search
  free:
    - GET HEAD DELETE api.openai.com
    - POST api.openai.com/v1/responses/input_tokens
    - POST api.openai.com/v1/*/*/cancel
    - POST api.openai.com/v1/moderations
    - POST api.openai.com/v1/files
    - POST api.openai.com/v1/uploads/**
    - POST api.openai.com/v1/vector_stores/**
    - POST api.openai.com/v1/conversations/**
    - POST api.openai.com/v1/audio/voices/**
    - POST api.openai.com/v1/audio/voice_consents/**
  unseen: [api.openai.com, chatgpt.com/backend-api/codex/realtime/**]
logins:
  - api.openai.com/v1/realtime/client_secrets/**
  - api.openai.com/v1/realtime/*sessions/**
  - api.openai.com/v1/organization/admin_api_keys/**
  - api.openai.com/v1/organization/projects/*/service_accounts/**
secrets:
  OPENAI_API_KEY: &key
    to: [api.openai.com, chatgpt.com/backend-api/codex/**]
    in: [header:Authorization, header:Sec-WebSocket-Protocol]
    shape: sk-proj-<74 base64url>T3BlbkFJ<74 base64url>
    from:
      - {file: $CODEX_HOME/auth.json, json: /OPENAI_API_KEY}
      - {file: ~/.codex/auth.json, json: /OPENAI_API_KEY}
    files:
      home: .codex/auth.json
      text: |
        {"OPENAI_API_KEY": "<placeholder>"}
  CODEX_API_KEY: *key
  CHATGPT_ACCESS_TOKEN:
    to: [chatgpt.com/backend-api/codex/**, chatgpt.com/backend-api/wham/usage]
    # A JWT that says {"alg":"none"} and {"exp":4102444800}, which is the year 2100.
    shape: eyJhbGciOiJub25lIn0.eyJleHAiOjQxMDI0NDQ4MDB9.<43 base64url>
    from:
      - {file: $CODEX_HOME/auth.json, json: /tokens/access_token}
      - {file: ~/.codex/auth.json, json: /tokens/access_token}
    files:
      home: .codex/auth.json
      # In this mode, Codex leaves refreshing to whoever gave it the tokens.
      text: |
        {
          "auth_mode": "chatgptAuthTokens",
          "tokens": {
            "id_token": "<placeholder>",
            "access_token": "<placeholder>",
            "refresh_token": ""
          },
          "last_refresh": "2100-01-01T00:00:00Z"
        }
