version: 1
summary: Google's Gemini API, as the Gemini CLI and the SDKs call it
model: true
read:
  - GET HEAD generativelanguage.googleapis.com
  - POST generativelanguage.googleapis.com/v1*/models/*:generateContent
  - POST generativelanguage.googleapis.com/v1*/models/*:streamGenerateContent
  - POST generativelanguage.googleapis.com/v1*/models/*:countTokens
  - POST generativelanguage.googleapis.com/v1*/models/*:embedContent
  - POST generativelanguage.googleapis.com/v1*/models/*:batchEmbedContents
  - POST generativelanguage.googleapis.com/v1*/openai/chat/completions
  - POST generativelanguage.googleapis.com/v1*/openai/embeddings
  - POST generativelanguage.googleapis.com/v1*/interactions
  - POST generativelanguage.googleapis.com/v1*/interactions/*/cancel
  # With a Google login, the Gemini CLI reads the user's email address and calls the Code Assist API.
  - GET www.googleapis.com/oauth2/v2/userinfo
  - POST cloudcode-pa.googleapis.com/v1internal:generateContent
  - POST cloudcode-pa.googleapis.com/v1internal:streamGenerateContent
  - POST cloudcode-pa.googleapis.com/v1internal:countTokens
  - POST cloudcode-pa.googleapis.com/v1internal:loadCodeAssist
  - POST cloudcode-pa.googleapis.com/v1internal:fetchAdminControls
  - POST cloudcode-pa.googleapis.com/v1internal:listExperiments
  - POST cloudcode-pa.googleapis.com/v1internal:retrieveUserQuota
  - GET cloudcode-pa.googleapis.com/v1internal:getCodeAssistGlobalUserSetting
  - GET cloudcode-pa.googleapis.com/v1internal/operations/**
write:
  - POST PUT generativelanguage.googleapis.com/upload/v1*/files
  - POST DELETE generativelanguage.googleapis.com/v1*/files/**
  - POST PATCH DELETE generativelanguage.googleapis.com/v1*/cachedContents/**
  - DELETE generativelanguage.googleapis.com/v1*/interactions/*
  - POST generativelanguage.googleapis.com/v1*/models/*:batchGenerateContent
  - POST generativelanguage.googleapis.com/v1*/models/*:asyncBatchEmbedContent
  - POST PATCH DELETE generativelanguage.googleapis.com/v1*/batches/*
  - POST generativelanguage.googleapis.com/v1*/openai/batches/**
  - POST cloudcode-pa.googleapis.com/v1internal:onboardUser
  - POST cloudcode-pa.googleapis.com/v1internal:setCodeAssistGlobalUserSetting
  # The same calls over gRPC, whose messages are not searched for fetches.
  - POST generativelanguage.googleapis.com/google.ai.generativelanguage.v1*/GenerateContent
  - POST generativelanguage.googleapis.com/google.ai.generativelanguage.v1*/StreamGenerateContent
  - POST generativelanguage.googleapis.com/google.ai.generativelanguage.v1*/CountTokens
  - POST generativelanguage.googleapis.com/google.ai.generativelanguage.v1*/EmbedContent
  - POST generativelanguage.googleapis.com/google.ai.generativelanguage.v1*/BatchEmbedContents
prompts:
  - generativelanguage.googleapis.com/v1*/models/*:*
  - generativelanguage.googleapis.com/v1*/openai/chat/completions
  - generativelanguage.googleapis.com/v1*/interactions
  - cloudcode-pa.googleapis.com/v1internal:*
user_data: [
  tools.functionDeclarations, tools.function, tools.computerUse, tools.fileSearch,
  functionCall.args, functionResponse.response, parts.partMetadata, json_schema.schema,
  generationConfig.responseSchema, generationConfig.responseJsonSchema,
  # An interaction has a tool's settings beside its type.
  tools.name, tools.description, tools.short_description, tools.parameters, tools.defer_loading,
  tools.environment, tools.excluded_predefined_functions, tools.disabled_safety_policies,
  tools.enable_prompt_injection_detection, tools.file_search_store_names, tools.metadata_filter,
  tools.top_k, .input.arguments, .response_format.schema, .labels,
]
fetches:
  - {at: tools.type, allow: [function, computer_use, file_search]}
  - at: [fileUri, uri]
    allow: ["files/*", "https://generativelanguage.googleapis.com/v1*/files/*"]
  - {at: [image_url, image_url.url, file_url, audio_url, video_url, video_url.url], allow: "data:*"}
  - {at: .model, refuse: "*deep-research*"}
  # Google's agents browse the web, and its hosted environments have a network.
  - at: [tools.*, web_search_options, .agent, .environment, webhook_config, gcs_uri]
meter:
  gemini:
    - POST generativelanguage.googleapis.com/v1*/*/*:generateContent
    - POST generativelanguage.googleapis.com/v1*/*/*:streamGenerateContent
    - POST generativelanguage.googleapis.com/v1*/models/*:embedContent
    - POST generativelanguage.googleapis.com/v1*/models/*:batchEmbedContents
    - WS generativelanguage.googleapis.com/ws/*.BidiGenerateContent
    - POST generativelanguage.googleapis.com/v1*/interactions
    - POST cloudcode-pa.googleapis.com/v1internal:generateContent
    - POST cloudcode-pa.googleapis.com/v1internal:streamGenerateContent
  openai:
    - POST generativelanguage.googleapis.com/v1*/openai/chat/completions
    - POST generativelanguage.googleapis.com/v1*/openai/embeddings
  free:
    - GET HEAD DELETE generativelanguage.googleapis.com
    - POST generativelanguage.googleapis.com/v1*/models/*:countTokens
    - POST generativelanguage.googleapis.com/google.ai.generativelanguage.v1*/CountTokens
    - POST PUT generativelanguage.googleapis.com/upload/v1*/files
    - POST generativelanguage.googleapis.com/v1*/interactions/*/cancel
    - POST generativelanguage.googleapis.com/v1*/batches/*:cancel
    - POST generativelanguage.googleapis.com/v1*/openai/batches/*/cancel
    - GET HEAD cloudcode-pa.googleapis.com
    - POST cloudcode-pa.googleapis.com/v1internal:countTokens
    - POST cloudcode-pa.googleapis.com/v1internal:loadCodeAssist
    - POST cloudcode-pa.googleapis.com/v1internal:fetchAdminControls
    - POST cloudcode-pa.googleapis.com/v1internal:listExperiments
    - POST cloudcode-pa.googleapis.com/v1internal:retrieveUserQuota
    - POST cloudcode-pa.googleapis.com/v1internal:onboardUser
    - POST cloudcode-pa.googleapis.com/v1internal:setCodeAssistGlobalUserSetting
    - POST cloudcode-pa.googleapis.com/v1internal:recordCodeAssistMetrics
  unseen: [generativelanguage.googleapis.com, cloudcode-pa.googleapis.com]
logins:
  - generativelanguage.googleapis.com/*/auth_tokens/**
  - generativelanguage.googleapis.com/*/interactions/*/auth_tokens/**
secrets:
  GEMINI_API_KEY: &key
    to: [generativelanguage.googleapis.com]
    in: [header:X-Goog-Api-Key, header:Authorization, query:key, query:access_token]
    shape: AIza<35 base64url>
  GOOGLE_API_KEY: *key
  # This token is good for all of the user's Google Cloud, so it goes only where the CLI needs it.
  GOOGLE_CLOUD_ACCESS_TOKEN:
    to:
      - cloudcode-pa.googleapis.com/v1internal:*
      - cloudcode-pa.googleapis.com/v1internal/operations/**
      - www.googleapis.com/oauth2/v2/userinfo
    in: [header:Authorization, header:X-Goog-Api-Key, query:key, query:access_token]
    shape: ya29.<160 base64url>
    with_own_to: never # it is then for another of Google's APIs
    from:
      - {file: $GEMINI_CLI_HOME/.gemini/oauth_creds.json, json: /access_token, expiry: /expiry_date}
      - {file: ~/.gemini/oauth_creds.json, json: /access_token, expiry: /expiry_date}
    variables: {GOOGLE_GENAI_USE_GCA: "true"} # or the CLI ignores the token
