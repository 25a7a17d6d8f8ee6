-- +goose Up
-- The latest restore incident of each sale. Both tables have the sale's id, because the ledger may lack the sale.
CREATE TABLE IF NOT EXISTS restores (
  sale            VARBINARY(64) NOT NULL PRIMARY KEY,
  epoch           VARBINARY(16) NOT NULL,
  detected_ms     BIGINT        NOT NULL,
  ledger_version  BIGINT        NOT NULL,
  ledger_revision BIGINT        NOT NULL,
  redis_version   BIGINT        NOT NULL,
  redis_revision  BIGINT        NOT NULL
) ENGINE = InnoDB;

-- Orders as Redis had them, where the restored ledger lacked them or had an older state.
CREATE TABLE IF NOT EXISTS lost_orders (
  sale     VARBINARY(64)  NOT NULL,
  id       BINARY(16)     NOT NULL,
  buyer    VARBINARY(128) NOT NULL,
  item     VARBINARY(64)  NOT NULL,
  quantity SMALLINT       NOT NULL,
  state    VARBINARY(16)  NOT NULL,
  reason   VARBINARY(32)  NOT NULL,
  total    VARBINARY(32)  NOT NULL,
  version  BIGINT         NOT NULL,
  PRIMARY KEY (sale, id),
  KEY by_buyer (sale, buyer)
) ENGINE = InnoDB;
