version: 1
summary: Claude Code
command: [claude]
install: npm install --global @anthropic-ai/claude-code
log_in: claude auth login
moved_by: {CLAUDE_CONFIG_DIR: [~/.claude/, ~/]}
logins:
  - secret: ANTHROPIC_AUTH_TOKEN
    use: anthropic
    from: {file: ~/.claude/settings.json, json: /env/ANTHROPIC_AUTH_TOKEN}
  - secret: ANTHROPIC_API_KEY
    use: anthropic
    from:
      - {file: ~/.claude/settings.json, json: /env/ANTHROPIC_API_KEY}
      - {file: ~/.claude.json, json: /primaryApiKey}
  - secret: CLAUDE_CODE_OAUTH_TOKEN
    use: anthropic
    # /usage is answered without the model.
    renew: {command: [claude, --print, --strict-mcp-config, --no-session-persistence, /usage]}
env: [DISABLE_AUTOUPDATER=1, CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL=1, SHELL]
quiet:
  - http-intake.logs.us5.datadoghq.com
  - browser-intake-us5-datadoghq.com
  - POST api.anthropic.com/api/event_logging/**
  - POST api.anthropic.com/api/eval/**
  - POST api.anthropic.com/api/claude_code/metrics
  - POST api.anthropic.com/api/artifacts/mcp # called at each start with a subscription
  - raw.githubusercontent.com/anthropics/claude-code/refs/heads/main/CHANGELOG.md
files:
  - ~/.claude/*.md # CLAUDE.md, and the files that it imports
  - ~/.claude/*.sh # such as a status line's script
  - ~/.claude/keybindings.json
  - ~/.claude/agents
  - ~/.claude/commands
  - ~/.claude/hooks
  - ~/.claude/output-styles
  - ~/.claude/rules
  - ~/.claude/skills
  - path: ~/.claude/settings.json
    format: json
    drop: [apiKeyHelper, env/HTTPS_PROXY, env/HTTP_PROXY, env/NODE_EXTRA_CA_CERTS]
    # Claude Code's own sandbox cannot start inside keymoat's.
    set: '{"sandbox": {"enabled": false}}'
  - path: ~/.claude.json
    format: json
    only: [mcpServers, projects/<root>/mcpServers, projects/<work>/mcpServers, theme, editorMode]
    set: |
      {"hasCompletedOnboarding": true,
       "customApiKeyResponses": {"approved": ["<placeholder-end>"], "rejected": []},
       "projects": {"<work>": {"hasTrustDialogAccepted": true},
                    "<root>": {"hasTrustDialogAccepted": true}}}
    mcp: {key: mcpServers, style: command-and-args}
