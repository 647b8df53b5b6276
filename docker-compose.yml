# echo "REDIS_PASSWORD=$(openssl rand -hex 24)" >> .env
# docker compose up --detach --scale worker=3
name: matins

x-role: &role
  build: .
  restart: unless-stopped
  # Longer than a worker's grace period, so that its runs can finish or be handed back.
  stop_grace_period: 45s
  env_file:
    - path: .env  # API keys and MATINS_* settings
      required: false
  environment:
    MATINS_REDIS_URL: redis://:${REDIS_PASSWORD:?Put REDIS_PASSWORD=... in .env, in letters and digits}@redis:6379/0
    MATINS_WEB__ALLOWED_HOSTS: ${MATINS_WEB__ALLOWED_HOSTS:-web}  # its name for the other containers
  depends_on:
    redis:
      condition: service_healthy

x-check: &check
  interval: 30s
  timeout: 10s
  start_period: 30s

services:
  redis:
    image: redis:8
    restart: unless-stopped
    command:
      - redis-server
      - --requirepass
      - ${REDIS_PASSWORD}
      - --appendonly
      - "yes"
      - --appendfsync
      - always
      - --maxmemory-policy
      - noeviction
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    volumes:
      - redis:/data
    ports:
      - 127.0.0.1:${REDIS_PORT:-6379}:6379
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s
      timeout: 3s

  beat:
    <<: *role
    command: [matins, beat]
    deploy:
      replicas: 2
    healthcheck:
      <<: *check
      test: [CMD, matins, status, --check, beat]

  worker:
    <<: *role
    command: [matins, worker]
    volumes:
      - ${SCRIPTS:-./examples/scripts}:/scripts:ro
    healthcheck:
      <<: *check
      test: [CMD, matins, status, --check, worker]

  deliver:
    <<: *role
    command: [matins, deliver]
    healthcheck:
      <<: *check
      test: [CMD, matins, status, --check, deliver]

  web:
    <<: *role
    command: [matins, web, --host, 0.0.0.0, --port, "8642"]
    ports:
      - 127.0.0.1:8642:8642
    healthcheck:
      <<: *check
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8642/readyz')"]

  flower:
    <<: *role
    command: [matins, flower, --address, 0.0.0.0, --port, "5555"]
    ports:
      - 127.0.0.1:5555:5555
    healthcheck:
      <<: *check
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:5555/healthcheck')"]

volumes:
  redis:
