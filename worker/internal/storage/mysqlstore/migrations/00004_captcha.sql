-- +goose Up
-- A buyer has one challenge at a time in a sale.
CREATE TABLE IF NOT EXISTS challenges (
  sale       VARBINARY(64)  NOT NULL,
  buyer      VARBINARY(128) NOT NULL,
  id         VARBINARY(32)  NOT NULL,
  digits     VARBINARY(16)  NOT NULL,
  -- 0 once it has been tried.
  expires_ms BIGINT         NOT NULL,
  soundings  INT            NOT NULL,
  -- How many challenges the buyer has asked for in the period that ends at period_ms.
  asked      INT            NOT NULL,
  period_ms  BIGINT         NOT NULL,
  PRIMARY KEY (sale, buyer)
) ENGINE = InnoDB;
