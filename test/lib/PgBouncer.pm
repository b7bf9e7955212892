# A real PgBouncer in front of one test server, on a loopback port. It stops
# when the object goes out of scope.
package PgBouncer;

use strict;
use warnings;
use parent 'Daemon';

use Files;
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Wait;

# The settings begin with their section's heading.
sub start
{
	my ($class, $node, $user, $password, $settings) = @_;
	my $directory = PostgreSQL::Test::Utils::tempdir('pgbouncer');
	my $log = $node->logfile =~ s/\.log$/_pgbouncer.log/r;
	my $port = PostgreSQL::Test::Cluster::get_free_port();

	replace_file("$directory/users", qq{"$user" "$password"\n});
	replace_file("$directory/pgbouncer.ini", <<~"INI");
		[databases]
		postgres = host=127.0.0.1 port=${\ $node->port}
		$settings
		listen_addr = 127.0.0.1
		listen_port = $port
		unix_socket_dir =
		auth_type = scram-sha-256
		auth_file = $directory/users
		INI

	my $self = $class->spawn($log, 'pgbouncer', "$directory/pgbouncer.ini");
	$self->{port} = $port;
	wait_until 'PgBouncer listens', sub {
		my $said = slurp_file($log);
		die "PgBouncer did not start: $said" if $said =~ /FATAL/;
		$said =~ /process up/;
	};
	return $self;
}

1;
