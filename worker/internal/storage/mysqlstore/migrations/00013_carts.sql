-- +goose Up
-- sale.OrderDetails as JSON, or NULL for an order of one item with no discount, presale, choices or refund.
SET @ddl = IF(EXISTS (SELECT 1 FROM information_schema.columns
    WHERE table_schema = DATABASE() AND table_name = 'orders' AND column_name = 'details'),
  'DO 0', 'ALTER TABLE orders ADD details MEDIUMBLOB NULL');
PREPARE ddl FROM @ddl;
EXECUTE ddl;

-- sale.WaitlistState now includes up to 1000 waitlist groups.
ALTER TABLE sales MODIFY line MEDIUMBLOB NOT NULL;

-- These columns hold a sale.QuotaKey: an item's id, or '@' and a shared quota's id.
ALTER TABLE added_stock MODIFY item VARBINARY(65) NOT NULL;
ALTER TABLE actions MODIFY item VARBINARY(65) NOT NULL;
