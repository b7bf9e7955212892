# Asks a loopback port for IDs at a steady rate, until its input ends. It prints a
# line for each request: the ID, or why there is none. No request is sent twice.
#
# A request that is due does not wait for earlier answers, but opens a connection
# if none is idle. Otherwise an outage would hold back the requests that it fails.
use strict;
use warnings;

use IO::Select;
use IO::Socket::INET;
use Time::HiRes qw(clock_gettime CLOCK_MONOTONIC);

my ($port, $rate, $timeout) = @ARGV;

# Below the usual limit on open files. Beyond it, requests are late but still sent.
my $MAX_BUSY = 400;

my @REQUESTS = (
	"GET /api/v1/new HTTP/1.1\r\nHost: ids\r\n\r\n",
	"POST /api/v1/new HTTP/1.1\r\nHost: ids\r\nContent-Type: application/json\r\nContent-Length: 2\r\n\r\n{}");

my $watched = IO::Select->new(\*STDIN);
my (@idle, %busy);

local $SIG{PIPE} = 'IGNORE';
STDOUT->autoflush(1);

sub now
{
	return clock_gettime(CLOCK_MONOTONIC);
}

sub finish
{
	my ($socket, $outcome, $keeps_alive) = @_;

	print "$outcome\n";
	$watched->remove($socket);
	delete $busy{$socket};
	push @idle, $socket if $keeps_alive;
	return;
}

# Connections take turns, so that none is closed for being idle.
sub send_request
{
	my ($request) = @_;
	my $socket = shift(@idle) // IO::Socket::INET->new("127.0.0.1:$port");

	return print "cannot connect: $!\n" if !$socket;
	$busy{$socket} = { socket => $socket, answer => '', deadline => now() + $timeout };
	$watched->add($socket);
	syswrite $socket, $request or finish($socket, "cannot send: $!");
	return;
}

sub receive
{
	my ($socket) = @_;
	my $answer = \$busy{$socket}{answer};

	sysread $socket, $$answer, 4096, length $$answer
	  or return finish($socket, 'the connection ended after ' . length($$answer) . ' bytes');

	my ($head, $body) = split /\r\n\r\n/, $$answer, 2;
	my ($length) = $head =~ /^content-length: (\d+)/mi;
	return if !defined $body || length $body < ($length // 0);

	my ($id) = $head =~ m{\AHTTP/1\.1 200 } ? $body =~ /\A\{"id": "(\d+)"/ : ();
	return finish($socket, $id // "$head $body" =~ s/\s+/ /gr, $head !~ /^connection: close/mi);
}

my ($began, $sent) = (now(), 0);
while ($watched->count)
{
	# At random, or a round robin of two would give each service only one method.
	while ($watched->exists(\*STDIN) && $sent < (now() - $began) * $rate && keys %busy < $MAX_BUSY)
	{
		send_request($REQUESTS[ rand @REQUESTS ]);
		$sent++;
	}
	for my $handle ($watched->can_read(0.01))
	{
		$handle == \*STDIN ? $watched->remove($handle) : receive($handle);
	}
	finish($_->{socket}, 'no answer') for grep { $_->{deadline} < now() } values %busy;
}
print "sent $sent\n";
