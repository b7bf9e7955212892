SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS idgen;
\pset format unaligned
\pset tuples_only on
CREATE SCHEMA "Ticket office";
SET search_path = "Ticket office", public;

CREATE FUNCTION tickets(name text, count integer) RETURNS bigint[] LANGUAGE sql
    AS 'SELECT array_agg(ticket_next(name)) FROM generate_series(1, count)';

-- A block ends at nextval()'s value, so a new size never overlaps, and nothing below a start is served.
CREATE SEQUENCE blocks START 100 INCREMENT 10;
SELECT ticket_block('blocks'), ticket_block(name => 'blocks');
SELECT last_value FROM blocks;
ALTER SEQUENCE blocks INCREMENT 1000;
SELECT ticket_block('blocks');
ALTER SEQUENCE blocks INCREMENT 3;
SELECT ticket_block('blocks');
ALTER SEQUENCE blocks RESTART 5000;
SELECT ticket_block('blocks'), ticket_block('blocks');
SELECT setval('blocks', 6000, false), ticket_block('blocks'), ticket_block('blocks');
SELECT setval('blocks', 7000), ticket_block('blocks'), nextval('blocks'), ticket_block_local('blocks');

-- What a session had cached is not served.
CREATE SEQUENCE cached INCREMENT 10 CACHE 3;
SELECT nextval('cached');
SELECT ticket_block('cached');
ALTER SEQUENCE cached CACHE 1;
SELECT ticket_block('cached');

-- Tickets are dense, across statements and sessions, and around a whole block.
CREATE SEQUENCE dense INCREMENT 5;
SELECT tickets('dense', 3), ticket_block('dense'), tickets('dense', 5);
\connect
SET search_path = "Ticket office", public;
SELECT tickets('dense', 1), tickets(' DENSE ', 1), tickets('"Ticket office".dense', 1), ticket_next(NULL);

BEGIN;
SELECT tickets('dense', 3);
ROLLBACK;
SELECT tickets('dense', 1);

-- The name can change from row to row.
CREATE SEQUENCE "it's ""odd""" START -3 MINVALUE -3 INCREMENT 5;
SELECT array_agg(ticket_next(name)) FROM unnest(ARRAY['dense', $$"it's ""odd"""$$, $$"it's ""odd"""$$, 'dense']) name;

-- No stale block after a drop, a restart, a setval() or a truncation.
DROP SEQUENCE dense;
SELECT ticket_next('dense');
CREATE SEQUENCE dense INCREMENT 100;
SELECT tickets('dense', 3);
ALTER SEQUENCE dense RESTART;
SELECT tickets('dense', 3);
SELECT setval('dense', 50), tickets('dense', 0);
SELECT tickets('dense', 3);
CREATE TABLE orders (id bigint DEFAULT ticket_next('dense'));
ALTER SEQUENCE dense OWNED BY orders.id;
INSERT INTO orders VALUES (DEFAULT), (DEFAULT) RETURNING id;
TRUNCATE orders RESTART IDENTITY;
INSERT INTO orders VALUES (DEFAULT), (DEFAULT) RETURNING id;

-- Nor within one statement.
CREATE TABLE seen (n serial, ticket bigint);
DO $$
BEGIN
    FOR round IN 1..2 LOOP
        CREATE SEQUENCE fleeting INCREMENT 100;
        FOR n IN 1..3 LOOP
            INSERT INTO seen (ticket) VALUES (ticket_next('fleeting'));
        END LOOP;
        DROP SEQUENCE fleeting;
    END LOOP;
END $$;
SELECT array_agg(ticket ORDER BY n) FROM seen;

-- Used up.  A last step that would pass MAXVALUE is not taken.
CREATE SEQUENCE small INCREMENT 3 MAXVALUE 6;
SELECT tickets('small', 4);
SELECT ticket_next('small');
CREATE SEQUENCE large START 9223372036854775804 INCREMENT 3;
SELECT tickets('large', 3);
SELECT ticket_next('large');

CREATE SEQUENCE down INCREMENT -10;
SELECT ticket_next('down');
CREATE SEQUENCE round INCREMENT 10 CYCLE;
SELECT ticket_block('round');
CREATE UNLOGGED SEQUENCE unlogged;
SELECT ticket_next('unlogged');
SELECT ticket_next('orders');
SELECT ticket_next('no_schema.dense');
SELECT ticket_next('"unclosed');
SELECT ticket_next('');
SELECT ticket_next(repeat('x', 1001));
SELECT ticket_block_remote('dense');

BEGIN;
ALTER SEQUENCE dense INCREMENT 7;
SELECT ticket_next('dense');
ROLLBACK;
BEGIN READ ONLY;
SELECT ticket_next('dense');
ROLLBACK;

-- The privilege counts for a block in hand too.
CREATE ROLE regress_idgen_clerk;
GRANT USAGE ON SCHEMA "Ticket office" TO regress_idgen_clerk;
GRANT SELECT ON dense TO regress_idgen_clerk;
SET ROLE regress_idgen_clerk;
SELECT ticket_next('dense');
SELECT ticket_block('dense');
RESET ROLE;
GRANT USAGE ON dense TO regress_idgen_clerk;
SET ROLE regress_idgen_clerk;
SELECT ticket_next('dense');
RESET ROLE;
REVOKE USAGE ON dense FROM regress_idgen_clerk;
SET ROLE regress_idgen_clerk;
SELECT ticket_next('dense');
RESET ROLE;

SET client_min_messages = warning;
DROP SCHEMA "Ticket office" CASCADE;
DROP ROLE regress_idgen_clerk;
