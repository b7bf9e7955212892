# The keeper's login: what it says when it is turned away, and that no secret shows.
use strict;
use warnings;

use Daemon;
use Files;
use Fleet;
use PostgreSQL::Test::Utils;
use Scenario;
use Test::More;
use Wait;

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

# Like a proxy with no server behind it, on the socket of a server that is not running.
sub accept_and_close
{
	my ($absent) = @_;
	my $socket = $absent->host . '/.s.PGSQL.' . $absent->port;
	my $listener = Daemon->spawn($absent->logfile, $^X, '-MIO::Socket::UNIX', '-e',
		'my $socket = IO::Socket::UNIX->new(Local => shift, Listen => 5) or die; 1 while $socket->accept', $socket);

	wait_until 'the proxy listens', sub { -S $socket };
	return $listener;
}

# Takes the one connection that is not kept for superusers.
sub full_standby
{
	my ($coordinator) = @_;
	my $standby = $coordinator->copy('standby', has_streaming => 1);

	$standby->append_conf('postgresql.conf', 'superuser_reserved_connections = 49');
	$standby->restart;
	return $standby, $standby->background_psql('postgres');
}

# How to make each host, with anything that must live as long as it, and what the keeper says of it.
my %bad_hosts = (
	'is a full standby' => {
		make => \&full_standby,
		error => 'connection slots are reserved'
	},
	'accepts and closes' => {
		make => sub {
			my $absent = server('proxy', empty => 1);
			return $absent, accept_and_close($absent);
		},
		error => 'closed the connection|could not (send|receive)'
	},
	'refuses the login' => {
		make => sub { server('stranger') },
		error => 'role "idgen_keeper" does not exist'
	},
	'fails the first statement' => {
		make => sub {
			my $host = coordinator('failing');
			$host->sql('REVOKE SELECT ON pg_extension FROM PUBLIC');
			return $host;
		},
		error => 'permission denied for table pg_extension'
	},
	'hangs on the first statement' => {
		make => sub {
			my $host = coordinator('hanging');
			my $session = $host->background_psql('postgres');
			$session->query_safe('BEGIN; LOCK pg_extension');
			return $host, $session;
		},
		error => 'no answer in time'
	},
	'lacks the extension' => {
		make => sub {
			my $host = coordinator('bare');
			$host->sql('DROP EXTENSION idgen');
			return $host;
		},
		error => 'extension "idgen" is missing'
	});

for my $name (sort keys %bad_hosts)
{
	automatic_scenario "the first host $name" => sub {
		my $coordinator = coordinator();
		my ($bad, $kept) = $bad_hosts{$name}{make}->($coordinator);
		my $node = member('node', conninfo_of($bad, $coordinator), ttl => '16s');
		my ($first, $second) = map { $_->port } $bad, $coordinator;

		$coordinator->sql('CREATE SEQUENCE numbers; GRANT USAGE ON numbers TO idgen_keeper');
		ok($node->draw, 'the second gives a lease');
		is($node->status('failed_renewals'), 0, 'at the first attempt');
		is($node->draw("SELECT ticket_next('numbers')"), 1, 'and tickets');

		$coordinator->stop('immediate');
		renew_now($node);
		wait_for_failure($node, $second);
		like($node->status('last_renewal_error'),
			qr/\b$first\b[^;]*($bad_hosts{$name}{error})/, 'when both fail, the error tells of both');
		$kept->quit if $kept && $kept->can('quit');
	};
}

automatic_scenario 'hosts that fail in different ways' => sub {
	my $full = coordinator('full');
	my $stranger = server('stranger');
	my $down = server('down', empty => 1);
	my $node = server('node');

	$full->sql('ALTER ROLE idgen_keeper CONNECTION LIMIT 0');
	for my $hosts ([ $full, $stranger, $down ], [ $down, $stranger, $full ])
	{
		$node->configure(coordinator => conninfo_of(@$hosts));
		wait_for_failure($node, '^[^;]*' . $hosts->[0]->port);
		$node->refuses('55000', qr/(on socket .*){3}/, 'the one that needs an operator counts')
		  ->advises(qr/the user in idgen.coordinator/);
	}
	make_coordinator($stranger);
	wait_for_lease($node);
	ok($node->draw, 'IDs come when it is mended');
};

automatic_scenario 'ways to list hosts' => sub {
	my $coordinator = coordinator();
	my $stranger = server('stranger');
	my $sockets = $coordinator->host =~ s{/}{%2F}gr;
	my $node = member('node', sprintf "postgresql://idgen_keeper@%s:%d,%s:%d/postgres?application_name=a%%27b%%5Cc",
		$sockets, $stranger->port, $sockets, $coordinator->port);

	$coordinator->reload_and_wait("ALTER SYSTEM SET log_connections = on; SELECT pg_reload_conf()");
	ok($node->draw, 'a URI');
	renew_now($node);
	ok($coordinator->log_contains(qr/application_name=a'b\\c/), 'whose options arrive unchanged');

	$node->configure(coordinator => conninfo_of($stranger, $coordinator) . ' port=1,2,3');
	wait_for_failure($node, '.');
	like($node->status('last_renewal_error'), qr/could not match 3 port numbers to 2 hosts/, 'lists that do not match');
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
