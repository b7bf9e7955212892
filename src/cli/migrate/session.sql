-- The command's settings.  The first make definitions read back exactly, as for idgen_adopt().
SET search_path = pg_catalog, pg_temp;
SET datestyle = ISO;
SET intervalstyle = postgres;
SET extra_float_digits = 3;
SET standard_conforming_strings = on;
SET quote_all_identifiers = off;
SET array_nulls = on;
SET transform_null_equals = off;
SET xmloption = content;
SET default_tablespace = '';
SET check_function_bodies = off;
SET jit = off;

SET default_transaction_isolation = 'read committed';
SET client_min_messages = error;
SET enable_tidscan = on;

-- The same large catalog queries run for each table.
SET plan_cache_mode = force_generic_plan;

-- A policy that would hide a row from a copy must be an error.
SET row_security = off;

-- Locks are held while a commit waits for a standby.  A failover that loses a step only makes us repeat it.
SET synchronous_commit = local;

-- Dirty pages that pile up would be written in one burst, ahead of the application's commits.
SET backend_flush_after = '256kB';

-- The other cores are the application's.
SET max_parallel_workers_per_gather = 0;
SET max_parallel_maintenance_workers = 0;

-- An index build takes as long as it takes, but ends with the program.
SELECT set_config(name, '0', false) FROM pg_settings
WHERE name IN ('statement_timeout', 'lock_timeout', 'transaction_timeout', 'idle_session_timeout');
SET client_connection_check_interval = '1s';
