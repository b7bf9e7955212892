-- Prints the chart as SVG: a bar for the median rate of each call, and a line for its spread.

\pset format unaligned
\pset tuples_only on

CREATE TEMP TABLE labels (part text, subject text, label text, colour text, starts_group boolean, place serial);
\set ours '''#2563a8'''
\set theirs '''#a9b1ba'''
INSERT INTO labels VALUES
	('rows', 'nothing()', 'A C function that does nothing', '#dde1e6', false),
	('rows', 'snowflake_next()', 'snowflake_next(), wide layout', :ours, true),
	('limit', 'snowflake_next()', 'snowflake_next(), default layout', :ours, false),
	('rows', $$nextval('cached')$$, 'nextval(), CACHE 1000', :theirs, false),
	('rows', $$nextval('plain')$$, 'nextval()', :theirs, false),
	('rows', 'plpgsql_snowflake()', 'A Snowflake in PL/pgSQL', :theirs, false),
	('rows', 'uuid_v4_opaque()', 'uuid_v4_opaque()', :ours, true),
	('rows', 'gen_random_uuid()', 'gen_random_uuid()', :theirs, false),
	('rows', 'uuid_v7_next()', 'uuid_v7_next()', :ours, true),
	('rows', 'uuidv7()', 'uuidv7()', :theirs, false);

WITH rates AS (
	SELECT place, label, colour, starts_group,
		percentile_disc('{0.1,0.5,0.9}'::float8[]) WITHIN GROUP (ORDER BY 1000 / value) AS millions
	FROM labels JOIN figures USING (part, subject) WHERE measure = 'ns a row' GROUP BY 1, 2, 3, 4
), bars AS (
	SELECT *, 40 + sum(24 + 12 * starts_group::int) OVER (ORDER BY place) AS y,
		420 / max(millions[3]) OVER () AS pixels
	FROM rates
)
SELECT format($$<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 720 %1$s" width="720" height="%1$s"
  font-family="sans-serif" font-size="13" fill="#1f2328">
<rect width="720" height="%1$s" fill="white"/>
<text x="16" y="28" font-size="16" font-weight="bold">Millions of IDs a second in one session</text>
<text x="16" y="48" fill="#59636e">%2$s</text>
%3$s
<text x="16" y="%4$s" font-size="12" fill="#59636e">Blue is idgen. Bars are medians, and lines run from the 10th to the 90th percentile.</text>
</svg>$$,
	max(y) + 56, translate(:'machine', '<&', ''),
	string_agg(concat(
		format('<text x="236" y="%s" text-anchor="end">%s</text>', y + 14, label),
		format('<rect x="244" y="%s" width="%s" height="18" fill="%s"/>', y, round(millions[2] * pixels), colour),
		format('<path d="M%s %sH%s" stroke="#1f2328"/>', 244 + round(millions[1] * pixels), y + 9, 244 + round(millions[3] * pixels)),
		format('<text x="%s" y="%s">%s</text>', 252 + round(millions[3] * pixels), y + 14, round(millions[2], 1))),
		E'\n' ORDER BY place),
	max(y) + 44)
FROM bars;
