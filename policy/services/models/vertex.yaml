version: 1
summary: Google's Vertex AI, in one project
model: true
model_hosts:
  - "aiplatform.googleapis.com"
  - "*-aiplatform.googleapis.com"
  - "aiplatform.*.googleapis.com"
  - "*-aiplatform.mtls.googleapis.com"
mirror:
  address:
    # The second is express mode, where an API key stands for the project.
    allow: ["*/v1*/projects/*", "*/v1*/publishers/google"]
    refuse: ["*/projects/*/*", "*/projects/-"]
    hint: >-
      anyone can rent a project there, so name yours below the API version that your client calls,
      as in vertex@us-east5-aiplatform.googleapis.com/v1/projects/PROJECT
  read:
    - GET /locations/*/publishers/*/models/**
    - POST /locations/*/publishers/*/models/*:generateContent
    - POST /locations/*/publishers/*/models/*:streamGenerateContent
    - POST /locations/*/publishers/*/models/*:countTokens
    - POST /locations/*/publishers/*/models/*:embedContent
    - POST /locations/*/publishers/google/models/*embedding*:predict
    - POST /locations/*/publishers/anthropic/models/*:rawPredict
    - POST /locations/*/publishers/anthropic/models/*:streamRawPredict
    - POST /locations/*/endpoints/*:generateContent # a tuned model
    - POST /locations/*/endpoints/*:streamGenerateContent
    - POST /locations/*/endpoints/*:countTokens
    - POST /locations/*/endpoints/openapi/chat/completions
    - POST /models/*:generateContent
    - POST /models/*:streamGenerateContent
    - POST /models/*:countTokens
  write:
    - POST /locations/*/publishers/*/models/*
    - GET POST PATCH DELETE /locations/*/cachedContents/**
    - GET POST DELETE /locations/*/batchPredictionJobs/**
  prompts:
    - /locations/*/publishers
    - /locations/*/endpoints
    - /models
  meter:
    gemini:
      - POST /**/*:generateContent
      - POST /**/*:streamGenerateContent
      - POST /**/*:embedContent
      - POST /locations/*/publishers/google/models/*embedding*:predict
    anthropic:
      # The one model whose name starts otherwise is count-tokens.
      - POST /locations/*/publishers/anthropic/models/claude*:rawPredict
      - POST /locations/*/publishers/anthropic/models/claude*:streamRawPredict
    openai: [POST /locations/*/endpoints/*/chat/completions]
    free:
      - GET HEAD DELETE /**
      - POST /**/*:countTokens
      - POST /locations/*/publishers/anthropic/models/count-tokens:rawPredict
    unseen: [/**]
user_data: [
  tools.functionDeclarations, tools.function, tools.computerUse, functionCall.args,
  functionResponse.response, parts.partMetadata, json_schema.schema, .labels,
  generationConfig.responseSchema, generationConfig.responseJsonSchema,
  .metadata, content.input, format.schema, output_format.schema,
  tools.input_schema, tools.input_examples, definition.input_schema, definition.input_examples,
  # What Anthropic's tools have beside a type. Any other key there is a tool that Google runs.
  tools.name, tools.description, tools.cache_control, tools.strict, tools.defer_loading,
  tools.eager_input_streaming, tools.allowed_callers, tools.max_characters, tools.display_width_px,
  tools.display_height_px, tools.display_number, tools.enable_zoom, tools.model, tools.max_uses,
]
fetches:
  - at: [tools.type, tool.definition.type]
    allow: [
      function, custom, bash_20*, text_editor_20*, memory_20*, computer_20*, computer_toolset_20*,
      browser_toolset_20*, wait_20*, tool_search_tool_*, advisor_20*,
    ]
  - {at: source.type, allow: [base64, text, content, file]}
  - {at: [image_url, image_url.url, file_url, audio_url, video_url, video_url.url], allow: "data:*"}
  # In OpenAI's format, Google also takes an address in place of the audio.
  - {at: input_audio.data, refuse: "*:*"}
  - at: [fileUri, gcsUri, tools.*, web_search_options, mcp_servers, source.url]
secrets:
  GOOGLE_CLOUD_ACCESS_TOKEN:
    in: &places [header:Authorization, header:X-Goog-Api-Key, query:key, query:access_token]
    shape: ya29.<160 base64url>
    with_own_to: if_used
    # Claude Code refuses the file below. With this it sends no token, and `inject` can add one.
    variables: {CLAUDE_CODE_SKIP_VERTEX_AUTH: "1"}
    # Google's libraries take no token from a variable. Python's uses `token` until `expiry`, and
    # Node's fetches `token_url`, which needs no network.
    files:
      variable: GOOGLE_APPLICATION_CREDENTIALS
      text: |
        {
          "type": "external_account_authorized_user",
          "token": "<placeholder>",
          "expiry": "2100-01-01T00:00:00Z",
          "token_url": "data:application/json,{\"access_token\":\"<placeholder>\",\"expires_in\":86400}",
          "refresh_token": "none",
          "client_id": "none",
          "client_secret": "none"
        }
  GOOGLE_API_KEY:
    in: *places
    shape: AIza<35 base64url>
    with_own_to: if_used
