-- +goose Up
-- Test sales whose row in sales is gone. The row here stays until nothing of the sale can still be in flight.
CREATE TABLE IF NOT EXISTS deletions (
  id         VARBINARY(64) NOT NULL PRIMARY KEY,
  number     INT UNSIGNED  NOT NULL,
  deleted_ms BIGINT        NOT NULL
) ENGINE = InnoDB;
