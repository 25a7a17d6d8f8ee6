# Run by `make lint-alerts`.
rule_files: [alerts.yml]
evaluation_interval: 15s

tests:
  - name: 503 responses raise an alert, and sold_out responses do not
    interval: 15s
    input_series:
      - {series: 'seckill_edge_requests_total{sale="sold", request="buy", outcome="sold_out"}', values: 0+100000x20}
      - {series: 'seckill_edge_requests_total{sale="sold", request="buy", outcome="overloaded"}', values: 0+10x20}
      - {series: 'seckill_edge_requests_total{sale="stuck", request="buy", outcome="queued"}', values: 0+300x20}
      - {series: 'seckill_edge_requests_total{sale="stuck", request="buy", outcome="unavailable"}', values: 0+100x20}
    alert_rule_test:
      - eval_time: 3m
        alertname: SeckillBuyersUnserved
        exp_alerts:
          - exp_labels: {severity: critical, sale: stuck}
            exp_annotations: {summary: 25% of the purchase requests in stuck receive 503.}
      - {eval_time: 3m, alertname: SeckillTokensRefused, exp_alerts: []}

  - name: two admins that report the same backlog raise one alert
    interval: 15s
    input_series:
      - {series: 'seckill_backlog_age_seconds{sale="drop", instance="a"}', values: 0+15x8}
      - {series: 'seckill_backlog_age_seconds{sale="drop", instance="b"}', values: 0+15x8}
    alert_rule_test:
      - {eval_time: 15s, alertname: SeckillClaimsWait, exp_alerts: []}
      - eval_time: 45s
        alertname: SeckillClaimsWait
        exp_alerts:
          - exp_labels: {severity: critical, sale: drop}
            exp_annotations: {summary: Claims of drop have waited 45s. Check MySQL and the consumers.}
