version: 1
summary: opencode
command: [opencode]
install: npm install --global opencode-ai
log_in: opencode auth login
moved_by: {XDG_CONFIG_HOME: ~/.config/, XDG_DATA_HOME: ~/.local/share/}
every_login: true # one session can switch between providers
logins:
  - secret: ANTHROPIC_API_KEY
    use: anthropic
    from: {file: &auth ~/.local/share/opencode/auth.json, json: /anthropic/key}
  - {secret: OPENAI_API_KEY, use: openai, from: {file: *auth, json: /openai/key}}
  - {secret: GEMINI_API_KEY, use: gemini, from: {file: *auth, json: /google/key}}
  - {secret: OPENROUTER_API_KEY, use: openrouter, from: {file: *auth, json: /openrouter/key}}
allow: [GET models.opencode.ai/api.json] # its list of models
env: [OPENCODE_DISABLE_AUTOUPDATE=1]
files:
  - ~/.config/opencode/AGENTS.md
  - ~/.config/opencode/agent
  - ~/.config/opencode/agents
  - ~/.config/opencode/command
  - ~/.config/opencode/commands
  - ~/.config/opencode/skill
  - ~/.config/opencode/skills
  - ~/.config/opencode/themes
  - ~/.agents/skills
  - {path: ~/.config/opencode/tui.json, format: json}
  - {path: ~/.config/opencode/opencode.jsonc, format: json}
  - {path: ~/.config/opencode/opencode.json, format: json, mcp: {key: mcp, style: command-list}}
