-- For pgbench.  This takes the two tables in one order, and write.sql in the other.
\set id random(1, :rows)
SELECT amount, name FROM orders JOIN accounts ON accounts.id = account_id WHERE orders.id = :id;
