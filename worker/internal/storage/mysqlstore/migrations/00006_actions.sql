-- +goose Up
-- What operators did. sale is 0 for what concerns every sale. No row names a buyer.
CREATE TABLE IF NOT EXISTS actions (
  number   BIGINT          NOT NULL AUTO_INCREMENT PRIMARY KEY,
  sale     INT UNSIGNED    NOT NULL,
  at_ms    BIGINT          NOT NULL,
  operator VARBINARY(256)  NOT NULL,
  address  VARBINARY(64)   NOT NULL,
  action   VARBINARY(128)  NOT NULL,
  detail   VARBINARY(2400) NOT NULL,
  -- For added stock, which the report times as a release of its own.
  item     VARBINARY(64)   NOT NULL,
  units    BIGINT          NOT NULL,
  KEY by_sale (sale, at_ms)
) ENGINE = InnoDB;
