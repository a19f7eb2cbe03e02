# Sluice and Redis in front of an application's image, which listens on port 3000:
#   APP_IMAGE=my-app docker compose up --build
name: sluice

services:
  sluice:
    build: ../..
    ports: ["8080:8080"]
    # The folder, since an editor that replaces a file would leave a mounted file as it was.
    volumes: ["./sluice:/etc/sluice:ro"]
    networks: [default, store]
    depends_on:
      app: { condition: service_started }
      redis: { condition: service_healthy }
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    # More than timeouts.drain.
    stop_grace_period: 35s
    restart: unless-stopped

  # It publishes no port, so nothing gets round Sluice.
  app:
    image: ${APP_IMAGE:?set it to the image of your application}
    restart: unless-stopped

  # Only Sluice reaches it. An evicted key would be a forgotten limit or lock.
  redis:
    image: redis:7-alpine
    command: [redis-server, --appendonly, "yes", --maxmemory, 256mb, --maxmemory-policy, noeviction]
    volumes: ["redis:/data"]
    networks: [store]
    healthcheck: { test: [CMD, redis-cli, ping], interval: 2s }
    restart: unless-stopped

networks:
  store: { internal: true }

volumes:
  redis:
