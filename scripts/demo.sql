-- Its output, with what scripts/demo prints before it, fits 24 lines of 80 columns.
\pset footer off
CREATE TABLE orders (id    bigint PRIMARY KEY DEFAULT snowflake_next(),
                     token uuid NOT NULL      DEFAULT uuid_v4_opaque());
INSERT INTO orders VALUES (DEFAULT), (DEFAULT) RETURNING id, token;
SELECT (snowflake_decode(min(id))).* FROM orders;
\set ECHO none

SELECT count(snowflake_next()) AS ids,
       extract(epoch FROM clock_timestamp() - statement_timestamp()) AS seconds
FROM (SELECT generate_series(1, 1000000)) x \gset
SELECT format('Made %s IDs in %s s: %s IDs a second.',
              to_char(:ids, 'FM9,999,999'), round(:seconds, 3),
              to_char(:ids / :seconds, 'FM999,999,999')) AS report \gset
\echo :report
