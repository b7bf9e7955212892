-- These tests expect the default layout.  They change no server setting.
SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS idgen;

CREATE TEMP TABLE orders (id    bigint PRIMARY KEY DEFAULT snowflake_next(),
                          token uuid NOT NULL      DEFAULT uuid_v4_opaque(),
                          n     integer);
INSERT INTO orders (n) SELECT generate_series(1, 20000);

-- IDs ascend, carry the server's machine ID, and tell the time.
SELECT count(*) FILTER (WHERE id <= previous) AS out_of_order
FROM (SELECT id, lag(id) OVER (ORDER BY n) AS previous FROM orders) x;
SELECT bool_and(d.machine_id = s.machine_id) AS our_machine_id,
       bool_and(d.created_at BETWEEN now() - interval '10 min' AND now()) AS recent
FROM orders, snowflake_decode(id) d, (SELECT machine_id FROM idgen_status) s;
SELECT state, last_id = (SELECT max(id) FROM orders) AS last_id,
       horizon > snowflake_time(last_id) AS horizon_ahead,
       layout = 'default' AS layout, (layout_ends_at AT TIME ZONE 'UTC')::date - '2094-09-07' AS days_off
FROM idgen_status;
SELECT count(*) AS lease_rows FROM idgen_leases JOIN idgen_status USING (machine_id, holder, layout)
WHERE valid_until = 'infinity';

-- Reading the status issues nothing, and a batch issues just what it returns.
SELECT ids_issued AS issued FROM idgen_status \gset
SELECT count(*), count(DISTINCT id) AS distinct, count(*) FILTER (WHERE id <= previous) AS out_of_order
FROM (SELECT id, lag(id) OVER (ORDER BY n) AS previous
      FROM snowflake_batch(count => 10001) WITH ORDINALITY b (id, n)) x;
SELECT ids_issued - :issued AS issued FROM idgen_status;

SELECT snowflake_batch(0);
SELECT snowflake_batch(NULL);
SELECT count(*) FROM (SELECT snowflake_batch(9223372036854775807) LIMIT 3) x;
SELECT snowflake_batch(-1);
\echo :SQLSTATE

-- snowflake_after passes an ID of any machine, and later IDs stay above it.
SELECT bool_and(snowflake_after(id) > id AND snowflake_next() > id) AS above
FROM (SELECT snowflake_compose(clock_timestamp() + interval '20 ms', m, s) AS id
      FROM unnest('{0, 500, 1023}'::int[]) m, unnest('{0, 4095}'::int[]) s) x;
SELECT snowflake_after(0) > (SELECT max(id) FROM orders) AS new, snowflake_after(NULL) AS "null";
SELECT snowflake_after(-1);
\echo :SQLSTATE

-- An ID from the far future is refused, and leaves the generator where it was.
\set VERBOSITY terse
SELECT refusals FROM idgen_status \gset
SELECT snowflake_after(9223372036854775807);
\echo :SQLSTATE
SELECT refusals - :refusals AS refusals, snowflake_time(snowflake_next()) <= clock_timestamp() AS unmoved
FROM idgen_status;

BEGIN READ ONLY;
SELECT snowflake_next() > 0 AS read_only, pg_current_xact_id_if_assigned() IS NULL AS no_xid;
SELECT idgen_switch_machine_id();
ROLLBACK;

-- Bad input to the administration functions changes nothing.
SELECT idgen_take_over(-1);
SELECT idgen_take_over(1024);
\echo :SQLSTATE
SELECT idgen_take_over(NULL) AS "null", idgen_take_over() = machine_id AS same,
       idgen_accept_layout() = layout AS same
FROM idgen_status;
