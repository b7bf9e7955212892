SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS idgen;
\pset format unaligned

-- Nodes are sorted, and a count of zero is no entry.
SELECT given::vector_clock
FROM unnest(ARRAY['{}', '{"node": 3}', E' {\r\n\t"b":1 ,"ab" : 2.0, "a": 9223372036854775807, "z": 0}\n',
                  '{"\u0041\n\"\\": 1}']) given;

CREATE FUNCTION pg_temp.error_of(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    detail text;
BEGIN
    EXECUTE query;
    RETURN 'none';
EXCEPTION WHEN OTHERS THEN
    GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
    RETURN concat_ws(' / ', SQLSTATE, SQLERRM, nullif(detail, ''));
END $$;

SELECT given, pg_temp.error_of(format('SELECT %L::vector_clock', given))
FROM unnest(ARRAY['', '[1]', '{', '{a: 1}', $${'a': 1}$$, '{"a" 1}', '{"a": "1"}', '{"a": null}', '{"a": {"b": 1}}',
                  '{"a": 1,}', '{"a": 1 "b": 2}', '{"a": 1} x', '{"a": -1}', '{"a": 1.5}', '{"a": 1e3}',
                  '{"a": 9223372036854775808}', '{"a": 1, "a": 0}', '{"": 1}', '{"\u0000": 1}']) given;
SELECT '{"a": 1'::text::vector_clock;

SELECT vector_clock_tick('{}', 'a'), vector_clock_tick(NULL, 'a'), vector_clock_tick('{"a": 1, "c": 1}', 'b'),
       vector_clock_tick(clock => '{"a": 1, "ab": 5}', node => 'ab');
SELECT vector_clock_tick('{"a": 9223372036854775807}', 'a');
SELECT vector_clock_tick('{}', NULL);
SELECT vector_clock_tick('{}', repeat('x', 256));
SELECT length(vector_clock_tick('{}', repeat('x', 255))::text);

CREATE TEMP TABLE clocks (clock vector_clock);
INSERT INTO clocks VALUES ('{}'), ('{"a": 1}'), ('{"a": 2, "b": 1}'), ('{"a": 1, "c": 1}'), (NULL);
SELECT a.clock, b.clock, vector_clock_compare(a.clock, b.clock), a.clock = b.clock AS "=", a.clock <> b.clock AS "<>",
       vector_clock_merge(a.clock, b.clock)
FROM clocks a, clocks b WHERE a.ctid <= b.ctid OR b.clock = '{"a": 1}' ORDER BY a.ctid, b.ctid;
SELECT vector_clock_merge(clock), vector_clock_merge(clock) FILTER (WHERE false) IS NULL AS of_no_rows FROM clocks;
SELECT vector_clock_compare(a.clock, b.clock), a.clock < b.clock AS "<", a.clock <= b.clock AS "<=",
       a.clock > b.clock AS ">", a.clock >= b.clock AS ">="
FROM clocks a, clocks b GROUP BY 1, 2, 3, 4, 5 ORDER BY 1;
SELECT vector_clock_merge(clock) OVER (ORDER BY ctid DESC) FROM clocks;

INSERT INTO clocks VALUES ('{"b": 1, "z": 0, "a": 2}'::jsonb), ('{"c": 1, "a": 1}'::json);
SELECT clock::text COLLATE "C", count(*) FROM clocks GROUP BY clock ORDER BY 1;
SELECT amvalidate(oid) FROM pg_opclass WHERE opcintype = 'vector_clock'::regtype;

SELECT clock::jsonb -> 'a', clock::json, to_jsonb(ROW(clock)), vector_clock_send(clock)
FROM CAST('{"b": 1, "a": 9007199254740993}' AS vector_clock) clock;
SELECT * FROM jsonb_populate_record(NULL::clocks, '{"clock": {"a": 1}}');
SELECT '[1]'::jsonb::vector_clock;

-- jsonb gives what its text gives.
SELECT given::jsonb::vector_clock, given::jsonb::vector_clock = given::jsonb::text::vector_clock AS same
FROM unnest(ARRAY['{}', '{"b": 1e3, "aa": 2.000, "c": -0.0, "d": 0e-16383}', '{"a": 9223372036854775807.0}',
                  '{"\u0041\n\"\\": 1}', '{"a": 7.' || repeat('0', 16383) || '}']) given;
SELECT given, error, error = pg_temp.error_of(format('SELECT %L::jsonb::text::vector_clock', given)) AS same
FROM unnest(ARRAY['1', 'null', '"{}"', '[]', '[{}]', '{"a": 1, "b": "1"}', '{"a": null}', '{"a": true}', '{"a": [1]}',
                  '{"a": {"b": 1}}', '{"a": -1}', '{"a": -0.1}', '{"a": 1.5}', '{"a": 1e-16383}', '{"a": 1e100000}',
                  '{"a": -1e100000}', '{"a": 9223372036854775806.9}', '{"a": 9223372036854775807.5}',
                  '{"a": 9223372036854775808}', '{"": 1}', '{"": []}']) given,
     pg_temp.error_of(format('SELECT %L::jsonb::vector_clock', given)) error;

-- The limit, by each way in.  Text past it is not read: the error is not about its end.
CREATE TEMP TABLE full_clock AS
SELECT jsonb_object_agg(n, n) AS given, jsonb_object_agg(n, n)::vector_clock AS clock FROM generate_series(1, 65536) n;
SELECT clock::jsonb = given AS jsonb, clock::text::vector_clock = clock AS text,
       vector_clock_compare(clock, vector_clock_tick(clock, '65536'))
FROM full_clock;
SELECT vector_clock_merge(jsonb_build_object(n, greatest(n - less, 0))::vector_clock) = (SELECT clock FROM full_clock) AS merged
FROM generate_series(1, 65536) n, unnest('{7, 0, 1}'::int[]) less;
SELECT (given || '{"more": 1}')::vector_clock FROM full_clock;
\set VERBOSITY terse
SELECT (rtrim(clock::text, '}') || ', "more": 1, nonsense')::vector_clock FROM full_clock;
SELECT vector_clock_tick(clock, 'more') FROM full_clock;
SELECT vector_clock_merge(vector_clock_tick(NULL, n::text)) FROM generate_series(1, 65537) n;
SELECT vector_clock_merge(clock, '{"more": 1}') FROM full_clock;
