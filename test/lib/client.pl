# One client of a Load. It repeats a statement, or a request to a URL, until it gets any input.
# It writes the IDs to a file, and prints the SQLSTATE of each call, or "lost".
# A second file gets the time of its longest call.
use strict;
use warnings;

use File::Basename;
use lib dirname(__FILE__);

use Files;
use HTTP::Tiny;
use IO::Select;
use IPC::Open2;
use List::Util 'max';
use Time::HiRes 'time';

my ($connstr, $sql, $id_file) = @ARGV;
my $parent = IO::Select->new(\*STDIN);
my ($pid, $to_psql, $from_psql);
my $http = $connstr =~ /^http:/ && HTTP::Tiny->new(proxy => undef, http_proxy => undef, https_proxy => undef);
my $ids = '';
my $longest_ms = 0;

local $SIG{PIPE} = 'IGNORE';
local $| = 1;

# The test must get its turn among dozens of these.
setpriority 0, 0, 10;

sub disconnect
{
	close $to_psql;
	waitpid $pid, 0;
	undef $pid;
	return;
}

sub send_and_wait
{
	my ($statement) = @_;

	print {$to_psql} "$statement;\n\\echo = :SQLSTATE\n";
	while (my $line = <$from_psql>)
	{
		return $1 if $line =~ /^= (\w{5})/;

		# An error with no SQLSTATE is libpq's own.
		last if $line =~ /^=/;
		$ids .= $line;
	}
	disconnect();
	return 'lost';
}

# A POST, as HTTP::Tiny would send a GET again and so hide a failure.
sub post
{
	my $response = $http->post($connstr, { headers => { Accept => 'text/plain' } });

	return $response->{status} == 599 ? 'lost' : $response->{status} if !$response->{success};
	$ids .= $response->{content};
	return '00000';
}

sub call
{
	if (!$http && !defined $pid)
	{
		$pid = open2($from_psql, $to_psql, 'psql', '-XAtq', '-d', $connstr);
		return 'lost' if send_and_wait('SELECT WHERE false') eq 'lost';
	}
	my $start = time;
	my $sqlstate = $http ? post() : send_and_wait($sql);

	$longest_ms = max($longest_ms, (time - $start) * 1000) if $sqlstate ne 'lost';
	return $sqlstate;
}

# As an application would, it backs off after an error.
my $result = '00000';
until ($parent->can_read($result eq '00000' ? 0.0002 : 0.02))
{
	$result = call();
	print "$result\n";
}
disconnect() if defined $pid;

replace_file($id_file, $ids);
replace_file("$id_file.longest", $longest_ms);
