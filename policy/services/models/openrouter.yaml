version: 1
summary: OpenRouter's API
model: true
read:
  - GET HEAD openrouter.ai/api/v1/**
  - POST openrouter.ai/api/v1/chat/completions
  - POST openrouter.ai/api/v1/completions
  - POST openrouter.ai/api/v1/embeddings
  - POST openrouter.ai/api/v1/messages
  - POST openrouter.ai/api/v1/responses
prompts:
  - openrouter.ai/api/v1/chat/completions
  - openrouter.ai/api/v1/completions
  - openrouter.ai/api/v1/embeddings
  - openrouter.ai/api/v1/messages
  - openrouter.ai/api/v1/responses
user_data: [
  .metadata, .client_metadata, format.schema, json_schema.schema, output_format.schema,
  content.input, input.arguments, action.env, tools.input_schema, tools.input_examples,
  tools.parameters, function.parameters, functions.parameters,
]
fetches:
  - at: [tools.type, tool.definition.type]
    allow: [
      function, custom, namespace, local_shell, apply_patch, computer_use_preview, tool_search,
      bash_20*, text_editor_20*, memory_20*, computer_20*, tool_search_tool_*,
    ]
  - {at: source.type, allow: [base64, text, content, file]}
  - at: [image_url, image_url.url, file_url, file_data, audio_url, video_url, video_url.url]
    allow: "data:*"
  - {at: .plugins.id, allow: [file-parser, response-healing, context-compression]}
  - at: [.model, .models]
    refuse: ["*:online*", "*perplexity/*", "*-search*", "*deep-research*"]
  - at: [web_search_options, search_parameters, mcp_servers, server_url, source.url]
meter:
  anthropic: [POST openrouter.ai/api/v1/messages]
  openai:
    - POST openrouter.ai/api/v1/chat/completions
    - POST openrouter.ai/api/v1/completions
    - POST openrouter.ai/api/v1/embeddings
    - POST openrouter.ai/api/v1/responses
  free: [GET HEAD DELETE openrouter.ai]
  unseen: [openrouter.ai/api/**]
logins:
  - openrouter.ai/api/v1/keys/**
  - openrouter.ai/api/v1/auth/keys/**
secrets:
  OPENROUTER_API_KEY:
    to: [openrouter.ai]
    in: [header:Authorization, header:X-Api-Key]
    shape: sk-or-v1-<64 hex>
