apiVersion: 1
providers:
  - {name: outfitter, type: file, options: {path: /etc/grafana/dashboards}}
