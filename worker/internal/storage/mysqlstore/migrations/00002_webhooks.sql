-- +goose Up
-- Every change of a sale up to this version has been delivered, or is in webhook_retries.
CREATE TABLE IF NOT EXISTS webhook_cursors (
  sale    INT UNSIGNED NOT NULL PRIMARY KEY,
  version BIGINT       NOT NULL
) ENGINE = InnoDB;

CREATE TABLE IF NOT EXISTS webhook_retries (
  sale            INT UNSIGNED   NOT NULL,
  version         BIGINT         NOT NULL,
  order_id        BINARY(16)     NOT NULL,
  attempts        INT            NOT NULL,
  error           VARBINARY(800) NOT NULL,
  first_failed_ms BIGINT         NOT NULL,
  last_failed_ms  BIGINT         NOT NULL,
  due_ms          BIGINT         NOT NULL,
  PRIMARY KEY (sale, version),
  KEY by_due (due_ms)
) ENGINE = InnoDB;
