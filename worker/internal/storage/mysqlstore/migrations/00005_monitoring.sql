-- +goose Up
-- Requests of all edges together. tier and backlog are the highest that any edge saw in that second.
CREATE TABLE IF NOT EXISTS traffic (
  sale     INT UNSIGNED  NOT NULL,
  at_s     BIGINT        NOT NULL,
  request  VARBINARY(32) NOT NULL,
  outcome  VARBINARY(32) NOT NULL,
  requests BIGINT        NOT NULL,
  tier     TINYINT       NOT NULL,
  backlog  BIGINT        NOT NULL,
  PRIMARY KEY (sale, at_s, request, outcome)
) ENGINE = InnoDB;

-- sequence is that of the last report, so that a repeated one is not counted twice.
CREATE TABLE IF NOT EXISTS processes (
  id          VARBINARY(64) NOT NULL PRIMARY KEY,
  sequence    BIGINT        NOT NULL,
  seen_ms     BIGINT        NOT NULL,
  stopped     BOOLEAN       NOT NULL,
  description BLOB          NOT NULL
) ENGINE = InnoDB;
