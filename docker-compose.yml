# The shared service. Put COEXPO_DB_PASSWORD in a file named .env beside this one; docs/deployment.md has the rest.
name: coexpo

x-coexpo: &coexpo
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  networks: [private]
  environment:
    COEXPO_DATABASE_URL: postgresql://coexpo@postgres:5432/coexpo
    PGPASSWORD: &password ${COEXPO_DB_PASSWORD:?choose a database password and put it in .env}
    COEXPO_BROKER_URL: redis://redis:6379
    COEXPO_SLOTS: ${COEXPO_SLOTS:-2}
    COEXPO_SLOT_MEMORY: ${COEXPO_SLOT_MEMORY:-4GB}
    # An empty value keeps coexpo's default.
    COEXPO_PUBLIC_URL: ${COEXPO_PUBLIC_URL:-}
    COEXPO_OIDC_ISSUER: ${COEXPO_OIDC_ISSUER:-}
    COEXPO_OIDC_CLIENT_ID: ${COEXPO_OIDC_CLIENT_ID:-}
    COEXPO_OIDC_CLIENT_SECRET: ${COEXPO_OIDC_CLIENT_SECRET:-}
    COEXPO_OIDC_SCOPES: ${COEXPO_OIDC_SCOPES:-}
    COEXPO_OIDC_DOMAINS: ${COEXPO_OIDC_DOMAINS:-}
    COEXPO_OIDC_GROUPS: ${COEXPO_OIDC_GROUPS:-}
    COEXPO_OIDC_GROUPS_CLAIM: ${COEXPO_OIDC_GROUPS_CLAIM:-}
    COEXPO_SESSION_HOURS: ${COEXPO_SESSION_HOURS:-}
    COEXPO_KEY_DAYS: ${COEXPO_KEY_DAYS:-}
    COEXPO_ADMINISTRATORS: ${COEXPO_ADMINISTRATORS:-}
    COEXPO_MAX_UPLOAD_BYTES: ${COEXPO_MAX_UPLOAD_BYTES:-}
    COEXPO_QUOTA_BYTES: ${COEXPO_QUOTA_BYTES:-}
    COEXPO_QUOTA_JOBS: ${COEXPO_QUOTA_JOBS:-}
    COEXPO_QUOTA_JOB_SECONDS: ${COEXPO_QUOTA_JOB_SECONDS:-}
    COEXPO_REQUESTS_PER_MINUTE: ${COEXPO_REQUESTS_PER_MINUTE:-}
    COEXPO_RETENTION_DAYS: ${COEXPO_RETENTION_DAYS:-}
    COEXPO_MIN_CELL: ${COEXPO_MIN_CELL:-}
    COEXPO_SLICE_SECONDS: ${COEXPO_SLICE_SECONDS:-}
    COEXPO_LEASE_SECONDS: ${COEXPO_LEASE_SECONDS:-}
    COEXPO_LOG_LEVEL: ${COEXPO_LOG_LEVEL:-}
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}

services:
  postgres:
    image: postgres:15
    restart: unless-stopped
    command: [postgres, -c, max_connections=300, -c, max_wal_size=4GB]
    environment:
      POSTGRES_USER: coexpo
      POSTGRES_PASSWORD: *password
    volumes: [database:/var/lib/postgresql/data]
    networks: [private]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, coexpo]
      interval: 5s
      retries: 24

  redis:
    image: redis:7.2
    restart: unless-stopped
    # It carries wake-up calls only, so there is nothing to save.
    command: [redis-server, --save, "", --appendonly, "no"]
    networks: [private]
    healthcheck:
      test: [CMD, redis-cli, -p, "6379", ping]
      interval: 5s

  migrate:
    <<: *coexpo
    command: [coexpo, migrate]
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}

  api:
    <<: *coexpo
    command: [coexpo, serve, --host, 0.0.0.0, --port, "8000"]
    networks: [private, default]
    ports: ["${COEXPO_LISTEN:-127.0.0.1:8000}:8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/health/ready', timeout=8)"]
      interval: 10s
      timeout: 10s
      start_period: 30s

  worker:
    <<: *coexpo
    command: [coexpo, worker]
    volumes: [kernels:/home/coexpo/.cache]
    healthcheck:
      test: [CMD, coexpo, admin, workers, --check]
      interval: 60s
      timeout: 30s
      start_period: 30s

networks:
  private:
    internal: true

volumes:
  database:
  kernels:
