groups:
  - name: outfitter
    rules:
      - alert: OutfitterDown
        expr: up{job="outfitter"} == 0
        for: 2m
        labels: {severity: page}
        annotations: {summary: The API or its writer does not answer.}
      - alert: OutfitterErrors
        expr: sum(rate(outfitter_requests_total{status=~"5.."}[5m])) / sum(rate(outfitter_requests_total[5m])) > 0.01
        for: 5m
        labels: {severity: page}
        annotations: {summary: More than 1% of requests fail or are shed.}
      - alert: OutfitterSlow
        expr: >
          histogram_quantile(0.99,
            sum by (le) (rate(outfitter_request_seconds_bucket{route=~".*/recommendations"}[5m]))) > 0.1
        for: 10m
        labels: {severity: ticket}
        annotations: {summary: The p99 of personal lists is over 100 ms. Add API replicas.}
      - alert: OutfitterDegraded
        expr: sum by (store) (rate(outfitter_degraded_total[2m])) > 0
        for: 5m
        labels: {severity: ticket}
        annotations: {summary: "Replies are being made without {{ $labels.store }}."}
      - alert: OutfitterEventsLag
        expr: outfitter_event_lag_seconds > 120 or outfitter_features_up == 0
        for: 3m
        labels: {severity: page}
        annotations: {summary: The online store is down or behind. Events are safe in the journal.}
      - alert: OutfitterMostlyFallbacks
        expr: >
          sum(rate(outfitter_lists_total{fallback="yes", route=~".*/recommendations"}[30m]))
            / sum(rate(outfitter_lists_total{route=~".*/recommendations"}[30m])) > 0.9
        for: 30m
        labels: {severity: ticket}
        annotations: {summary: Nearly every customer is unknown. Callers may be sending other ids than the shop's files.}
      - alert: OutfitterStaleData
        expr: outfitter_data_age_seconds > 3 * 86400
        labels: {severity: ticket}
        annotations: {summary: The live release's sales are over three days old. Builds are failing or being held back.}
