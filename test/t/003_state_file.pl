# The state file: restarts, damage, loss, and writes that fail.
use strict;
use warnings;

use IdgenNode;
use PostgreSQL::Test::Utils;
use Test::More;

sub overwrite
{
	my ($path, $bytes) = @_;
	open my $out, '>:raw', $path or die "open: $!";
	print {$out} $bytes;
	close $out or die "close: $!";
	return;
}

my $node = IdgenNode->create('main', conf => 'fsync = on');
my $file = $node->state_file;

is( $node->status('state, machine_id, last_id, horizon, ids_issued'),
	'ready||||0', 'the status answers before the first ID');
ok(!-e $file, 'and writes nothing');

my $machine_id = $node->next_machine_id;
is($node->status('horizon > snowflake_time(last_id)'), 't', 'a horizon is set');

# The lead of the horizon is no clock fault.
my $horizon = $node->sql('SELECT snowflake_next() \gset
	SELECT horizon FROM idgen_status');
$node->crash_and_start;
is( $node->sql(
		"SET idgen.max_clock_wait = 0;
		 SELECT created_at >= '$horizon', machine_id
		 FROM snowflake_decode(snowflake_next())"),
	"t|$machine_id",
	'a restart begins at the horizon, under the same machine ID');
is($node->status('clock_steps_back, refusals'), '0|0', 'with no alarm');

my $good = slurp_file($file);
$node->poll_query_until('postgres', 'SELECT now() > horizon FROM idgen_status')
  or die 'the horizon did not pass';
is(slurp_file($file), $good, 'an idle server writes nothing');

# The horizon has passed, so the next ID needs a write.
chmod 0500, $node->data_dir . '/idgen' or die "chmod: $!";
$node->refuses('42501', qr/could not write.*Permission denied/, 'no access');
chmod 0700, $node->data_dir . '/idgen' or die "chmod: $!";
is($node->status('state'), 'ready', 'the status sees the repair');

symlink '/dev/full', "$file.tmp" or die "symlink: $!";
like(
	$node->messages_of('SELECT snowflake_next()'),
	qr/ERROR:  53100: could not write.*HINT:/s,
	'a full disk is an error');
like($node->status('state, detail'),
	qr/^refusing\|.*last write/, 'which the status remembers');
is(slurp_file($file), $good, 'the previous record is whole');
unlink "$file.tmp" or die "unlink: $!";
ok( $node->poll_query_until(
		'postgres', "SELECT state = 'ready' FROM idgen_status"),
	'but not for ever');

overwrite("$file.tmp", substr $good, 0, 40);
is($node->next_machine_id, $machine_id, 'IDs flow again, past a torn write');

# Damage is never a fresh start.
$good = slurp_file($file);
my %damage = (
	'empty' => '',
	'truncated' => substr($good, 0, -1),
	'one bit flipped' => $good ^ ("\0" x 70 . "\1"));
for my $name (sort keys %damage)
{
	overwrite($file, $damage{$name});
	$node->refuses('XX001', qr/is damaged/, $name);
}
is($node->sql('SELECT snowflake_time(0) < now()'), 't', 'reading still works');

overwrite($file, $good ^ ("\0" x 11 . "\3"));
$node->refuses('55000', qr/newer format/, 'format 2');

my $last = $node->status('last_id');
unlink $file or die "unlink: $!";
cmp_ok($node->next_id, '>', $last, 'removing the file is the way out');
isnt($node->next_machine_id, $machine_id, 'under another machine ID');

$machine_id = $node->next_machine_id;
$node->sql('DROP EXTENSION idgen; CREATE EXTENSION idgen');
is($node->next_machine_id, $machine_id, 'DROP EXTENSION leaves the file');

# A pinned server does not guess, even in a session that has checked already.
$node->configure(machine_id => 1023);
my $session = $node->background_psql('postgres', on_error_stop => 0);
$session->query('SELECT snowflake_next()');
unlink $file or die "unlink: $!";
is( $session->query(
		"SELECT count(*) FROM (SELECT snowflake_batch(50000000)) x;\n"
		  . '\echo :SQLSTATE'),
	'55000',
	'the next move of the horizon notices the loss');
$session->quit;
$node->restart;
$node->refuses('55000', qr/how far machine ID 1023/, 'pinned, file gone');
is($node->sql('SELECT idgen_take_over()'), 1023, 'a take-over is the way out');
is($node->next_machine_id, 1023, 'IDs flow again');

done_testing();
