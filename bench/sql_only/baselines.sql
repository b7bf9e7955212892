-- What the portable edition is measured against, and with.  Both recipes can repeat an ID.

CREATE SEQUENCE plain;
CREATE SEQUENCE wrapping;
CREATE TABLE serials (id bigserial PRIMARY KEY, n integer);
CREATE TABLE snowflakes (id bigint PRIMARY KEY DEFAULT snowflake_next(), n integer);

-- As such recipes are usually written: one query for the sequence, and one for the clock.
CREATE FUNCTION usual_recipe() RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
	number bigint;
	ms bigint;
BEGIN
	SELECT nextval('wrapping') % 4096 INTO number;
	SELECT floor(extract(epoch FROM clock_timestamp()) * 1000) INTO ms;
	RETURN ((ms - 1735689600000) << 22) | (1 << 12) | number;
END $$;

-- As fast as PL/pgSQL can make it.
CREATE FUNCTION tuned_recipe() RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
	RETURN ((floor(date_part('epoch', clock_timestamp()) * 1000)::bigint - 1735689600000) << 22) | (1 << 12)
		| (nextval('wrapping') % 4096);
END $$;

CREATE PROCEDURE draw_slowly(call text, count integer, pause_seconds float8) LANGUAGE plpgsql AS $$
BEGIN
	FOR n IN 1 .. count LOOP
		PERFORM pg_sleep(pause_seconds);
		EXECUTE 'SELECT ' || call;
		COMMIT;
	END LOOP;
END $$;
