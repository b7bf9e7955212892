# The real prometheus-postgres-exporter with idgen's queries, on one test server.
# It stops when the object goes out of scope.
package PostgresExporter;

use strict;
use warnings;
use parent 'Daemon';

use HTTP::Tiny;
use PostgreSQL::Test::Utils;
use Wait;

my $exporter_count = 0;

sub start
{
	my ($class, $node, $database) = @_;
	my $log = $node->logfile =~ s/\.log$/'_exporter' . ++$exporter_count . '.log'/er;

	# Nothing in the environment may lead to another server.
	local %ENV = (
		PATH => $ENV{PATH},
		DATA_SOURCE_NAME => sprintf 'host=%s port=%d dbname=%s user=prometheus',
		$node->host, $node->port, $database // 'postgres');

	# With port 0, no other process can take the port first.
	my $self = $class->spawn($log, 'prometheus-postgres-exporter',
		'--web.listen-address=127.0.0.1:0',
		'--extend.query-path=monitoring/queries.yaml');
	wait_until 'the exporter listens', sub {
		($self->{address}) = slurp_file($log) =~ /Listening on.*(127\.0\.0\.1:[1-9]\d*)\s/;
		return $self->{address};
	};
	return $self;
}

# The lines about idgen's metrics.
sub text
{
	my ($self) = @_;
	my $response = HTTP::Tiny->new(
		proxy => undef,
		http_proxy => undef,
		https_proxy => undef,
		timeout => $PostgreSQL::Test::Utils::timeout_default
	)->get("http://$self->{address}/metrics");

	die "the scrape failed: $response->{content}" unless $response->{success};
	return join '', $response->{content} =~ /^((?:# \w+ )?idgen_.*\n)/mg;
}

# Values by series, without the label that names the server.
sub scrape
{
	my ($self) = @_;
	return { $self->text =~ s/,?server="[^"]*"//gr =~ s/\{\}//gr =~ /^(idgen_\S+) (\S+)$/mg };
}

1;
