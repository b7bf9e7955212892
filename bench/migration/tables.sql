-- Two tables of :rows rows each, with narrow keys, and a foreign key between them.

SET client_min_messages = warning;
DROP TABLE IF EXISTS orders, accounts;
CREATE TABLE accounts (id serial, balance integer NOT NULL, name text);
CREATE TABLE orders (id serial, account_id integer NOT NULL, amount integer NOT NULL, at timestamptz DEFAULT now());
INSERT INTO accounts (balance, name) SELECT 0, md5(n::text) FROM (SELECT generate_series(1, :rows)) numbers(n);
INSERT INTO orders (account_id, amount)
SELECT 1 + floor(random() * :rows), 0 FROM (SELECT generate_series(1, :rows)) numbers;
ALTER TABLE accounts ADD PRIMARY KEY (id);
ALTER TABLE orders ADD PRIMARY KEY (id), ADD FOREIGN KEY (account_id) REFERENCES accounts ON DELETE CASCADE;
CREATE INDEX ON orders (account_id);
VACUUM ANALYZE accounts, orders;
CHECKPOINT;
