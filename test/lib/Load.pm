# Clients that draw IDs in the background, through errors and reconnects.
package Load;

use strict;
use warnings;

use File::Basename;
use IPC::Run;
use List::Util qw(any max uniq);
use PostgreSQL::Test::Utils;
use Wait;

my $client_count = 0;

# Options: clients (2), and lists of sql and databases for them to take in turn.
# With a list of fallbacks, they connect to the first server that answers. An
# address replaces the server's host and port. With a url, they ask an HTTP
# service instead, and its statuses stand for SQLSTATEs.
sub start
{
	my ($class, $node, %options) = @_;
	my @sql = @{ $options{sql} // ['SELECT snowflake_batch(5)'] };
	my @databases = @{ $options{databases} // ['postgres'] };
	my @servers = ($node, @{ $options{fallbacks} // [] });
	my $hosts = sprintf ' host=%s port=%s',
	  join(',', map { $_->host } @servers), join(',', map { $_->port } @servers);
	my $self = bless { node => $node, clients => [], id_files => [] }, $class;

	for my $i (0 .. ($options{clients} // 2) - 1)
	{
		my $name = 'client' . ++$client_count;
		my $client = {
			ids => $node->basedir . "/$name.ids",
			results => $node->basedir . "/$name.results",
			stdin => ''
		};
		my @command = (
			$^X,
			dirname(__FILE__) . '/client.pl',
			$options{url} // $node->connstr($databases[ $i % @databases ])
			  . ($options{address} ? " $options{address}" : $hosts)
			  . ' application_name=load',
			$sql[ $i / @databases % @sql ],
			$client->{ids});

		$client->{run} = IPC::Run::start(
			\@command,
			'<' => \$client->{stdin},
			'>' => $client->{results},
			'2>>' => $node->logfile =~ s/\.log$/_clients.log/r);
		push @{ $self->{clients} }, $client;
	}
	return $self;
}

# Waits until every client has had this result from calls that began after now.
sub wait_for
{
	my ($self, $result, $times) = @_;
	my @logs = map { $_->{results} } @{ $self->{clients} };
	my %offset = map { $_ => -s $_ } @logs;

	for my $log (@logs)
	{
		wait_until "a client has met $result", sub {
			my (undef, @met) = slurp_file($log, $offset{$log}) =~ /(\w+)\n/g;
			return grep({ $_ eq $result } @met) >= ($times // 1);
		};
	}
	return;
}

# Stops the sessions whose query matches, now and then, while the work runs.
# Returns whether that went on throughout.
sub hold_up
{
	my ($self, $pattern, $work) = @_;
	my @pids = split ' ', $self->{node}->sql(
		"SELECT pid FROM pg_stat_activity WHERE application_name = 'load' AND query ~ '$pattern'");
	my $pauser = IPC::Run::start([ $^X, dirname(__FILE__) . '/pauser.pl', @pids ], '<' => \my $input);

	$work->();
	$input = "stop\n";
	return $pauser->finish;
}

sub wait_for_ids
{
	my ($self, $times) = @_;
	return $self->wait_for('00000', $times);
}

# For numbers, and for UUIDs and the like.
sub is_below
{
	my ($left, $right) = @_;
	return (length($left) <=> length($right) || $left cmp $right) < 0;
}

# Enters the IDs in the ledger. Returns what else the clients met, in one text:
# SQLSTATEs, "lost" for a connection, and "descending" for an ID out of order.
sub stop
{
	my ($self) = @_;
	my @met;

	for my $client (@{ $self->{clients} })
	{
		$client->{stdin} = "stop\n";
		$client->{run}->pump_nb;
	}
	while (my $client = shift @{ $self->{clients} })
	{
		$client->{run}->finish or push @met, 'died';

		my @ids = split ' ', slurp_file($client->{ids});

		$self->{node}->note_ids(@ids);
		push @{ $self->{id_files} }, $client->{ids};
		my @errors = grep { $_ ne '00000' } split ' ', slurp_file($client->{results});

		push @met, @errors;
		$self->{failures} += grep { $_ ne 'lost' } @errors;
		push @met, 'descending' if any { !is_below(@ids[ $_ - 1, $_ ]) } 1 .. $#ids;
	}
	return join ' ', uniq sort @met;
}

# After stop(): how many calls ended in an error, lost connections aside.
sub failures
{
	my ($self) = @_;
	return $self->{failures};
}

# After stop(): the longest call that got an answer, without connecting.
sub longest_ms
{
	my ($self) = @_;
	return max map { slurp_file("$_.longest") } @{ $self->{id_files} };
}

# After stop(): for each client, a list of its IDs in the order that they came.
sub ids
{
	my ($self) = @_;
	return map { [ split ' ', slurp_file($_) ] } @{ $self->{id_files} };
}

1;
