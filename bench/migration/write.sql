-- For pgbench: an account places an order.
\set id random(1, :rows)
BEGIN;
UPDATE accounts SET balance = balance + 1 WHERE id = :id;
INSERT INTO orders (account_id, amount) VALUES (:id, 1);
COMMIT;
