# docs/operations.md says how to use this. It needs POSTGRES_PASSWORD and EVIS_TOKEN.
name: evis

x-evis: &evis
  build: {context: ., target: service}
  user: evis
  init: true
  cap_drop: [ALL]

x-database-login: &database-login
  EVIS_DATABASE_URL: postgresql://evis@database:5432/evis
  # Outside the URL, a password may hold any character.
  PGPASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}

services:
  database:
    # The Dockerfile installs the client tools of the same version.
    image: postgres:17
    user: postgres
    environment:
      POSTGRES_USER: evis
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    volumes: ["database:/var/lib/postgresql/data"]
    networks: [storage]
    healthcheck:
      # Over TCP: while it first sets itself up, it answers on its socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, evis]
      interval: 5s
      retries: 12
    restart: unless-stopped

  migrate:
    <<: *evis
    command: [evis, db, upgrade]
    environment: *database-login
    networks: [storage]
    depends_on:
      database: {condition: service_healthy}

  service:
    <<: *evis
    command: [evis, serve, --host, 0.0.0.0, --port, "8000"]
    environment:
      <<: *database-login
      EVIS_TOKEN: ${EVIS_TOKEN:?choose the admin token}
    ports: ["${EVIS_PUBLISH:-127.0.0.1:8000}:8000"]
    networks: [default, storage]
    depends_on:
      migrate: {condition: service_completed_successfully}
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request as u; u.urlopen('http://127.0.0.1:8000/healthz?ready=true')
      interval: 5s
      timeout: 5s
      retries: 12
    restart: unless-stopped

  # Workers never see the admin token: this makes one for them, once.
  enrol:
    <<: *evis
    command:
      - sh
      - -c
      - >-
        test -s /run/evis/worker-token ||
        evis token create "compose-$$(date +%s)" --role worker > /run/evis/worker-token
    environment:
      EVIS_URL: http://service:8000
      EVIS_TOKEN: ${EVIS_TOKEN:?choose the admin token}
    volumes: ["worker-token:/run/evis"]
    depends_on:
      service: {condition: service_healthy}

  worker:
    <<: *evis
    build: {context: ., target: worker}
    command:
      - sh
      - -c
      - EVIS_TOKEN=$$(cat /run/evis/worker-token) exec evis worker $$EVIS_WORKER_OPTIONS
    environment:
      EVIS_URL: http://service:8000
      EVIS_WORKER_OPTIONS: ${EVIS_WORKER_OPTIONS:-}
      EVIS_POLICY_TOKEN: ${EVIS_POLICY_TOKEN:-}
    # Its home holds the results that the service has yet to take.
    volumes: ["worker-token:/run/evis:ro", "worker-home:/home/evis"]
    depends_on:
      enrol: {condition: service_completed_successfully}
    # Longer than the 20 s after which a worker hands its rollout back.
    stop_grace_period: 30s
    restart: unless-stopped

networks:
  storage: {internal: true}

volumes:
  database:
  worker-token:
  worker-home:
