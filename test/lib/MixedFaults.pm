# Restarts, crashes, promotions, restores and clock steps in a seeded order,
# under constant INSERTs. IDGEN_SEED, IDGEN_FAULTS (a count) and IDGEN_KINDS (a
# pattern) choose another run.
#
# It also reports the longest INSERT, beside that into a table with a serial key.
# That depends on what else the machine is doing, so nothing is asserted of it.
package MixedFaults;

use strict;
use warnings;

use Exporter 'import';
use List::Util qw(shuffle sum);
use PostgreSQL::Test::Utils;
use Scenario;
use Test::More;

our @EXPORT = qw(mix_faults);

my $SEED = $ENV{IDGEN_SEED} // 1;
my $CONF = "fsync = on\nrestart_after_crash = on";

# Clients reach the current primary through a link to its socket.
my $address = PostgreSQL::Test::Utils::tempdir_short();
my $socket = "$address/.s.PGSQL.5432";
my $server_count = 0;

sub send_clients_to
{
	my ($node) = @_;

	symlink $node->host . '/.s.PGSQL.' . $node->port, $socket or die "symlink: $!";
	return $node;
}

sub pick
{
	my @items = @_;
	return $items[ rand @items ];
}

# Within a day of the true time, but for a clock that has not been set.
sub step_clock
{
	my ($node) = @_;

	$node->clock->set(pick(1_000_000_000, map { (time - $_, time + $_) } 0, 0.01, 1.05, 60, 3600));
	return $node;
}

# Each takes the primary and a maker of servers to restore into, and returns the next primary.
my %FAULTS = (
	'a clock step' => \&step_clock,
	'a restart' => sub {
		my ($node) = @_;
		$node->stop;
		step_clock($node)->start;
		return $node;
	},
	'kill -9' => sub {
		my ($node) = @_;
		$node->kill_and_wait(everything => 1);
		step_clock($node)->start;
		return $node;
	},
	'a promotion' => sub {
		my ($old) = @_;
		my $new = $old->copy('server' . ++$server_count . '_', has_streaming => 1, fake_clock => 1);

		$old->wait_for_catchup($new);
		$old->stop;
		unlink $socket;
		step_clock($new)->promote;
		return send_clients_to($new);
	},
	'a restore' => sub {
		my ($old, $blank_server) = @_;
		my $new = $blank_server->('server' . ++$server_count . '_', fake_clock => 1, conf => $CONF);

		unlink $socket;
		$old->restart;
		$new->restore_dump_of($old);
		$old->stop;
		return send_clients_to(step_clock($new));
	});

# Both functions take the arguments of Scenario's server().
sub mix_faults
{
	my ($usual_count, $server, $blank_server) = @_;
	my $fault_count = $ENV{IDGEN_FAULTS} // $usual_count;
	my $node = send_clients_to($server->('first', fake_clock => 1, conf => $CONF));

	$node->sql(
		'CREATE TABLE snowflakes (id bigint PRIMARY KEY DEFAULT snowflake_next());
		 CREATE TABLE serials (id bigserial PRIMARY KEY)');
	my ($load, $baseline) =
	  map { load($node, address => "host=$address port=5432", sql => [$_]) }
	  'INSERT INTO snowflakes DEFAULT VALUES RETURNING id', 'INSERT INTO serials DEFAULT VALUES';

	# Each kind comes once before any comes again.
	note "seed $SEED";
	srand $SEED;
	my @kinds = grep { $_ =~ ($ENV{IDGEN_KINDS} // qr/^/) } sort keys %FAULTS;
	my @faults = (map { shuffle @kinds } 1 .. $fault_count)[ 0 .. $fault_count - 1 ];
	for my $fault (@faults)
	{
		$load->wait_for_ids(50);
		note $fault;
		$node = $FAULTS{$fault}->($node, $blank_server);
	}
	$load->wait_for_ids(50);

	is($load->stop, grep({ !/clock/ } @faults) ? 'lost' : '', 'clients only lose connections, and their IDs rise');
	$baseline->stop;
	my $count = sum map { scalar @$_ } $load->ids;
	cmp_ok($node->sql('SELECT count(*) FROM snowflakes'), '>=', $count, 'the table has every row');
	diag sprintf '%d faults, %d INSERTs, %d failed calls; the longest took %.1f ms, and %.1f ms with a serial key',
	  $fault_count, $count, $load->failures, $load->longest_ms, $baseline->longest_ms;
	return;
}

1;
