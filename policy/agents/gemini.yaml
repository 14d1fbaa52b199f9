version: 1
summary: the Gemini CLI
command: [gemini]
install: npm install --global @google/gemini-cli
log_in: gemini
moved_by: {GEMINI_CLI_HOME: ~/}
logins:
  - {secret: GEMINI_API_KEY, use: gemini, method: gemini-api-key}
  - secret: GOOGLE_CLOUD_ACCESS_TOKEN
    use: gemini
    method: oauth-personal
    renew: {command: [gemini, --list-sessions]}
env: [GEMINI_CLI_TRUST_WORKSPACE=true, GOOGLE_CLOUD_PROJECT]
quiet: [play.googleapis.com, "cloudcode-pa.googleapis.com/v1internal:recordCodeAssistMetrics"]
files:
  - ~/.gemini/*.md
  - ~/.gemini/agents
  - ~/.gemini/commands
  - ~/.gemini/policies
  - ~/.gemini/skills
  - ~/.agents/skills
  - path: ~/.gemini/settings.json
    format: json
    set:
      - '{"security": {"auth": {"selectedType": "<method>"}}}'
      - '{"general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false}}'
      # The Gemini CLI's own sandbox cannot start inside keymoat's.
      - '{"tools": {"sandbox": false}}'
    mcp: {key: mcpServers, style: command-and-args}
