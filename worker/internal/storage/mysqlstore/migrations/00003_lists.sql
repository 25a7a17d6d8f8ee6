-- +goose Up
-- Writers lock this one row, so that the entries, read by version, are a feed without gaps.
CREATE TABLE IF NOT EXISTS list_head (
  one     BOOLEAN NOT NULL PRIMARY KEY,
  version BIGINT  NOT NULL
) ENGINE = InnoDB;

INSERT IGNORE INTO list_head VALUES (TRUE, 0);

CREATE TABLE IF NOT EXISTS list_entries (
  list      VARBINARY(80)  NOT NULL,
  value     VARBINARY(128) NOT NULL,
  -- Never less than the microseconds since 1970, so that it tells a row's age and survives a restore.
  version   BIGINT         NOT NULL,
  -- Seconds since 1970; 0 for never, and 1 for an entry that was removed.
  expires_s BIGINT         NOT NULL,
  note      VARBINARY(255) NOT NULL,
  PRIMARY KEY (list, value),
  KEY by_version (version, expires_s)
) ENGINE = InnoDB;
