# A nightly build on a cluster of its own, so that it takes no cores from serving.
apiVersion: ray.io/v1
kind: RayCronJob
metadata:
  name: outfitter-build
spec:
  schedule: "0 3 * * *"
  jobTemplate:
    entrypoint: outfitter build /shop --workers 2
    activeDeadlineSeconds: 21600
    shutdownAfterJobFinishes: true
    rayClusterSpec:
      rayVersion: 2.61.0
      authOptions: {mode: token}
      headGroupSpec:
        rayStartParams: {num-cpus: "0"}
        template:
          spec:
            # Only one machine may open the journal.
            nodeSelector: {outfitter/journal: "true"}
            securityContext: {fsGroup: 1000, fsGroupChangePolicy: OnRootMismatch}
            containers:
              - name: head
                image: outfitter
                resources: {limits: {cpu: "4", memory: 16Gi}}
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
        - groupName: training
          replicas: 2
          minReplicas: 2
          maxReplicas: 2
          rayStartParams: {}
          template:
            spec:
              securityContext: {fsGroup: 1000, fsGroupChangePolicy: OnRootMismatch}
              containers:
                - name: worker
                  image: outfitter
                  resources: {limits: {cpu: "4", memory: 8Gi}}  # With `nvidia.com/gpu: "1"`, builds use it.
                  securityContext: *unprivileged
                  envFrom: *secrets
                  volumeMounts: *mounts
              volumes: *volumes
