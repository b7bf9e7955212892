-- Both editions run this file.
SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS idgen;
\pset format unaligned
\set VERBOSITY terse

-- Nothing here is committed.  The layout has two regions, of two machine IDs and of one.
BEGIN;
\set ON_ERROR_ROLLBACK on
\set small '''default machine=2 region=1'''
-- The portable edition has its generator's claims in sequences.
ALTER SEQUENCE IF EXISTS idgen_catalog.machine_id RESTART;
DELETE FROM idgen_leases;
CREATE ROLE regress_idgen_holder;
GRANT regress_idgen_holder TO CURRENT_USER;
SET ROLE regress_idgen_holder;
SELECT idgen_lease_acquire('a', :small, '1min');
SELECT idgen_lease_renew(gen_random_uuid());
SELECT idgen_lease_release(gen_random_uuid());
SELECT idgen_lease_hold('1s');
RESET ROLE;
GRANT EXECUTE ON FUNCTION idgen_lease_acquire, idgen_lease_renew, idgen_lease_release TO regress_idgen_holder;
SET ROLE regress_idgen_holder;
SET LOCAL synchronous_commit = off;

-- A lease follows the holder's clock, and is committed durably.
SELECT date_trunc('second', now()) - interval '10min' AS t \gset
SELECT token AS lost FROM idgen_lease_acquire('a', :small, '1min', 1, clock => :'t') \gset
SELECT machine_id, holder, valid_from - :'t' AS since, valid_until - :'t' AS until, kind,
       expires_at > now() AS live, current_setting('synchronous_commit') AS synchronous_commit
FROM idgen_leases;

-- A retry gets the same lease, and the token that was lost is void.
SELECT machine_id, token AS a FROM idgen_lease_acquire('a', :small, '1min', 1, clock => :'t') \gset
SELECT :machine_id AS machine_id, count(*) FROM idgen_leases;
SELECT idgen_lease_renew(:'lost');

-- A renewal keeps the ttl unless told, and never shortens.
SELECT valid_until - :'t' AS until FROM idgen_lease_renew(:'a', clock => :'t'::timestamptz + '10s');
SELECT valid_until - :'t' AS until FROM idgen_lease_renew(:'a', '1s', :'t');

-- A keeper's kind of renewal commits durably too, and may be warned.
SET LOCAL synchronous_commit = local;
SELECT current_setting('synchronous_commit') FROM idgen_lease_renew(:'a', '1s', :'t', '00000000-0000-0000-0000-000000000001');
SET LOCAL client_min_messages = error;
SELECT current_setting('client_min_messages') FROM idgen_lease_renew('00000000-0000-0000-0000-000000000001', '1s', :'t',
       '00010203-0405-0607-0809-0a0b0c0d0e0f');
\set a 00010203-0405-0607-0809-0a0b0c0d0e0f

-- The hash is as stored leases have it: BLAKE2b of 16 bytes in the extension, and SHA-256 in the portable edition.
SELECT token_hash = CASE WHEN EXISTS (SELECT FROM pg_extension WHERE extname = 'idgen')
       THEN '\xf9477b91722fe719f946834577e0e8a2' ELSE sha256(uuid_send(:'a')) END AS as_stored
FROM idgen_leases;

-- Nothing that another holder can read gives it the lease.
SELECT idgen_lease_acquire('a', :small, '1min', 1);
SELECT idgen_lease_acquire('a', :small, '1min', machine_id => :machine_id, held_until => now() + '1min');
SELECT idgen_lease_renew(encode(substr(token_hash, 1, 16), 'hex')::uuid) FROM idgen_leases;
SELECT idgen_lease_release(encode(substr(token_hash, 1, 16), 'hex')::uuid) FROM idgen_leases;

-- A new token replaces the old, and a retry with both is recognized.
SELECT gen_random_uuid() AS next \gset
SELECT token = :'next' AS replaced FROM idgen_lease_renew(:'a', '1min', :'t', :'next');
SELECT token = :'next' AS retried FROM idgen_lease_renew(:'a', '1min', :'t', :'next');
SELECT idgen_lease_renew(:'a');

-- A release ends the lease with the tick of the last ID, and the next begins there.
SELECT idgen_lease_release(:'next', snowflake_floor(:'t'::timestamptz + '5s', :small));
SELECT idgen_lease_release(:'next') AS again;
SELECT token AS b, valid_from - :'t' AS since FROM idgen_lease_acquire('b', :small, '1min', 1, clock => :'t') \gset
SELECT :'since' AS since, count(*) FROM idgen_leases;

-- A lease that was never used does not take that floor with it.
SELECT idgen_lease_release(:'b', 0);
SELECT token AS c, valid_from - :'t' AS since FROM idgen_lease_acquire('c', :small, '1min', 1, clock => :'t') \gset
SELECT :'since' AS since;

-- With no last ID, all of the lease counts as used.
SELECT idgen_lease_release(:'c');
SELECT idgen_lease_acquire('d', :small, '1min', 1, clock => :'t');
SELECT valid_from - :'t' AS since FROM idgen_lease_acquire('d', :small, '2min', 1, clock => :'t');

-- A machine ID can be asked for, avoided, and kept for good.
SELECT machine_id FROM idgen_lease_acquire('e', :small, '1min', avoid => '{0}');
SELECT idgen_lease_acquire('f', :small, '1min', machine_id => 1);
SELECT token AS f FROM idgen_lease_acquire('f', :small, '1min', machine_id => 3, label => 'backfill') \gset
SELECT machine_id, valid_until FROM idgen_lease_renew(:'f', forever => true);

-- Bad arguments.
SELECT idgen_lease_acquire('g', 'twitter', '1min');
SELECT idgen_lease_acquire('g', :small, '1min', clock => now() + '66min');
SELECT idgen_lease_acquire('g', :small, '1min', clock => '-infinity');
SELECT idgen_lease_acquire('g', :small, '1min', clock => 'epoch');
\set VERBOSITY default
\set SHOW_CONTEXT never
SELECT idgen_lease_acquire('g', :small, '1min', machine_id => 3);
SELECT idgen_lease_acquire(NULL, :small, '1min');
SELECT idgen_lease_acquire('', :small, '1min');
SELECT idgen_lease_acquire('g', :small, '1min', label => repeat('x', 201));
SELECT idgen_lease_acquire('g', 'default machine=0', '1min');
SELECT idgen_lease_acquire('g', :small, '999ms');
SELECT idgen_lease_acquire('g', :small, '100000000 years');
SELECT idgen_lease_acquire('g', :small, '1min', 2);
SELECT idgen_lease_acquire('g', :small, '1min', machine_id => -2);
SELECT idgen_lease_acquire('g', :small, '1min', avoid => '{1,NULL}');
SELECT idgen_lease_acquire('g', :small, '1min', held_until => now());
SELECT idgen_lease_renew(NULL);
SELECT idgen_lease_release(:'f', -1);
ROLLBACK;
BEGIN READ ONLY;
SELECT idgen_lease_renew(:'f', '1min', now(), gen_random_uuid());
ROLLBACK;
