# Clocks that step, and the two ends of a layout.
use strict;
use warnings;

use IdgenNode;
use PostgreSQL::Test::Utils;
use Test::More;

my $YEAR = 365 * 86400;
my $node = IdgenNode->create('main', fake_clock => 1);
my $last = $node->next_id;

sub goes_on_ascending
{
	my ($name, $settings) = @_;
	my $id = $node->sql(($settings // '') . 'SELECT snowflake_next()');
	cmp_ok($id, '>', $last, $name);
	return $last = $id;
}

# An hour back is past the limit, unless the session raises it.
$node->step_clock(-3600);
$node->refuses('55006', qr/clock is behind.*idgen_switch_machine_id/s,
	'an hour back');
$node->messages_of('SELECT snowflake_next()') for 1 .. 3;
is($node->status('clock_steps_back, refusals, last_id'),
	"1|4|$last", 'one step and each refusal are counted');
cmp_ok(
	scalar(() = slurp_file($node->logfile) =~ /LOG:  idgen .* clock/g),
	'<', 4, 'the log is rate-limited');
ok($node->log_contains(qr/LOG:  idgen saw the clock step back by 3\d{3}\./),
	'the log has the size of the step');
ok($node->sql('SELECT uuid_v4_opaque()'), 'UUIDs need no clock');

my $patient = "SET idgen.max_clock_wait = '2h';";
like(
	$node->sql("$patient SELECT state, detail FROM idgen_status"),
	qr/^waiting\|.*clock is behind/,
	'the status uses the limit of its session');
like(
	$node->messages_of(
		"$patient SET statement_timeout = '50ms'; SELECT snowflake_next()"),
	qr/ERROR:  57014/,
	'a wait obeys statement_timeout');

my $waiter = $node->background_psql('postgres');
$waiter->query_until(qr/started/,
	"$patient\n\\echo started\nSELECT snowflake_next() > $last;\n");
ok( $node->poll_query_until(
		'postgres',
		"SELECT count(*) = 1 FROM pg_stat_activity
		 WHERE wait_event_type = 'Extension'"),
	'a wait shows as a wait event');
$node->step_clock(3600);
is($waiter->query(''), 't', 'the wait ends when the clock is put right');
$waiter->quit;
is($node->status("time_waited > '0'"), 't', 'the time is counted');

$node->step_clock(-0.5);
goes_on_ascending('half a second back is waited out');

# A lead lets IDs run ahead of the clock instead.
$node->configure(max_clock_lead => '10min');
$node->step_clock(-300);
goes_on_ascending('within the lead there is no wait',
	'SET idgen.max_clock_wait = 0;');
$node->step_clock(300);
$node->configure(max_clock_lead => undef);
goes_on_ascending('the lead is taken away again');

# The horizon remembers what memory has lost.
$node->stop('immediate');
$node->step_clock(-3600);
$node->start;
$node->refuses('55006', qr/clock is behind/, 'set back across a crash');
is($node->status('clock_steps_back'), 1, 'that step is counted too');
$node->step_clock(3600);
goes_on_ascending('IDs flow when the clock is right');

# A year forward and back again.
for my $pin (undef, 7)
{
	my $mode = $pin ? 'pinned' : 'automatic';
	$node->stop;
	$node = IdgenNode->create($mode, fake_clock => 1,
		conf => 'idgen.machine_id = ' . ($pin ? 6 : -1));
	$node->next_id;

	# The server's settings now carry a time from the future.
	$node->step_clock($YEAR);
	$node->configure(machine_id => $pin);
	like(
		$node->messages_of('SELECT snowflake_next()'),
		qr/WARNING: .* clock leapt forward by 3153\d{4} s/,
		"$mode: a leap gives a warning");
	is($node->status('clock_steps_forward'), 1, "$mode: and counts");
	my $spoilt = $node->next_machine_id;

	$node->step_clock(-$YEAR);
	$node->refuses('55006', qr/idgen_switch_machine_id/, "$mode: back again");
	if ($pin)
	{
		like(
			$node->messages_of('SELECT idgen_switch_machine_id()'),
			qr/ERROR:  55000: cannot switch away from pinned machine ID 7/,
			'a pin must change first');
		$node->configure(machine_id => 8);
		$node->refuses('55006', qr/clock is behind/, 'a new pin alone');
	}
	my $fresh = $node->sql('SELECT idgen_switch_machine_id()');
	isnt($fresh, $spoilt, "$mode: the switch takes another machine ID");
	$node->crash_and_start;
	is($node->next_machine_id, $fresh, "$mode: IDs flow, after a crash too");
}
$node->configure(machine_id => 7);
$node->sql('SELECT idgen_switch_machine_id()');
$node->refuses('55006', qr/clock is behind/, 'the spoilt machine ID');
$node->stop;

# 2^35 milliseconds are 398 days, and they begin tomorrow.
my $epoch_ms = (time + 86400) * 1000;
$node = IdgenNode->create('short', fake_clock => 1,
	conf => "idgen.layout = 'epoch=$epoch_ms time=35'");
$node->refuses('55000', qr/before the layout's epoch/, 'before the epoch');
$node->step_clock(2 * 86400);
is($node->status("state, detail ~ 'runs out'"), 'ready|f', 'a young layout');
$node->step_clock($YEAR);
is($node->status("state, detail ~ 'runs out'"), 'ready|t', 'its last year');
cmp_ok($node->next_id, '<', 2**57, 'an ID fits the layout');
$node->step_clock($YEAR);
$node->refuses('2200H', qr/past the end of the layout/, 'past the end');

done_testing();
