# A broker and a worker for each of two sites. docs/reference/scale.md explains it.
#
#   export BROKER_PASSWORD=$(openssl rand -hex 32)
#   docker compose up --build --detach
#   docker compose run --rm sproxy '*' test.ping

x-sproxy: &sproxy
  build:
    context: ../..
    args: {EXTRAS: "[celery]"}
  read_only: true
  volumes: ["./config:/config:ro"]
  environment:
    BROKER_PASSWORD: ${BROKER_PASSWORD:?choose a password for the broker}
  depends_on:
    broker: {condition: service_healthy}

x-worker: &worker
  <<: *sproxy
  entrypoint: [sproxyctl, worker]
  restart: unless-stopped
  # A worker that is told to stop first finishes the devices that it has begun.
  stop_grace_period: 2m

services:
  broker:
    image: valkey/valkey:8-alpine
    command: [valkey-server, --save, "", --requirepass, "${BROKER_PASSWORD}"]
    environment:
      REDISCLI_AUTH: ${BROKER_PASSWORD}
    restart: unless-stopped
    healthcheck:
      test: [CMD-SHELL, "valkey-cli ping | grep -q PONG"]
      interval: 2s

  worker-ams:
    <<: *worker
    command: [--queue, ams]

  worker-lon:
    <<: *worker
    command: [--queue, lon]

  sproxy:
    <<: *sproxy
    profiles: [caller]
