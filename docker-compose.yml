# Every role and its servers on one Docker host. The secrets come from .env: see docs/how-to/install.md.
name: seckill

x-role: &role
  build: { context: ., dockerfile: worker/Dockerfile }
  restart: unless-stopped
  init: true
  stop_grace_period: 15s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-health: &health
  interval: 5s
  timeout: 10s
  retries: 6
  start_period: 2m

x-role-health: &role-health
  <<: *health
  test: [CMD, curl, --fail, --silent, "http://127.0.0.1:8080/readyz"]

x-healthy: &healthy { condition: service_healthy }

# Each role gets only the secrets that it uses.
x-settings:
  - &redis-url redis://:${REDIS_PASSWORD:?set it in .env}@redis:6379
  - &amqp-url amqp://seckill:${RABBITMQ_PASSWORD:?set it in .env}@rabbitmq:5672/
  - &mysql-dsn seckill:${MYSQL_PASSWORD:?set it in .env}@tcp(mysql:3306)/seckill
  - &intake-secret ${SECKILL_INTAKE_SECRET:?set it in .env}

services:
  edge:
    <<: *role
    command: [edge]
    environment:
      SECKILL_EDGE_LISTEN: ":8080"
      SECKILL_REDIS_URL: *redis-url
      SECKILL_INTAKE_URL: http://intake:8080
      SECKILL_INTAKE_SECRET: *intake-secret
      SECKILL_BUYER_SECRET: ${SECKILL_BUYER_SECRET:?set it in .env}
      SECKILL_BUYER_SECRET_PREVIOUS:
      SECKILL_TRUSTED_PROXIES:
      SECKILL_CORS_ORIGINS:
      SECKILL_EDGE_WORKERS:
      SECKILL_EDGE_CAPACITY:
      SECKILL_WARM_UP:
      SECKILL_MAX_BACKLOG:
      SECKILL_BUYER_RATE:
      SECKILL_BUYER_BLOCK:
      SECKILL_ADDRESS_RATE:
      SECKILL_CLIENT_TIMEOUT:
      SECKILL_LOG_LEVEL:
      SECKILL_EDGE_METRICS_LISTEN: ":8084"
    ports: ["${EDGE_PORT:-8080}:8080"]
    ulimits: { nofile: 65536 }
    healthcheck: *role-health
    depends_on: { redis: *healthy, intake: *healthy }

  intake:
    <<: *role
    command: [intake]
    environment:
      SECKILL_INTAKE_LISTEN: ":8080"
      SECKILL_LOG_LEVEL:
      SECKILL_INTAKE_SECRET: *intake-secret
      SECKILL_REDIS_URL: *redis-url
      SECKILL_AMQP_URL: *amqp-url
      SECKILL_MYSQL_DSN: *mysql-dsn
      SECKILL_ASSET_BASE_URL:
    healthcheck: *role-health
    depends_on: { redis: *healthy, rabbitmq: *healthy, mysql: *healthy }

  consumer:
    <<: *role
    command: [consumer]
    environment:
      SECKILL_CONSUMER_LISTEN: ":8080"
      SECKILL_LOG_LEVEL:
      SECKILL_REDIS_URL: *redis-url
      SECKILL_AMQP_URL: *amqp-url
      SECKILL_MYSQL_DSN: *mysql-dsn
      SECKILL_WEBHOOK_URL:
      SECKILL_WEBHOOK_SECRET:
      SECKILL_WEBHOOK_SECRET_PREVIOUS:
    healthcheck: *role-health
    depends_on: { redis: *healthy, rabbitmq: *healthy, mysql: *healthy }

  admin:
    <<: *role
    command: [admin]
    environment:
      SECKILL_ADMIN_LISTEN: ":8080"
      SECKILL_LOG_LEVEL:
      SECKILL_ADMIN_TOKEN: ${SECKILL_ADMIN_TOKEN:?set it in .env}
      SECKILL_REDIS_URL: *redis-url
      SECKILL_MYSQL_DSN: *mysql-dsn
    ports: ["127.0.0.1:${ADMIN_PORT:-8081}:8080"]
    healthcheck: *role-health
    depends_on: { redis: *healthy, mysql: *healthy }

  redis:
    image: redis:8.10
    restart: unless-stopped
    command: [--requirepass, "${REDIS_PASSWORD:?set it in .env}", --appendonly, "yes", --save, "", --maxmemory-policy, noeviction]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    volumes: ["redis:/data"]
    healthcheck:
      <<: *health
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]

  rabbitmq:
    image: rabbitmq:4.4
    restart: unless-stopped
    hostname: rabbitmq # the broker files its data under its host name
    stop_grace_period: 1m
    environment:
      RABBITMQ_DEFAULT_USER: seckill
      RABBITMQ_DEFAULT_PASS: ${RABBITMQ_PASSWORD:?set it in .env}
    volumes: ["rabbitmq:/var/lib/rabbitmq"]
    healthcheck:
      <<: *health
      # As root, the check could be first to write Erlang's cookie, which the broker then cannot read.
      test: [CMD, gosu, rabbitmq, rabbitmq-diagnostics, --quiet, check_port_connectivity]
      interval: 15s

  mysql:
    image: mysql:8.4
    restart: unless-stopped
    stop_grace_period: 1m
    command: [--innodb-flush-log-at-trx-commit=1, --innodb-buffer-pool-size=1G, --innodb-redo-log-capacity=1G]
    environment:
      MYSQL_DATABASE: seckill
      MYSQL_USER: seckill
      MYSQL_PASSWORD: ${MYSQL_PASSWORD:?set it in .env}
      MYSQL_RANDOM_ROOT_PASSWORD: "yes"
      MYSQL_ROOT_HOST: localhost
    volumes: ["mysql:/var/lib/mysql"]
    healthcheck:
      <<: *health
      # Over TCP, which the server that fills an empty volume does not offer.
      test: [CMD, mysqladmin, ping, --silent, --host=127.0.0.1]

volumes:
  redis:
  rabbitmq:
  mysql:
