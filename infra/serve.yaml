# serve deploy infra/serve.yaml
proxy_location: EveryNode
http_options:
  host: 0.0.0.0
  port: 8000
logging_config:
  encoding: JSON
  enable_access_log: false
applications:
  - name: outfitter
    route_prefix: /
    import_path: outfitter_serve.deployments:application
    runtime_env:
      env_vars:
        RAY_worker_niceness: "0"
        RAY_SERVE_REPLICA_GRPC_MAX_MESSAGE_LENGTH: "1073741824"
        TYPEGUARD_DISABLE: "1"
    args:
      home: /data/home
      writer_resource: journal
    # Each replica keeps about one core busy. There is always exactly one writer.
    deployments:
      - name: api
        ray_actor_options: {num_cpus: 1}
        autoscaling_config: {min_replicas: 2, max_replicas: 16, target_ongoing_requests: 3, upscale_delay_s: 15}
      - name: search
        ray_actor_options: {num_cpus: 1}
        autoscaling_config: {min_replicas: 1, max_replicas: 8, target_ongoing_requests: 3, upscale_delay_s: 15}
      - name: photos
        ray_actor_options: {num_cpus: 1}
        autoscaling_config: {min_replicas: 1, max_replicas: 4, target_ongoing_requests: 1, upscale_delay_s: 15}
