-- +goose Up
-- line_items is a list of sale.LineItemView as JSON. It is NULL in older rows, whose item and quantity describe the
-- only line item. In an order of several line items, item is empty and quantity is 0.
SET @ddl = IF(EXISTS (SELECT 1 FROM information_schema.columns
    WHERE table_schema = DATABASE() AND table_name = 'lost_orders' AND column_name = 'line_items'),
  'DO 0', 'ALTER TABLE lost_orders ADD line_items BLOB NULL, ADD refunded_total VARBINARY(32) NOT NULL DEFAULT ''''');
PREPARE ddl FROM @ddl;
EXECUTE ddl;
