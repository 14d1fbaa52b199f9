version: 1
summary: Codex
# Codex's own sandbox cannot start inside keymoat's.
command: [codex, --sandbox, danger-full-access]
install: npm install --global @openai/codex
log_in: codex login
moved_by: {CODEX_HOME: ~/.codex/}
logins:
  - secret: CHATGPT_ACCESS_TOKEN
    use: openai
    renew: {command: [codex, debug, models]}
  - {secret: CODEX_API_KEY, use: openai}
  - {secret: OPENAI_API_KEY, use: openai}
quiet:
  - ab.chatgpt.com
  - chatgpt.com/backend-api/codex/analytics-events/**
  - raw.githubusercontent.com/openai/codex/main/announcement_tip.toml
  # It tries each of these in turn for its list of plugins.
  - github.com/openai/plugins.git/**
  - api.github.com/repos/openai/plugins
  - chatgpt.com/backend-api/plugins/**
files:
  - ~/.codex/AGENTS.md
  - ~/.codex/AGENTS.override.md
  - ~/.codex/prompts
  - ~/.codex/rules
  - ~/.codex/skills
  - ~/.agents/skills
  - path: ~/.codex/config.toml
    format: toml
    drop: [projects, cli_auth_credentials_store, forced_chatgpt_workspace_id]
    # With some models, Codex offers web search in every request, which keymoat would refuse.
    set: |
      {"web_search": "disabled", "check_for_update_on_startup": false,
       "projects": {"<work>": {"trust_level": "trusted"}, "<root>": {"trust_level": "trusted"}}}
    mcp: {key: mcp_servers, style: command-and-args}
