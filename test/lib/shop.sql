-- A shop with sequences for keys, and much that hangs on them.  The roles shop_owner, shop_app and shop_reports exist.

GRANT CREATE ON SCHEMA public TO shop_owner, shop_reports;
SET ROLE shop_owner;

CREATE TABLE customers (id serial PRIMARY KEY, name text NOT NULL, referrer integer REFERENCES customers);
CREATE TABLE orders (
	id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
	customer_id integer NOT NULL REFERENCES customers,
	placed_at timestamptz NOT NULL DEFAULT now()
);
CREATE TABLE order_items (
	order_id integer REFERENCES orders ON DELETE CASCADE,
	line smallint,
	price numeric NOT NULL,
	PRIMARY KEY (order_id, line)
);
CREATE TABLE shipments (
	order_id integer,
	line smallint,
	FOREIGN KEY (order_id, line) REFERENCES order_items DEFERRABLE INITIALLY DEFERRED
);
CREATE TABLE events (
	id serial,
	at date NOT NULL DEFAULT current_date,
	order_id integer REFERENCES orders CONSTRAINT positive CHECK (order_id > 0),
	PRIMARY KEY (id, at)
) PARTITION BY RANGE (at);
CREATE TABLE events_old PARTITION OF events FOR VALUES FROM (MINVALUE) TO ('2017-01-01');
CREATE TABLE events_new PARTITION OF events DEFAULT PARTITION BY HASH (at);
CREATE TABLE events_new_0 PARTITION OF events_new FOR VALUES WITH (MODULUS 1, REMAINDER 0);
CREATE TABLE event_notes (event_id integer, at date, FOREIGN KEY (event_id, at) REFERENCES events);
CREATE TABLE page_views (viewed_at timestamptz NOT NULL DEFAULT now());
CREATE TABLE visits (id serial PRIMARY KEY, agent text);
CREATE TABLE clicks (visit_id integer REFERENCES visits);

INSERT INTO customers (name, referrer) SELECT 'customer ' || n, nullif(n / 2, 0) FROM generate_series(1, 50) n;
INSERT INTO orders (customer_id, placed_at)
	SELECT n % 50 + 1, timestamptz '2016-01-01' + n * interval '3 days' FROM generate_series(1, 500) n;
INSERT INTO order_items SELECT id, line, id * line FROM orders, generate_series(1, 2) line;
INSERT INTO shipments SELECT order_id, line FROM order_items WHERE order_id % 2 = 0;
INSERT INTO events (at, order_id) SELECT placed_at, id FROM orders;
INSERT INTO event_notes SELECT id, at FROM events WHERE id % 10 = 0;
INSERT INTO page_views SELECT placed_at FROM orders, generate_series(1, 3);
INSERT INTO visits (agent) SELECT 'agent ' || n FROM generate_series(1, 25000) n;
INSERT INTO clicks SELECT id FROM visits WHERE id % 100 = 0;

-- What ALTER TABLE forgets.  The two indexes of events_old come back with each other's names.
CREATE INDEX ON events (order_id);
CREATE INDEX ON events (order_id DESC);
ALTER INDEX events_old_order_id_idx RENAME TO swapped;
ALTER INDEX events_old_order_id_idx1 RENAME TO events_old_order_id_idx;
ALTER INDEX swapped RENAME TO events_old_order_id_idx1;
ALTER INDEX events_old_order_id_idx SET (fillfactor = 70);
CREATE INDEX ON events_old (order_id, at);
CREATE INDEX by_order ON events (order_id, at) WITH (fillfactor = 80);
COMMENT ON INDEX by_order IS 'on the parent alone';
ALTER INDEX events_old_pkey RENAME TO "Old key";
ALTER TABLE events_old REPLICA IDENTITY USING INDEX "Old key", CLUSTER ON "Old key";
COMMENT ON INDEX "Old key" IS 'an index';
COMMENT ON CONSTRAINT "Old key" ON events_old IS 'its constraint';
COMMENT ON CONSTRAINT positive ON events_old IS 'an inherited check';
COMMENT ON CONSTRAINT events_order_id_fkey ON events_old IS 'an inherited foreign key';
CREATE INDEX by_bucket ON orders ((id / 100));
ALTER INDEX by_bucket ALTER COLUMN 1 SET STATISTICS 500;
CREATE STATISTICS pairs ON order_id, line FROM order_items;
ALTER STATISTICS pairs SET STATISTICS 77;

-- Views, and what hangs on them.
CREATE VIEW order_totals WITH (security_barrier) AS
	SELECT o.id, o.customer_id, o.placed_at, sum(price) AS total
	FROM orders o JOIN order_items ON order_id = o.id GROUP BY o.id;
CREATE VIEW named_customers AS SELECT id, name FROM customers WHERE name <> '' WITH LOCAL CHECK OPTION;
ALTER VIEW named_customers ALTER name SET DEFAULT 'it''s \ new';
ALTER VIEW order_totals RENAME total TO "Total";
COMMENT ON VIEW order_totals IS 'one row for each order';
COMMENT ON COLUMN order_totals."Total" IS 'before tax';
CREATE FUNCTION pass() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
CREATE TRIGGER ignored INSTEAD OF INSERT ON order_totals FOR EACH ROW EXECUTE FUNCTION pass();
CREATE RULE cancel AS ON DELETE TO order_totals DO INSTEAD DELETE FROM orders WHERE id = OLD.id;

-- Triggers, rules and policies on the tables.
CREATE TRIGGER moved AFTER UPDATE OF order_id ON events FOR EACH ROW EXECUTE FUNCTION pass();
ALTER TABLE events_old DISABLE TRIGGER moved;
COMMENT ON TRIGGER moved ON events_old IS 'not for old ones';
CREATE CONSTRAINT TRIGGER checked AFTER INSERT ON orders DEFERRABLE FOR EACH ROW WHEN (NEW.id > 0)
	EXECUTE FUNCTION pass();
ALTER TABLE orders ENABLE ALWAYS TRIGGER checked;
CREATE RULE tell AS ON UPDATE TO shipments DO ALSO SELECT pg_notify('moved', NEW.order_id::text);
ALTER TABLE shipments ENABLE REPLICA RULE tell;
COMMENT ON RULE tell ON shipments IS 'a rule';
ALTER TABLE order_items ENABLE ROW LEVEL SECURITY;
CREATE POLICY known ON order_items USING (order_id IN (SELECT id FROM orders));
CREATE POLICY priced ON order_items AS RESTRICTIVE FOR INSERT TO shop_app, shop_reports WITH CHECK (order_id <> 0);
COMMENT ON POLICY known ON order_items IS 'a policy';

GRANT SELECT, INSERT ON ALL TABLES IN SCHEMA public TO shop_app;
GRANT USAGE ON customers_id_seq, events_id_seq, visits_id_seq TO shop_app;
GRANT SELECT ON orders_id_seq TO shop_reports;
COMMENT ON SEQUENCE orders_id_seq IS 'order numbers';
GRANT SELECT ON order_totals TO shop_reports WITH GRANT OPTION;
GRANT SELECT (name), UPDATE (name) ON named_customers TO PUBLIC;
REVOKE TRUNCATE ON named_customers FROM shop_owner;

SET ROLE shop_reports;
CREATE VIEW best_customers AS SELECT customer_id, sum("Total") FROM order_totals GROUP BY 1;
CREATE VIEW report AS SELECT * FROM best_customers JOIN order_totals USING (customer_id);
RESET ROLE;

-- These came later, and must not reach the views that are made again.
ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO shop_app;
ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT USAGE ON SEQUENCES TO PUBLIC;
