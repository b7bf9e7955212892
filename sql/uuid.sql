-- Both editions run this file.
SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS idgen;

-- One long transaction and many short ones reach every size of refill.
CREATE TEMP TABLE uuids AS SELECT uuid_v4_opaque() AS id FROM generate_series(1, 20000);
DO $$
BEGIN
    FOR n IN 1..100 LOOP
        INSERT INTO uuids SELECT uuid_v4_opaque() FROM generate_series(1, n);
        COMMIT;
    END LOOP;
END $$;

SELECT count(*), count(DISTINCT id) AS distinct,
       count(DISTINCT left(id::text, 18)) AS high_halves, count(DISTINCT right(id::text, 17)) AS low_halves
FROM uuids;

-- Six bits are fixed.  The others must be even to within 9 standard deviations.
SELECT 8 * byte + bit AS uneven_bit, avg(value)::numeric(3, 2) AS share_set
FROM uuids, generate_series(0, 15) byte, generate_series(0, 7) bit,
     CAST(get_byte(uuid_send(id), byte) >> (7 - bit) & 1 AS integer) value
GROUP BY 1 HAVING avg(value) NOT BETWEEN 0.47 AND 0.53 ORDER BY 1;
