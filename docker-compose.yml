# docker compose up                         the sandbox, at http://127.0.0.1:3000
# docker compose up -d bot                  real Slack, with ./skillbook.toml, ./.env and ./agent (mkdir -p agent)
# docker compose up -d replica-1 replica-2  the same, as two replicas on PostgreSQL (the profile "replicas")
#
# All of .env reaches the bot and the replicas. Of your shell's variables, only those that are named here do.
# The sandbox gets only the model's.

x-service: &service
  build:
    context: .
    args:
      EXTRAS: ${EXTRAS:-} # providers' extras, such as bedrock,google
  init: true
  stop_grace_period: 35s # on SIGTERM the bot finishes its turns for up to 25 s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  extra_hosts: ["host.docker.internal:host-gateway"] # Docker Desktop has this name already; Linux does not

x-model: &model
  ANTHROPIC_API_KEY: ${ANTHROPIC_API_KEY:-}
  OPENAI_API_KEY: ${OPENAI_API_KEY:-}
  MODEL_API_KEY: ${MODEL_API_KEY:-}
  SKILLBOOK_MODEL__NAME: ${SKILLBOOK_MODEL__NAME:-}
  SKILLBOOK_MODEL__BASE_URL: ${SKILLBOOK_MODEL__BASE_URL:-}
  SKILLBOOK_MODEL__LOOPBACK_HOST: host.docker.internal # in a container, 127.0.0.1 is the container
  # With no value here, a variable is passed on only if it is set. Some SDKs take an empty one for a value.
  ANTHROPIC_BASE_URL:
  OPENAI_BASE_URL:
  AWS_ENDPOINT_URL:
  AWS_ENDPOINT_URL_BEDROCK_RUNTIME:
  AWS_REGION:
  AWS_DEFAULT_REGION:
  AWS_BEARER_TOKEN_BEDROCK:
  AWS_ACCESS_KEY_ID:
  AWS_SECRET_ACCESS_KEY:
  AWS_SESSION_TOKEN:
  GOOGLE_API_KEY:
  GEMINI_API_KEY:
  GOOGLE_CLOUD_PROJECT:
  GOOGLE_CLOUD_LOCATION:
  GOOGLE_GEMINI_BASE_URL:
  GOOGLE_VERTEX_BASE_URL:
  AZURE_OPENAI_ENDPOINT:
  AZURE_OPENAI_API_KEY:
  AZURE_OPENAI_API_VERSION:
  OPENAI_API_VERSION:
  AZURE_TENANT_ID:
  AZURE_CLIENT_ID:
  AZURE_CLIENT_SECRET:
  AZURE_TOKEN_CREDENTIALS:

x-slack: &slack
  SLACK_BOT_TOKEN: ${SLACK_BOT_TOKEN:-}
  SLACK_APP_TOKEN: ${SLACK_APP_TOKEN:-}
  SLACK_SIGNING_SECRET: ${SLACK_SIGNING_SECRET:-}

# These win over .env, whose folders and address are for a bot outside a container.
x-pinned: &pinned
  SKILLBOOK_DATA_DIR: /data
  SKILLBOOK_HTTP__HOST: 0.0.0.0
  SKILLBOOK_HTTP__PORT: 3000
  HF_HOME: /opt/models

x-dotenv: &dotenv
  - path: .env
    required: false

# If one of these is missing, that is an error. Docker would otherwise make it, as a folder that root owns.
x-settings: &settings
  type: bind
  source: ./skillbook.toml
  target: /etc/skillbook/skillbook.toml
  read_only: true
  bind: {create_host_path: false}

x-agent: &agent
  <<: *settings
  source: ./agent
  target: /etc/skillbook/agent

x-replica-environment: &replica-environment
  <<: [*model, *slack, *pinned]
  SKILLBOOK_DATABASE_URL: postgresql://skillbook@postgres/skillbook
  PGPASSWORD: ${POSTGRES_PASSWORD:-skillbook}

x-replica: &replica
  <<: *service
  profiles: [replicas]
  command: [run]
  restart: unless-stopped
  env_file: *dotenv
  volumes:
    - *settings
    - *agent
    - replica-data:/data
    - ssh:/home/skillbook/.ssh
  networks: [default, database]
  depends_on:
    postgres:
      condition: service_healthy

services:
  dev:
    <<: *service
    command: [dev, --data-dir, /data]
    environment: *model
    ports: ["127.0.0.1:3000:3000"]
    volumes: ["dev-data:/data"]

  bot:
    <<: *service
    profiles: [bot]
    command: [run]
    restart: unless-stopped
    env_file: *dotenv
    environment:
      <<: [*model, *slack, *pinned]
      SKILLBOOK_DATABASE_URL: ${SKILLBOOK_DATABASE_URL:-}
      SKILLBOOK_HTTP__PUBLISHED_PORT: 3001
    ports: ["127.0.0.1:3001:3000"]
    volumes:
      - *settings
      - *agent
      - bot-data:/data
      - ssh:/home/skillbook/.ssh

  replica-1:
    <<: *replica
    environment:
      <<: *replica-environment
      SKILLBOOK_HTTP__PUBLISHED_PORT: 3002
    ports: ["127.0.0.1:3002:3000"]

  replica-2:
    <<: *replica
    environment:
      <<: *replica-environment
      SKILLBOOK_HTTP__PUBLISHED_PORT: 3003
    ports: ["127.0.0.1:3003:3000"]

  postgres:
    image: postgres:15
    profiles: [replicas]
    restart: unless-stopped
    environment:
      POSTGRES_USER: skillbook
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-skillbook}
    networks: [database] # no port is published: only the replicas reach it
    volumes: ["postgres-data:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, skillbook]
      interval: 2s
      retries: 30

networks:
  database:
    internal: true

volumes:
  dev-data:
  bot-data:
  replica-data:
  postgres-data:
  ssh: # the bot's key for git, and known_hosts. Its user, uid 10001, could not read a key of yours
