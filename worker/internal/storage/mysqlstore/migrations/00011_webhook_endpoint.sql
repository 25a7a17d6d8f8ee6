-- +goose Up
-- One row, with id 1, for the state of the shop's webhook endpoint.
-- failing: the last recorded batch had a failure. failing_since_ms: the start of the latest run of failures.
-- paused_until_ms comes from Retry-After, and gone from 410. Both apply only to the URL whose SHA-256 is url_hash.
CREATE TABLE IF NOT EXISTS webhook_endpoint (
  id               TINYINT       NOT NULL PRIMARY KEY,
  failing          BOOLEAN       NOT NULL,
  failing_since_ms BIGINT        NOT NULL,
  url_hash         VARBINARY(32) NOT NULL DEFAULT '',
  paused_until_ms  BIGINT        NOT NULL DEFAULT 0,
  gone             BOOLEAN       NOT NULL DEFAULT FALSE
) ENGINE = InnoDB;

INSERT IGNORE INTO webhook_endpoint (id, failing, failing_since_ms)
SELECT 1, COUNT(*) > 0, COALESCE(MIN(first_failed_ms), 0) FROM webhook_retries;
