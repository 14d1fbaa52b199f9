version: 1
summary: Anthropic's API, as Claude Code and the SDKs call it
model: true
read:
  - GET HEAD api.anthropic.com
  - POST api.anthropic.com/v1/messages
  - POST api.anthropic.com/v1/messages/count_tokens
  - POST api.anthropic.com/v1/chat/completions # for OpenAI's SDKs
  - GET HEAD platform.claude.com/v1/oauth/hello # Claude Code's test of its connection
downloads:
  - downloads.claude.ai
write:
  - POST DELETE api.anthropic.com/v1/files/**
  - POST DELETE api.anthropic.com/v1/messages/batches/**
prompts:
  - api.anthropic.com/v1/messages
  - api.anthropic.com/v1/chat/completions
user_data: [
  .metadata, content.input, format.schema, output_format.schema,
  tools.input_schema, tools.input_examples, definition.input_schema, definition.input_examples,
  function.parameters, functions.parameters, json_schema.schema,
]
fetches:
  - at: [tools.type, tool.definition.type]
    allow: [
      custom, bash_20*, text_editor_20*, memory_20*, computer_20*, computer_toolset_20*,
      browser_toolset_20*, wait_20*, tool_search_tool_*, advisor_20*, function,
    ]
  - {at: source.type, allow: [base64, text, content, file]}
  - {at: [image_url, image_url.url, file_url], allow: "data:*"}
  - at: [mcp_servers, source.url, web_search_options]
meter:
  anthropic: [POST api.anthropic.com/v1/messages]
  openai: [POST api.anthropic.com/v1/chat/completions]
  free:
    - GET HEAD DELETE api.anthropic.com
    - POST api.anthropic.com/v1/messages/count_tokens
    - POST api.anthropic.com/v1/messages/batches/*/cancel
    - POST api.anthropic.com/v1/files
  unseen: [api.anthropic.com/v1/**]
logins:
  - api.anthropic.com/v1/oauth/token/**
  - api.anthropic.com/api/oauth/claude_cli/create_api_key/**
secrets:
  ANTHROPIC_API_KEY: &key
    to: [api.anthropic.com]
    in: [header:X-Api-Key, header:Authorization]
    shape: sk-ant-api03-<93 base64url>AA
  ANTHROPIC_AUTH_TOKEN: &oauth
    <<: *key
    shape: sk-ant-oat01-<93 base64url>AA
  CLAUDE_CODE_OAUTH_TOKEN:
    <<: *oauth
    from:
      - &login
        file: $CLAUDE_CONFIG_DIR/.credentials.json
        json: /claudeAiOauth/accessToken
        expiry: /claudeAiOauth/expiresAt
      - {<<: *login, file: ~/.claude/.credentials.json}
