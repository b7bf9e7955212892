CREATE TABLE orders (id    bigint PRIMARY KEY DEFAULT snowflake_next(),
                     token uuid NOT NULL      DEFAULT uuid_v4_opaque());
INSERT INTO orders DEFAULT VALUES RETURNING id, token, snowflake_decode(id);
SELECT snowflake_batch(100);
SELECT state, detail, machine_id, layout_ends_at FROM idgen_status;
\set ECHO none

SELECT count(snowflake_next()) AS ids,
       extract(epoch FROM clock_timestamp() - statement_timestamp()) AS seconds
FROM (SELECT generate_series(1, 1000000)) x \gset
\pset tuples_only on
SELECT format('Made %s IDs in %s s: %s IDs a second.',
              to_char(:ids, 'FM9,999,999'), round(:seconds, 3),
              to_char(:ids / :seconds, 'FM999,999,999'));
