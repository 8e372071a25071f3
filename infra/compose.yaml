# docs/cluster.md says how to fill in .env and start this.
name: outfitter

x-node: &node
  image: outfitter
  build: {context: .., dockerfile: infra/Dockerfile}
  init: true
  restart: unless-stopped
  shm_size: 2gb
  networks: [ray, stores]
  volumes:
    - data:/data
    - ${SHOP:?the path of the shop folder}:/shop:ro
  environment:
    RAY_ADDRESS: head:6379
    RAY_AUTH_TOKEN: ${RAY_AUTH_TOKEN:?}
    OUTFITTER_REDIS_URL: redis://:${REDIS_PASSWORD:?}@redis:6379
    OUTFITTER_MILVUS_URI: http://milvus:19530
    OUTFITTER_MILVUS_TOKEN: root:${MILVUS_PASSWORD:?}
    OUTFITTER_READ_KEYS: ${READ_KEY:?},${PROMETHEUS_KEY:?}
    OUTFITTER_WRITE_KEYS: ${WRITE_KEY:?}
    OUTFITTER_ADMIN_KEYS: ${ADMIN_KEY:?}

services:
  head:
    <<: *node
    networks: [ray, stores, monitoring]
    command: [ray, start, --block, --head, --dashboard-host=0.0.0.0, '--resources={"journal": 1}']
    ports: ["127.0.0.1:8000:8000"]
    healthcheck: {test: [CMD, ray, health-check], interval: 15s, timeout: 15s, start_period: 60s}
    depends_on:
      redis: {condition: service_healthy}
      milvus: {condition: service_healthy}

  worker:
    <<: *node
    command: [ray, start, --block, --address=head:6379]
    deploy: {replicas: 2}
    depends_on:
      head: {condition: service_healthy}

  # A head that restarts has forgotten its application, and deploying the same config again changes nothing.
  deployer:
    <<: *node
    command:
      - sh
      - -c
      - while true; do test -s /data/home/live && serve deploy --address http://head:8265 /source/infra/serve.yaml; sleep 60; done
    depends_on:
      head: {condition: service_healthy}

  # Both stores are refilled from the home, so neither needs a backup.
  redis:
    image: redis:7.4
    restart: unless-stopped
    user: redis
    networks: [stores]
    environment: {REDISCLI_AUTH: "${REDIS_PASSWORD:?}"}
    command: [sh, -c, 'echo "requirepass $$REDISCLI_AUTH" | redis-server - --save ""']
    healthcheck: {test: [CMD, redis-cli, -e, ping], interval: 5s}

  milvus:
    image: milvusdb/milvus:v2.6.9
    restart: unless-stopped
    networks: [stores]
    command: [milvus, run, standalone]
    security_opt: ["seccomp:unconfined"]
    volumes: ["milvus:/var/lib/milvus"]
    environment:
      DEPLOY_MODE: STANDALONE
      ETCD_USE_EMBED: "true"
      ETCD_DATA_DIR: /var/lib/milvus/etcd
      COMMON_STORAGETYPE: local
      COMMON_SECURITY_AUTHORIZATIONENABLED: "true"
      COMMON_SECURITY_DEFAULTROOTPASSWORD: ${MILVUS_PASSWORD:?}
    healthcheck: {test: [CMD, curl, --fail, "http://localhost:9091/healthz"], interval: 10s, start_period: 90s}

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    networks: [monitoring]
    secrets: [prometheus_key]
    volumes: ["./prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    networks: [monitoring]
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
    volumes:
      - ./grafana/datasource.yaml:/etc/grafana/provisioning/datasources/outfitter.yaml:ro
      - ./grafana/provider.yaml:/etc/grafana/provisioning/dashboards/outfitter.yaml:ro
      - ./grafana/dashboard.json:/etc/grafana/dashboards/outfitter.json:ro

networks:
  ray: {}
  monitoring: {}
  stores: {internal: true}

secrets:
  prometheus_key: {environment: PROMETHEUS_KEY}

volumes: {data: {}, milvus: {}, prometheus: {}}
