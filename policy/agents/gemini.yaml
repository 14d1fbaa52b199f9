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
env:
  - GEMINI_CLI_TRUST_WORKSPACE=true
  - GOOGLE_CLOUD_PROJECT
  # Its shell tool turns off git's system file, which has keymoat's settings, and then empties the
  # list of credential helpers. So git gets that file as its global one, and one helper, which
  # git reads last and which asks the helpers in that file for their placeholders.
  - GIT_CONFIG_GLOBAL=/.keymoat/logins/named/GIT_CONFIG_SYSTEM
  - >-
    GIT_CONFIG_PARAMETERS='credential.helper=!env -i PATH="$PATH" GIT_TERMINAL_PROMPT=0
    GIT_CONFIG_SYSTEM="$GIT_CONFIG_GLOBAL" git -C / credential fill 2>/dev/null; :'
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
