# From the repository's root: docker build --file infra/Dockerfile --tag outfitter .
FROM python:3.11-slim-bookworm

# LightGBM needs OpenMP, and KubeRay's probes call wget.
RUN apt-get update && apt-get install --yes --no-install-recommends libgomp1 wget && rm -rf /var/lib/apt/lists/*
COPY . /source
RUN pip install --no-cache-dir --constraint /source/constraints.txt /source

RUN useradd --create-home --uid 1000 outfitter && install --directory --owner outfitter /data
USER 1000
WORKDIR /home/outfitter

ENV OUTFITTER_HOME=/data/home
ENV OUTFITTER_CACHE=/data/cache
ENV HF_HOME=/data/models
ENV NUMBA_CACHE_DIR=/home/outfitter/compiled

# Without this file, Ray asks cloud metadata addresses where it runs.
RUN echo '{}' > ray_bootstrap_config.yaml
ENV RAY_USAGE_STATS_ENABLED=0
ENV RAY_USAGE_STATS_REPORT_URL=off
ENV RAY_AUTH_MODE=token
ENV RAY_TRAIN_WORKER_GROUP_START_TIMEOUT_S=300
# A silent node's replicas are replaced after it misses five checks: 25 seconds with this, and 65 without.
ENV RAY_health_check_timeout_ms=2000

# At Ray's 15, any other busy process starves the replicas and HAProxy.
ENV RAY_worker_niceness=0
# Bodies and replies pass between replicas whole, and Ray's limit is 4 MiB.
ENV RAY_SERVE_REPLICA_GRPC_MAX_MESSAGE_LENGTH=1073741824
ENV RAY_SERVE_THROUGHPUT_OPTIMIZED=1
ENV RAY_SERVE_ENABLE_HA_PROXY=1
ENV RAY_SERVE_HAPROXY_TUNE_BUFSIZE=65536
ENV RAY_SERVE_HAPROXY_METRICS_ENABLED=0
# HAProxy's log has customers' ids in the URLs. Nothing listens here.
ENV RAY_SERVE_HAPROXY_LOG_TARGET=/tmp/discarded.sock
# Every route is idempotent, so a request whose replica died is sent to another.
ENV RAY_SERVE_HAPROXY_RETRY_ON="conn-failure empty-response"
ENV RAY_SERVE_HAPROXY_TIMEOUT_CONNECT_S=1
ENV RAY_SERVE_HAPROXY_HEALTH_CHECK_INTER=2s

CMD ["outfitter", "--help"]
