# Steady requests for Snowflakes from http_client.pl, and what came of each.
package HttpLoad;

use strict;
use warnings;

use Carp;
use File::Temp;
use IPC::Run;
use PostgreSQL::Test::Utils;

# Takes a loopback port, and the requests a second. The client ends with the test,
# since its input does.
sub start
{
	my ($class, $port, $rate) = @_;
	my $self = bless { output => File::Temp->new, unread => '', ids => [], failures => [] }, $class;

	pipe my $input, $self->{input} or croak "pipe: $!";
	$self->{run} = IPC::Run::start(
		[ $^X, 'test/lib/http_client.pl', $port, $rate, $PostgreSQL::Test::Utils::timeout_default ],
		'<' => $input, '>' => $self->{output}->filename);
	return $self;
}

# The IDs that have come since the last call of any method.
sub new_ids
{
	my ($self) = @_;
	my @ids;

	1 while sysread $self->{output}, $self->{unread}, 65536, length $self->{unread};
	for my $line (split /\n/, substr $self->{unread}, 0, rindex($self->{unread}, "\n") + 1, '')
	{
		if ($line =~ /^\d+$/) { push @ids, $line }
		elsif ($line =~ /^sent (\d+)$/) { $self->{sent} = $1 }
		else { push @{ $self->{failures} }, $line }
	}
	push @{ $self->{ids} }, @ids;
	return @ids;
}

sub ids
{
	my ($self) = @_;

	$self->new_ids;
	return @{ $self->{ids} };
}

sub failures
{
	my ($self) = @_;

	$self->new_ids;
	return @{ $self->{failures} };
}

# Waits for the last answers. Returns the number of requests that were sent.
sub stop
{
	my ($self) = @_;

	close $self->{input};
	$self->{run}->finish or croak "the client has failed: $?";
	$self->new_ids;
	return $self->{sent};
}

1;
