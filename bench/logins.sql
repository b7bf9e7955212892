-- SCRAM logins for the simulated holders.

ALTER ROLE idgen_keeper PASSWORD :'password';

-- A client stretches its password at each login.  A thousand real ones do that on a thousand machines; here they would
-- starve the coordinator.  So this role has a secret of one iteration, which costs a server the same as any other.
CREATE EXTENSION pgcrypto;
SELECT format('SCRAM-SHA-256$1:%s$%s:%s', encode(salt, 'base64'),
	encode(sha256(hmac('Client Key', salted, 'sha256')), 'base64'),
	encode(hmac('Server Key', salted, 'sha256'), 'base64')) AS secret
FROM gen_random_bytes(16) salt, hmac(salt || int4send(1), :'password', 'sha256') salted \gset
CREATE ROLE idgen_cheap LOGIN IN ROLE idgen_keeper PASSWORD :'secret';

CHECKPOINT;
