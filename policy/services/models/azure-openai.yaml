version: 1
summary: Azure OpenAI and Microsoft Foundry's models, in one resource
model: true
model_hosts:
  - "*.openai.azure.com"
  - "*.openai.azure.us"
  - "*.openai.azure.cn"
  - "*.services.ai.azure.com"
  - "*.services.ai.azure.us"
  - "*.cognitiveservices.azure.com"
  - "*.cognitiveservices.azure.us"
  - "*.cognitiveservices.azure.cn"
  - "*.api.cognitive.microsoft.com"
  - "*.api.cognitive.microsoft.us"
  - "*.api.cognitive.azure.cn"
mirror:
  variable: AZURE_OPENAI_ENDPOINT
  address:
    allow: ["*.*"]
    refuse: [
      "*.api.cognitive.microsoft.*", "*.api.cognitive.azure.cn*", openai.azure.com,
      "*/openai", "*/openai/*", "*/anthropic",
    ]
    hint: >-
      anyone can rent a resource there, so name the host of yours, without /openai, as in
      azure-openai@RESOURCE.openai.azure.com
  read:
    - GET HEAD /openai/**
    - POST /openai/deployments/*/chat/completions
    - POST /openai/deployments/*/completions
    - POST /openai/deployments/*/embeddings
    - POST WS /openai/responses
    - POST /openai/responses/compact
    - POST /openai/responses/*/cancel
    - POST WS /openai/v1/responses
    - POST /openai/v1/responses/compact
    - POST /openai/v1/responses/input_tokens
    - POST /openai/v1/responses/*/cancel
    - POST /openai/v1/chat/completions
    - POST /openai/v1/completions
    - POST /openai/v1/embeddings
    - POST /anthropic/v1/messages
    - POST /anthropic/v1/messages/count_tokens
  write:
    - POST DELETE /openai/files/**
    - POST DELETE /openai/v1/files/**
    - POST /openai/uploads/**
    - POST /openai/batches/**
    - POST /openai/v1/batches/**
    - POST /openai/deployments/*/batches
    - POST DELETE /openai/vector_stores/**
    - POST DELETE /openai/v1/vector_stores/**
    - POST /openai/deployments/*/images/*
    - POST /openai/v1/images/*
    - POST /openai/deployments/*/audio/*
    - POST /openai/v1/audio/*
  logins:
    - /openai/v1/realtime/client_secrets/**
    - /openai/realtimeapi/**
    - /openai/realtime/*sessions/**
    - /sts/** # trades a key for a token
  prompts:
    - /openai/deployments/*/chat/completions
    - /openai/responses
    - /openai/v1/responses
    - /openai/v1/chat/completions
    - /anthropic/v1/messages
  meter:
    openai:
      - POST /openai/**/completions
      - POST /openai/**/embeddings
      - POST WS /openai/**/responses
      - POST /openai/**/responses/compact
      - WS /openai/**/realtime
    anthropic: [POST /anthropic/v1/messages]
    free:
      - GET HEAD DELETE /**
      - POST /openai/**/cancel
      - POST /openai/v1/responses/input_tokens
      - POST /openai/**/files
      - POST /openai/uploads/**
      - POST /openai/**/vector_stores/**
      - POST /anthropic/v1/messages/count_tokens
    unseen: [/**]
user_data: [
  .metadata, .client_metadata, format.schema, json_schema.schema, input.arguments, action.env,
  tools.parameters, tools.output_schema, function.parameters, functions.parameters,
  content.input, output_format.schema,
  tools.input_schema, tools.input_examples, definition.input_schema, definition.input_examples,
]
fetches:
  - at: [tools.type, tool.definition.type]
    allow: [
      function, custom, namespace, shell, local_shell, apply_patch, computer, computer_use_preview,
      tool_search, clock, file_search, image_generation,
      bash_20*, text_editor_20*, memory_20*, computer_20*, computer_toolset_20*,
      browser_toolset_20*, wait_20*, tool_search_tool_*, advisor_20*,
    ]
    allow_if_false: {web_search: external_web_access}
  - {at: tools.environment.type, allow: local}
  - {at: source.type, allow: [base64, text, content, file]}
  - {at: [image_url, image_url.url, file_url, audio_url, video_url, video_url.url], allow: "data:*"}
  - {at: .model, refuse: ["*-search*", "*deep-research*"]}
  # A data source is a search service, at an address that the request names.
  - at: [.data_sources, web_search_options, server_url, mcp_servers, source.url]
secrets:
  AZURE_OPENAI_API_KEY: &key
    in:
      - header:Api-Key
      - header:Authorization
      - header:X-Api-Key
      - header:Ocp-Apim-Subscription-Key
      - query:api-key
      - query:subscription-key
    shape: <84 alphanumeric>
    with_own_to: if_used
  AZURE_OPENAI_AD_TOKEN: *key
  ANTHROPIC_FOUNDRY_API_KEY: *key
