# docs/cluster.md lists the secrets, volumes and node label that this needs.
apiVersion: ray.io/v1
kind: RayService
metadata:
  name: outfitter
spec:
  # The same as infra/serve.yaml.
  serveConfigV2: |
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
  rayClusterConfig:
    rayVersion: 2.61.0
    authOptions: {mode: token}
    enableInTreeAutoscaling: true
    # With this, the workers go on serving lists while the head is replaced.
    gcsFaultToleranceOptions:
      redisAddress: ray-redis:6379
      redisPassword:
        valueFrom: {secretKeyRef: {name: ray-redis, key: password}}
    headGroupSpec:
      # The head runs the writer and nothing else.
      rayStartParams:
        num-cpus: "0"
        resources: '"{\"journal\": 1}"'
      template:
        spec:
          # Only one machine may open the journal.
          nodeSelector: {outfitter/journal: "true"}
          securityContext: {fsGroup: 1000, fsGroupChangePolicy: OnRootMismatch}
          containers:
            - name: head
              image: outfitter
              resources: {limits: {cpu: "2", memory: 8Gi}}
              securityContext: &unprivileged
                {runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
              envFrom: &secrets [{secretRef: {name: outfitter}}]
              volumeMounts: &mounts
                - {name: data, mountPath: /data}
                - {name: shop, mountPath: /shop, readOnly: true}
          volumes: &volumes
            - {name: data, persistentVolumeClaim: {claimName: outfitter-data}}
            - {name: shop, persistentVolumeClaim: {claimName: outfitter-shop}}
    workerGroupSpecs:
      - groupName: serving
        replicas: 2
        minReplicas: 2
        maxReplicas: 8
        rayStartParams: {}
        template:
          spec:
            securityContext: {fsGroup: 1000, fsGroupChangePolicy: OnRootMismatch}
            containers:
              - name: worker
                image: outfitter
                resources: {limits: {cpu: "4", memory: 10Gi}}
                securityContext: *unprivileged
                envFrom: *secrets
                volumeMounts: *mounts
            volumes: *volumes
