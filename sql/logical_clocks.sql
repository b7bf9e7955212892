SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS idgen;
SET timezone = 'UTC';
SET datestyle = iso;
\pset format unaligned

SELECT hlc_time(1645557742000 * 65536 + 65535), hlc_time(0), hlc_time(9223372036854775807), hlc_time(NULL);

SELECT date_trunc('millisecond', clock_timestamp()) AS began \gset
CREATE TEMP TABLE events AS SELECT n, hlc_next() AS hlc, lamport_next() AS lamport FROM generate_series(1, 20000) n;
SELECT bool_and(hlc > hlc_before) AS hlc_rises,
       bool_and(hlc = hlc_before + 1 OR hlc & 65535 = 0) AS counts_within_a_millisecond,
       bool_and(hlc_time(hlc) BETWEEN :'began' AND clock_timestamp() + '500 ms') AS hlc_times,
       bool_and(lamport = lamport_before + 1024) AS lamport_counts,
       bool_and(lamport & 1023 = (SELECT machine_id FROM idgen_status)) AS above_the_machine_id
FROM (SELECT *, lag(hlc) OVER w AS hlc_before, lag(lamport) OVER w AS lamport_before
      FROM events WINDOW w AS (ORDER BY n)) pairs;

-- What was seen is passed, also by the next call.  Old values and NULL move nothing back.
SELECT hlc_next() + 400 * 65536 AS hlc, lamport_next() + 1000000 | 1023 AS lamport \gset
SELECT hlc_next(seen => :hlc) > :hlc, hlc_next() > :hlc + 1, hlc_next(1) > :hlc + 2, hlc_next(NULL) > :hlc + 3;
SELECT lamport_next(seen => :lamport) / 1024 - :lamport / 1024, lamport_next(1) / 1024 - :lamport / 1024,
       lamport_next(NULL) / 1024 - :lamport / 1024;

SELECT hlc_next(-1);
\set VERBOSITY sqlstate
SELECT lamport_next(-1);
SELECT hlc_time(-1);

-- A value that is refused leaves the clock as it was.
SELECT hlc_next(:hlc + 3600000::bigint * 65536);
SELECT hlc_next(9223372036854775807);
SELECT lamport_next(9223372036854775807);
SELECT lamport_next(4611686018427387905);
SELECT hlc_time(hlc_next()) < clock_timestamp() + '1 s' AS hlc, lamport_next() / 1024 - :lamport / 1024 AS lamport;

BEGIN READ ONLY;
SELECT hlc_next() > :hlc AS hlc, lamport_next() > :lamport AS lamport;
SELECT idgen_reset_hlc();
ROLLBACK;
