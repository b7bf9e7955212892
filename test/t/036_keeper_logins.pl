# The keeper's login: what it says when it is turned away, and that no secret shows.
use strict;
use warnings;

use Files;
use Fleet;
use PostgreSQL::Test::Utils;
use Scenario;
use Test::More;

sub is_turned_away
{
	my ($node, $cause, $advice) = @_;

	wait_for_failure($node, $cause);
	return $node->refuses('55000', qr/$cause/, $cause)->advises($advice);
}

automatic_scenario 'a wrong password, a missing extension and missing privileges' => sub {
	my $coordinator = server('coordinator', conf => 'log_statement = all');
	my $passfile = $coordinator->basedir . '/pgpass';
	my $write_password = sub {
		local $_ = umask 077;
		replace_file($passfile, "*:*:*:idgen_keeper:$_[0]\n");
		umask $_;
	};

	make_coordinator($coordinator);
	$coordinator->sql("SET log_statement = none; DROP EXTENSION idgen;
		ALTER ROLE idgen_keeper PASSWORD 'right-sesame'");
	replace_file($coordinator->data_dir . '/pg_hba.conf',
		"local all idgen_keeper scram-sha-256\nlocal all all trust\n");
	$coordinator->reload_and_wait;

	my $node = member('node', conninfo_of($coordinator) . " passfile=$passfile", ttl => '4s');
	is_turned_away($node, 'no password supplied', qr/Correct the password/);
	$write_password->('wrong-sesame');
	is_turned_away($node, 'FATAL: password authentication failed', qr/Correct the password/);
	my $shown = $node->sql('TABLE idgen_status');

	$write_password->('right-sesame');
	is_turned_away($node, 'extension "idgen" is missing', qr/CREATE EXTENSION idgen/);
	$coordinator->sql('CREATE SCHEMA "Odd ""one"; CREATE EXTENSION idgen SCHEMA "Odd ""one"');
	is_turned_away($node, 'permission denied for schema', qr/USAGE on idgen's schema/);
	$coordinator->sql('GRANT USAGE ON SCHEMA "Odd ""one" TO idgen_keeper;
		ALTER ROLE CURRENT_USER SET search_path = "Odd ""one"');
	is_turned_away($node, 'permission denied for function idgen_lease_acquire',
		qr/EXECUTE on idgen_lease_acquire/);
	make_coordinator($coordinator);
	wait_for_lease($node);
	wait_for_renewal($node);
	$node->draw;

	$node->stop('immediate');
	my $token = token_of($node);
	$node->start;
	$shown .= $node->sql("LOAD 'idgen'; SHOW ALL; TABLE pg_stat_activity")
	  . $coordinator->sql('TABLE idgen_leases')
	  . join '', map { slurp_file($_->logfile) } $node, $coordinator;
	like($shown, qr/execute .*idgen_lease_renew/, 'the coordinator logs every call');
	unlike($shown =~ tr/-//dr, qr/sesame|$token/, 'but no secret shows');
};

# libpq gives the SQLSTATE of a failed login only inside its message, so these
# checks, and that of the wrong password above, depend on the message's format.
automatic_scenario 'a missing database and too many connections' => sub {
	my $coordinator = coordinator();
	my $node = member('node', conninfo_of($coordinator) . ' dbname=absent');

	is_turned_away($node, 'FATAL: database "absent" does not exist', qr/Create the database/);

	$coordinator->sql('ALTER ROLE idgen_keeper CONNECTION LIMIT 0');
	$node->configure(coordinator => conninfo_of($coordinator));
	wait_for_failure($node, 'too many connections');
	$node->refuses('55006', qr/FATAL: too many connections for role/, 'too many connections');

	# After any other failure, the pauses stop growing at 5 seconds.
	$node->wait_for_sql("SELECT now() - last_renewal_at > '6s' FROM idgen_status");

	$coordinator->sql('ALTER ROLE idgen_keeper CONNECTION LIMIT -1');
	renew_now($node);
	ok($node->draw, 'IDs come when there is room');
};

automatic_scenario 'a password in the setting' => sub {
	my $node = server('node');

	for my $conninfo (
		'host=a password=sesame',
		"host=a sslpassword = 'sesame'",
		'host=a password=open sesame',
		'postgresql://keeper:sesame@a/db',
		'postgresql://a/db?%70assword=sesame',
		'postgresql://keeper:sesame%zz@a/db')
	{
		my $messages = $node->messages_of(
			"LOAD 'idgen';\nALTER SYSTEM SET idgen.coordinator = \$\$$conninfo\$\$");

		Refusal->check($messages, '22023', qr/passfile or service/, $conninfo);
		unlike($messages, qr/sesame/, 'the error does not quote it');
	}
	$node->fails("LOAD 'idgen';\nALTER SYSTEM SET idgen.coordinator = 'hots=a'",
		'22023', qr/invalid connection option "hots"/, 'a harmless typo is named');

	$node->append_conf('postgresql.conf', "idgen.coordinator = 'host=a password=sesame'");
	$node->restart;
	$node->refuses('55000', qr/cannot tell the server's value of idgen.coordinator/,
		'in the file, it stops IDs');
	is($node->sql("LOAD 'idgen'; SHOW idgen.coordinator"), '', 'SHOW has nothing');
	ok(!$node->log_contains(qr/sesame/), 'nor has the log');

	$node->append_conf('postgresql.conf', "idgen.coordinator = ' '");
	$node->reload_and_wait;
	ok($node->draw, 'a blank one is none');
};

done_testing();
