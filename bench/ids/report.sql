-- Compares subjects with their baselines in the same round.

INSERT INTO figures (part, setting, subject, round, measure, value)
SELECT part, setting, subject, round, '% of 4,096,000 a second', 1e11 / value / 4096000
FROM figures WHERE part = 'limit' AND measure = 'ns a row';

-- "Speed" turns a ratio of times over.  With no baseline, the result is the figure itself.
CREATE TEMP TABLE comparisons (part text, subjects text, measure text, baseline text, is_speed boolean, place serial);
INSERT INTO comparisons VALUES
	('rows', '^snowflake_next', 'ns a row', 'nothing()', false),
	('rows', '^snowflake_next', 'ns a row', $$nextval('plain')$$, true),
	('rows', '^snowflake_next', 'ns a row', $$nextval('cached')$$, true),
	('rows', '^snowflake_next', 'ns a row', 'plpgsql_snowflake()', true),
	('rows', '^snowflake_batch', 'ns a row', 'generate_series(1, n)', false),
	('rows', '^uuid_v[47]', 'ns a row', 'gen_random_uuid()', true),
	('rows', '^uuid_v7', 'ns a row', 'uuidv7()', true),
	('rows', '^(nil_uuid|uuid_v[47]_|(ulid|objectid|typeid|ksuid|xid|nanoid|cuid2)_)', 'ns a row', 'nothing()', false),
	('rows', '^(ticket|hlc|lamport)_', 'ns a row', $$nextval('plain')$$, true),
	('limit', '', '% of 4,096,000 a second', NULL, false),
	('limit', '', '% of a core', NULL, false),
	('bulk', '^snowflake.* (2|8|32)$', 'IDs a second', 'snowflake_next() by 1', false),
	('bulk', '^snowflake.* 2$', 'IDs a second', $$nextval('plain') by 2$$, false),
	('bulk', '^snowflake.* 8$', 'IDs a second', $$nextval('plain') by 8$$, false),
	('bulk', '^snowflake.* 32$', 'IDs a second', $$nextval('plain') by 32$$, false),
	('statements', '^snowflake', 'statements a second', '1', false),
	('statements', '^snowflake', 'statements a second', $$nextval('plain')$$, false),
	('statements', '^nothing', 'statements a second', '1', false),
	('statements', '^uuid_v4', 'statements a second', 'gen_random_uuid()', false),
	('statements', '^uuid_v7', 'statements a second',
		CASE WHEN :SERVER_VERSION_NUM < 180000 THEN 'gen_random_uuid()' ELSE 'uuidv7()' END, false),
	('latency', '^snowflake', '99th percentile in us', '1', false),
	('latency', '^nothing', '99th percentile in us', '1', false),
	('latency', '^snowflake', '99.9th percentile in us', '1', false),
	('latency', '^nothing', '99.9th percentile in us', '1', false),
	('sustained', '', 'IDs a second', NULL, false),
	('sustained', '', '99th percentile in us', NULL, false),
	('sustained', '', 'repeats', NULL, false),
	('sustained', '', 'kB of growth after the first round', NULL, false),
	('connect', '^(snowflake|nothing)', 'us a connection', '1', false),
	('rollbacks', '20000', 'us a transaction', 'after 0', false),
	('insert', '^snowflake', 'ns a row', 'bigserial', true),
	('insert', '^snowflake', 'index bytes', 'bigserial', false),
	('insert', '^snowflake', 'WAL bytes', 'bigserial', false),
	('copy', '^s', 'ns a row', 'bigserial', false),
	('copy', '^s', 'WAL bytes', 'bigserial', false);

CREATE TEMP VIEW results AS
SELECT c.*, ours.setting, ours.subject, min(ours.line) AS line,
	percentile_disc(0.5) WITHIN GROUP (ORDER BY ours.value) AS ours,
	percentile_disc(0.5) WITHIN GROUP (ORDER BY theirs.value) AS theirs,
	percentile_disc('{0.1,0.5,0.9}'::float8[]) WITHIN GROUP (ORDER BY
		CASE WHEN baseline IS NULL THEN ours.value WHEN is_speed THEN theirs.value / ours.value
			ELSE ours.value / theirs.value END) AS result
FROM comparisons c
JOIN figures ours ON (ours.part, ours.measure) = (c.part, c.measure) AND ours.subject ~ subjects
LEFT JOIN figures theirs ON (theirs.part, theirs.setting, theirs.round, theirs.measure, theirs.subject) =
	(ours.part, ours.setting, ours.round, ours.measure, baseline)
WHERE baseline IS NULL OR theirs.value IS NOT NULL
GROUP BY c.part, subjects, c.measure, baseline, is_speed, place, ours.setting, ours.subject;

\echo
\echo 'Each line has the subject, its baseline, and the median result (10th to 90th percentile of the rounds).'
\pset format unaligned
\pset tuples_only on
SELECT format(E'\n%s, %s: %s\n', part, setting, measure) || string_agg(rtrim(format('  %-24s %11s   %-23s %11s   %s',
	subject, pg_temp.brief(ours), CASE baseline WHEN '1' THEN 'SELECT 1' ELSE baseline END, pg_temp.brief(theirs),
	format('%s%s (%s to %s)', pg_temp.brief(result[2]),
		CASE WHEN is_speed THEN ' times as fast' WHEN baseline IS NOT NULL THEN ' times' END,
		pg_temp.brief(result[1]), pg_temp.brief(result[3])))), E'\n' ORDER BY place, line)
FROM results GROUP BY part, setting, measure ORDER BY min(min(line)) OVER (PARTITION BY part, setting), min(place);
