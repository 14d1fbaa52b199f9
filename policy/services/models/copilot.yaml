version: 1
summary: GitHub Copilot's models, as its CLI and editors call them
model: true
read:
  - GET api.github.com/copilot_internal/v2/token
  - GET api.github.com/copilot_internal/user
  - GET api.github.com/copilot_internal/managed_settings
  - GET api.github.com/copilot_internal/content_exclusion
  - GET api.github.com/user
  # An account has one of these four hosts, by its plan.
  - GET api.githubcopilot.com/models/**
  - POST api.githubcopilot.com/models/session
  - POST api.githubcopilot.com/models/session/intent
  - POST api.githubcopilot.com/chat/completions
  - POST WS api.githubcopilot.com/responses
  - POST api.githubcopilot.com/v1/messages
  - POST api.githubcopilot.com/v1/messages/count_tokens
  - POST api.githubcopilot.com/embeddings
  - GET api.individual.githubcopilot.com/models/**
  - POST api.individual.githubcopilot.com/models/session
  - POST api.individual.githubcopilot.com/models/session/intent
  - POST api.individual.githubcopilot.com/chat/completions
  - POST WS api.individual.githubcopilot.com/responses
  - POST api.individual.githubcopilot.com/v1/messages
  - POST api.individual.githubcopilot.com/v1/messages/count_tokens
  - POST api.individual.githubcopilot.com/embeddings
  - GET api.business.githubcopilot.com/models/**
  - POST api.business.githubcopilot.com/models/session
  - POST api.business.githubcopilot.com/models/session/intent
  - POST api.business.githubcopilot.com/chat/completions
  - POST WS api.business.githubcopilot.com/responses
  - POST api.business.githubcopilot.com/v1/messages
  - POST api.business.githubcopilot.com/v1/messages/count_tokens
  - POST api.business.githubcopilot.com/embeddings
  - GET api.enterprise.githubcopilot.com/models/**
  - POST api.enterprise.githubcopilot.com/models/session
  - POST api.enterprise.githubcopilot.com/models/session/intent
  - POST api.enterprise.githubcopilot.com/chat/completions
  - POST WS api.enterprise.githubcopilot.com/responses
  - POST api.enterprise.githubcopilot.com/v1/messages
  - POST api.enterprise.githubcopilot.com/v1/messages/count_tokens
  - POST api.enterprise.githubcopilot.com/embeddings
prompts:
  - "*.githubcopilot.com/chat/completions"
  - "*.githubcopilot.com/responses"
  - "*.githubcopilot.com/v1/messages"
user_data: [
  .metadata, .client_metadata, format.schema, json_schema.schema, input.arguments, action.env,
  tools.parameters, tools.output_schema, function.parameters, functions.parameters,
  content.input, output_format.schema,
  tools.input_schema, tools.input_examples, definition.input_schema, definition.input_examples,
]
fetches:
  - at: [tools.type, tool.definition.type]
    allow: [
      function, custom, namespace, local_shell, apply_patch, tool_search,
      bash_20*, text_editor_20*, memory_20*, computer_20*, tool_search_tool_*,
    ]
  - {at: source.type, allow: [base64, text, content, file]}
  - {at: [image_url, image_url.url, file_url, audio_url, video_url, video_url.url], allow: "data:*"}
  - at: [web_search_options, server_url, mcp_servers, source.url]
meter:
  anthropic: [POST *.githubcopilot.com/v1/messages]
  openai:
    - POST *.githubcopilot.com/chat/completions
    - POST WS *.githubcopilot.com/responses
    - POST *.githubcopilot.com/embeddings
  free:
    - GET HEAD DELETE *.githubcopilot.com
    - POST *.githubcopilot.com/models/**
    - POST *.githubcopilot.com/mcp/**
    - POST *.githubcopilot.com/telemetry
    - POST *.githubcopilot.com/v1/messages/count_tokens
  unseen: ["*.githubcopilot.com"]
captures:
  token:
    from: [api.github.com/copilot_internal/*/token*/**]
    take: [json:/token]
    to: &hosts
      - api.githubcopilot.com
      - api.individual.githubcopilot.com
      - api.business.githubcopilot.com
      - api.enterprise.githubcopilot.com
  # It lets a call use the model that Copilot picks.
  model_session:
    from: [POST *.githubcopilot.com/models/session]
    take: [json:/session_token]
    to: *hosts
    in: [header:Copilot-Session-Token]
secrets:
  COPILOT_GITHUB_TOKEN:
    to:
      - GET api.github.com/copilot_internal/v2/token
      - GET api.github.com/copilot_internal/user
      - GET api.github.com/copilot_internal/managed_settings
      - GET api.github.com/copilot_internal/content_exclusion
      - GET api.github.com/user
      - api.githubcopilot.com
      - api.individual.githubcopilot.com
      - api.business.githubcopilot.com
      - api.enterprise.githubcopilot.com
    in: [header:Authorization, header:X-Api-Key]
    shape: gho_<36 alphanumeric>
    with_own_to: if_used
    from: {command: [gh, auth, token, --hostname, github.com]}
