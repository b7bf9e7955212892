# One client of a Load. It repeats a statement until it gets any input.
# It writes the IDs to a file, and prints the SQLSTATE of each call, or "lost".
use strict;
use warnings;

use IO::Select;
use IPC::Open2;

my ($connstr, $sql, $id_file) = @ARGV;
my $parent = IO::Select->new(\*STDIN);
my ($pid, $to_psql, $from_psql);
my $ids = '';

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

sub call
{
	$pid //= open2($from_psql, $to_psql, 'psql', '-XAtq', '-d', $connstr);
	print {$to_psql} "$sql;\n\\echo = :SQLSTATE\n";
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

# As an application would, it backs off after an error.
my $result = '00000';
until ($parent->can_read($result eq '00000' ? 0.0002 : 0.02))
{
	$result = call();
	print "$result\n";
}
disconnect() if defined $pid;

open my $out, '>', $id_file or die "open $id_file: $!";
print {$out} $ids;
close $out or die "close $id_file: $!";
