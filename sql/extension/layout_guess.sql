-- Guesses which layout another generator used, from one of its IDs.  An ID fits many layouts.  The times in its row can
-- tell them apart; failing that, the table of a live database has a recent one.

-- These two find idgen's public functions when they are created, whatever its schema.  Every name in them is qualified
-- or matches exactly, so that nothing else in that schema can take its place.
CREATE FUNCTION idgen_catalog.time_under(id bigint, layout text) RETURNS timestamptz STABLE
RETURN CASE WHEN snowflake_during(id, '(,)'::tstzrange, layout::snowflake_layout)
	THEN snowflake_time(id, layout::snowflake_layout) END;
COMMENT ON FUNCTION idgen_catalog.time_under IS 'an ID''s time, or null if the layout has no such ID';

CREATE FUNCTION idgen_catalog.can_follow(id bigint, layout text, now timestamptz) RETURNS boolean STABLE
RETURN snowflake_last(pg_catalog.tstzrange(now, NULL), layout::snowflake_layout) > id
	AND idgen_catalog.time_under(id, layout) < now;
COMMENT ON FUNCTION idgen_catalog.can_follow IS 'whether a layout has this ID, and would give a greater one now';

-- A row's time may be a date, or in another zone.
CREATE FUNCTION idgen_catalog.fits_row(made_at timestamptz, row_times timestamptz[]) RETURNS boolean
LANGUAGE sql STABLE AS $$
	SELECT EXISTS (SELECT FROM unnest(row_times) at
		WHERE abs(extract(epoch FROM at) - extract(epoch FROM made_at)) < 2 * 86400)
$$;
COMMENT ON FUNCTION idgen_catalog.fits_row IS 'whether an ID''s time is within two days of one in its row';

-- Most home-made generators have the default's fields, and an epoch on the hour.  The row's time may be when its
-- transaction began, a few seconds before the ID was made.
CREATE FUNCTION idgen_catalog.round_epochs(id bigint, row_times timestamptz[], now timestamptz) RETURNS SETOF text
LANGUAGE sql STABLE AS $$
	SELECT 'epoch=' || idgen_catalog.time_text(to_timestamp(rounded))
	FROM unnest(row_times) at, CAST(extract(epoch FROM at) - (id >> 22) / 1000.0 AS numeric) exact,
		CAST(round(exact / 3600) * 3600 AS numeric) rounded
	WHERE abs(rounded - exact) < 5 AND rounded BETWEEN 0 AND extract(epoch FROM now)
$$;
COMMENT ON FUNCTION idgen_catalog.round_epochs IS 'the layouts with a round epoch that give an ID a time of its row';

CREATE FUNCTION idgen_catalog.guess_layouts(id bigint, row_times timestamptz[], now timestamptz)
RETURNS TABLE (layout text, made_at timestamptz) LANGUAGE sql STABLE AS $$
	WITH candidates(layout, is_preset, place) AS MATERIALIZED (
		-- Not mastodon, as idgen issues nothing under a layout without machine bits.
		SELECT name, true, place
		FROM unnest('{default, js53, twitter, discord, instagram, sonyflake, sonyflake2, pgedge, tsid, snowid}'::text[])
			WITH ORDINALITY AS presets(name, place)
		UNION ALL
		SELECT name, false, place
		FROM idgen_catalog.round_epochs(id, row_times, now) WITH ORDINALITY AS epochs(name, place)
	),
	possible AS (
		SELECT *, idgen_catalog.fits_row(made_at, row_times) AS fits
		FROM candidates, idgen_catalog.time_under(id, layout) made_at
		WHERE idgen_catalog.can_follow(id, layout, now)
	)
	SELECT layout, made_at FROM possible
	ORDER BY fits DESC, is_preset DESC, CASE WHEN NOT fits THEN made_at END DESC, place
	LIMIT (SELECT 1 FROM possible WHERE fits LIMIT 1)
$$;
COMMENT ON FUNCTION idgen_catalog.guess_layouts IS
	'the layouts that can follow an ID, the likeliest first; one that fits the row is the only one';
