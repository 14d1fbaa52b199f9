version: 1
summary: Amazon Bedrock's models, on one host of a region
model: true
model_hosts:
  - "bedrock-runtime*.amazonaws.*"
  - "bedrock-runtime*.api.aws"
  - "bedrock-mantle*.amazonaws.*"
  - "bedrock-mantle*.api.aws"
  - "*.bedrock-runtime*.vpce.amazonaws.*"
mirror:
  address:
    allow: ["*.*"]
    refuse: ["*/v1", "*/anthropic", "*/openai"]
    hint: name the host that your client calls, as in bedrock@bedrock-runtime.us-east-1.amazonaws.com
  read:
    - POST /model/*/invoke
    - POST /model/*/invoke-with-response-stream
    - POST /model/*/converse
    - POST /model/*/converse-stream
    - POST /model/*/count-tokens
    - POST /guardrail/*/version/*/apply
    # Anthropic's and OpenAI's own formats, which the bedrock-mantle hosts also take.
    - POST /anthropic/v1/messages
    - POST /anthropic/v1/messages/count_tokens
    - POST /openai/v1/chat/completions
    - POST /openai/v1/responses
    - POST /v1/chat/completions
    - POST /v1/responses
    - GET /openai/v1/models/**
    - GET /v1/models/**
    # These are on bedrock.REGION.amazonaws.com.
    - GET /foundation-models/**
    - GET /inference-profiles/**
  write:
    - GET POST /async-invoke/**
  # A model's ARN has an encoded slash, so these name no single segment for it.
  prompts:
    - /model
    - /anthropic/v1/messages
    - /openai/v1/chat/completions
    - /openai/v1/responses
    - /v1/chat/completions
    - /v1/responses
  meter:
    bedrock:
      - POST /model/**/invoke
      - POST /model/**/invoke-with-response-stream
      - POST /model/**/converse
      - POST /model/**/converse-stream
    anthropic: [POST /anthropic/v1/messages]
    openai:
      - POST /openai/v1/chat/completions
      - POST /openai/v1/responses
      - POST /v1/chat/completions
      - POST /v1/responses
    free:
      - GET HEAD DELETE /**
      - POST /model/*/count-tokens
      - POST /anthropic/v1/messages/count_tokens
      - POST /guardrail/*/version/*/apply
    unseen: [/**]
user_data: [
  .requestMetadata, toolSpec.inputSchema, toolUse.input, toolResult.content.json,
  .metadata, content.input, format.schema, output_format.schema,
  tools.input_schema, tools.input_examples, definition.input_schema, definition.input_examples,
  .client_metadata, json_schema.schema, input.arguments, action.env,
  tools.parameters, tools.output_schema, function.parameters, functions.parameters,
]
fetches:
  - at: [tools.type, tool.definition.type]
    allow: [
      custom, bash_20*, text_editor_20*, memory_20*, computer_20*, computer_toolset_20*,
      browser_toolset_20*, wait_20*, tool_search_tool_*, advisor_20*,
      function, namespace, local_shell, apply_patch, tool_search,
    ]
    allow_if_false: {web_search: external_web_access}
  - {at: source.type, allow: [base64, text, content, file]}
  - {at: [image_url, image_url.url, file_url, audio_url, video_url, video_url.url], allow: "data:*"}
  # A system tool is one that Bedrock runs, such as Nova's web grounding and code interpreter.
  - at: [s3Location, s3Uri, systemTool, mcp_servers, server_url, source.url, web_search_options]
secrets:
  AWS_BEARER_TOKEN_BEDROCK:
    in: &places
      - header:Authorization
      - header:X-Api-Key
      - header:X-Amz-Security-Token
      - query:X-Amz-Credential
      - query:X-Amz-Security-Token
    shape: ABSK<128 alphanumeric>
    with_own_to: if_used
  # As in the aws service, nothing is swapped for these three: each call is signed again.
  AWS_ACCESS_KEY_ID:
    in: *places
    shape: AKIA<16 base32>
    with_own_to: if_used
  AWS_SECRET_ACCESS_KEY:
    in: *places
    shape: <40 alphanumeric>
    with_own_to: if_used
  AWS_SESSION_TOKEN:
    in: *places
    shape: IQoJb3JpZ2luX2Vj<340 alphanumeric>
    with_own_to: if_used
