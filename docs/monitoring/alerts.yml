# Alert rules for Prometheus. They expect the scrape jobs of docs/reference/monitoring.md,
# whose names start with "seckill".
groups:
  - name: seckill
    rules:
      - alert: SeckillTargetDown
        expr: up{job=~"seckill.*"} == 0
        for: 30s
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped. Check that the process runs."

      - alert: SeckillRoleMissing
        expr: max by (role) (seckill_processes) == 0
        for: 15s
        labels: {severity: critical}
        annotations:
          summary: "No {{ $labels.role }} reports to the ledger. Start one."

      - alert: SeckillNotReady
        expr: seckill_ready == 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "The {{ $labels.role }} at {{ $labels.instance }} is not ready. Its /readyz names the unavailable server."

      - alert: SeckillBreakerOpen
        expr: seckill_edge_breaker_open == 1
        for: 10s
        labels: {severity: critical}
        annotations:
          summary: "The edge at {{ $labels.instance }} cannot reach {{ $labels.server }}."

      - alert: SeckillClaimsWait
        expr: max by (sale) (seckill_backlog_age_seconds) > 15
        for: 15s
        labels: {severity: critical}
        annotations:
          summary: "Claims of {{ $labels.sale }} have waited {{ $value | humanizeDuration }}. Check MySQL and the consumers."

      - alert: SeckillBuyersUnserved
        expr: |
          sum by (sale) (rate(seckill_edge_requests_total{request="buy", outcome=~"overloaded|unavailable"}[1m]))
            / sum by (sale) (rate(seckill_edge_requests_total{request="buy"}[1m])) > 0.05
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the purchase requests in {{ $labels.sale }} receive 503."

      - alert: SeckillTokensRefused
        expr: |
          sum by (sale) (rate(seckill_edge_requests_total{request="buy", outcome="unauthenticated"}[1m]))
            / sum by (sale) (rate(seckill_edge_requests_total{request="buy"}[1m])) > 0.5
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "Most buyer tokens in {{ $labels.sale }} are rejected. Check one with `seckill token --explain`."

      - alert: SeckillShedding
        expr: seckill_edge_tier >= 2
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "The edge at {{ $labels.instance }} is above 80% of its limit on queueing delay, backlog or load."

      - alert: SeckillQueueBypassed
        expr: sum(rate(seckill_swept_claims_total[1m])) > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: Claims are committed late, by the sweeper. Check RabbitMQ and the intakes.

      - alert: SeckillMessagesSetAside
        expr: increase(seckill_messages_set_aside_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "Claims went to the dead-letter queue. The log of {{ $labels.instance }} has the cause."

      - alert: SeckillLedgerRestored
        expr: max(seckill_open_restores) > 0
        labels: {severity: critical}
        annotations:
          summary: "The ledger is older than Redis in {{ $value }} sales. `seckill restores` lists them."

      - alert: SeckillWebhooksFail
        expr: max(seckill_webhooks_retrying) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} webhooks have failed. GET /v1/webhooks lists the errors."

      - alert: SeckillClockSkew
        expr: max(seckill_clock_skew_seconds) > 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "Clocks differ by {{ $value | humanizeDuration }}. GET /v1/processes lists each offset."

      - alert: SeckillVersionsDiffer
        expr: count(count by (version) (seckill_build_info)) > 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The processes run different versions. Finish the upgrade.

      - alert: SeckillProxyNotTrusted
        expr: seckill_edge_untrusted_proxy == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The edge at {{ $labels.instance }} appears to be behind a proxy that is not in SECKILL_TRUSTED_PROXIES."
