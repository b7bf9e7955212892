-- The values of a layout's keys.  Each reader takes ASCII in lower case, and gives null for what is not of its kind.

CREATE FUNCTION idgen_catalog.layout_preset(name text) RETURNS idgen_catalog.layout IMMUTABLE PARALLEL SAFE
RETURN CASE name
	-- The epoch, the tick, the bits of time, machine, region and sequence, and whether the sequence comes first.
	WHEN 'default' THEN '(1735689600000,1,41,10,5,12,f)'::idgen_catalog.layout
	WHEN 'js53' THEN '(1735689600000,1,41,4,0,8,f)'
	WHEN 'twitter' THEN '(1288834974657,1,41,10,5,12,f)'
	WHEN 'discord' THEN '(1420070400000,1,41,10,5,12,f)'
	WHEN 'instagram' THEN '(1314220021721,1,40,13,0,10,f)'
	WHEN 'mastodon' THEN '(0,1,47,0,0,16,f)'
	WHEN 'sonyflake' THEN '(1409529600000,10,39,16,0,8,t)'
	WHEN 'sonyflake2' THEN '(1735689600000,10,39,16,0,8,t)'
	WHEN 'pgedge' THEN '(1672531200000,1,41,10,0,12,f)'
	WHEN 'tsid' THEN '(1577836800000,1,41,10,0,12,f)'
	WHEN 'snowid' THEN '(1704067200000,1,41,10,0,12,f)'
END;
COMMENT ON FUNCTION idgen_catalog.layout_preset IS 'the layout of a name';

-- With a separator between thousands, a number needs ten digits, since 1.234 may be a fraction and 101,102 a list.
CREATE FUNCTION idgen_catalog.read_integer(value text) RETURNS numeric LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
BEGIN
	IF value ~ '^-?[0-9]+$' OR value ~ E'^-?[0-9]{1,3}([,._'' ])[0-9]{3}(\\1[0-9]{3}){2,}$' THEN
		value := translate(value, ',._'' ', '');
		RETURN CASE WHEN abs(value::numeric) <= 9223372036854775807 THEN value::numeric END;
	END IF;
	RETURN NULL;
END $$;
COMMENT ON FUNCTION idgen_catalog.read_integer IS 'a number that fits a bigint';

-- Trimming the letters of the units is several times quicker than a regular expression with groups.
CREATE FUNCTION idgen_catalog.read_duration(value text) RETURNS numeric IMMUTABLE PARALLEL SAFE
RETURN idgen_catalog.read_integer(rtrim(rtrim(value, 'ceimns')))
	* CASE substr(value, length(rtrim(value, 'ceimns')) + 1)
		WHEN '' THEN 1 WHEN 'ms' THEN 1 WHEN 's' THEN 1000 WHEN 'sec' THEN 1000 WHEN 'min' THEN 60000
	END;
COMMENT ON FUNCTION idgen_catalog.read_duration IS 'a number with an optional unit, in milliseconds';

-- The server's own parser depends on DateStyle.  Named zones are refused: if their rules changed, so would an epoch.
CREATE FUNCTION idgen_catalog.read_date(value text) RETURNS numeric LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
	date_parts integer[] := regexp_match(value, '^([0-9]{4})[-/]([0-9]{1,2})[-/]([0-9]{1,2})');
	rest text := regexp_replace(value, '^[0-9]{4}.[0-9]{1,2}.[0-9]{1,2}', '');
	day date;
	clock text[];
BEGIN
	IF (date_parts[1] >= 1 AND date_parts[2] BETWEEN 1 AND 12) IS NOT TRUE THEN
		RETURN NULL;
	END IF;
	day := make_date(date_parts[1], date_parts[2], 1) + (date_parts[3] - 1);
	IF extract(month FROM day) <> date_parts[2] THEN
		RETURN NULL;
	ELSIF rest = '' THEN
		RETURN (day - make_date(1970, 1, 1)) * 86400000::bigint;
	END IF;

	clock := regexp_match(rest,
		'^(?:[t ] *([01]?[0-9]|2[0-3]):([0-5]?[0-9])(?::([0-5]?[0-9])(?:[.]([0-9]{0,3})0*)?)?)? *'
		'(?:z|utc|gmt|([+-])(0[0-9]|1[0-5]|[0-9](?![0-9]))(?::?([0-5][0-9]))?)?$');
	RETURN CASE WHEN clock IS NOT NULL THEN (day - make_date(1970, 1, 1)) * 86400000::bigint
		+ coalesce(clock[1]::integer * 3600000 + clock[2]::integer * 60000, 0)
		+ coalesce(clock[3]::integer * 1000, 0) + coalesce(rpad(clock[4], 3, '0')::integer, 0)
		- coalesce((clock[5] || '60000')::integer * (clock[6]::integer * 60 + coalesce(clock[7]::integer, 0)), 0)
	END;
END $$;
COMMENT ON FUNCTION idgen_catalog.read_date IS 'an ISO 8601 date or time, in Unix milliseconds';

CREATE FUNCTION idgen_catalog.read_value(key text, value text) RETURNS numeric IMMUTABLE PARALLEL SAFE
RETURN CASE key
	WHEN 'epoch' THEN coalesce(idgen_catalog.read_duration(value), idgen_catalog.read_date(value))
	WHEN 'tick' THEN idgen_catalog.read_duration(value)
	WHEN 'order' THEN CASE value WHEN 'machine-sequence' THEN 0 WHEN 'sequence-machine' THEN 1 END
	ELSE idgen_catalog.read_integer(value)
END;
COMMENT ON FUNCTION idgen_catalog.read_value IS 'the value of a key, which may be out of its range';

CREATE FUNCTION idgen_catalog.range_of_key(key text) RETURNS numrange IMMUTABLE PARALLEL SAFE
RETURN CASE key
	-- The years 1 to 9999.
	WHEN 'epoch' THEN numrange '[-62135596800000,253402300799999]'
	WHEN 'tick' THEN '[1,60000]'
	WHEN 'time' THEN '[1,63]'
	WHEN 'order' THEN '[0,1]'
	ELSE '[0,31]'
END;
COMMENT ON FUNCTION idgen_catalog.range_of_key IS 'the values that a key may have';

CREATE FUNCTION idgen_catalog.hint_for_key(key text) RETURNS text IMMUTABLE PARALLEL SAFE
RETURN CASE key
	WHEN 'epoch' THEN 'Give a date in the years 1 to 9999, as in 2020-01-01 or 2020-01-01T09:30:00+02:00, '
		'or a Unix time with its unit, s or ms.'
	WHEN 'tick' THEN 'Give a whole number of ms, s or min, from 1ms to 1min.'
	WHEN 'time' THEN 'Give a number of bits from 1 to 63.'
	WHEN 'region' THEN 'Give a number of bits from 0 to the machine field''s.'
	WHEN 'order' THEN 'Give machine-sequence or sequence-machine.'
	ELSE 'Give a number of bits from 0 to 31.'
END;
COMMENT ON FUNCTION idgen_catalog.hint_for_key IS 'what to say about a bad value of a key';

-- to_char() is STABLE for the sake of its names of months and days, and these patterns have none.
CREATE FUNCTION idgen_catalog.date_text(ms bigint) RETURNS text IMMUTABLE PARALLEL SAFE
RETURN to_char(timezone(interval '0', idgen_catalog.from_unix_ms(ms)), CASE
	WHEN ms % 86400000 = 0 THEN 'YYYY-MM-DD'
	WHEN ms % 1000 = 0 THEN 'YYYY-MM-DD"T"HH24:MI:SS"Z"'
	ELSE 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"'
END);
COMMENT ON FUNCTION idgen_catalog.date_text IS 'a Unix time in the shortest form of ISO 8601 that holds it';
