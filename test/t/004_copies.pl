# Machine IDs on copies, standbys and restored dumps.
use strict;
use warnings;

use IdgenNode;
use PostgreSQL::Test::Utils;
use Test::More;

sub restore
{
	my ($from, $to, $database) = @_;
	my ($dump) = run_command([ 'pg_dump', $from->connstr('postgres') ]);
	return $to->sql($dump, $database);
}

sub move_directory
{
	my ($node) = @_;
	my $data = $node->data_dir;

	$node->stop;
	rename $data, "$data.moved" or die "rename: $!";
	symlink "$data.moved", $data or die "symlink: $!";
	return $node->start;
}

# Automatic, with three machine IDs, so that no pick is right by luck.
my $small = "idgen.layout = 'default machine=2'";
my $primary =
  IdgenNode->create('primary', allows_streaming => 1, conf => $small);
my %holder_of = ($primary->next_machine_id => 'primary');
my ($first) = keys %holder_of;

my $standby = $primary->copy('standby', has_streaming => 1);
$standby->refuses('25006', qr/standby/, 'a standby');
like($standby->status('detail'), qr/would take a machine ID of its own/,
	'it tells what promotion would do');
is( $standby->sql(
		'SELECT machine_id, uuid_v4_opaque() IS NOT NULL
		 FROM snowflake_decode(' . $primary->next_id . ')'),
	"$first|t",
	'it reads IDs and makes UUIDs');
$standby->promote;
$holder_of{ $standby->next_machine_id } = 'standby';

my $restored = IdgenNode->create('restored', allows_streaming => 1,
	conf => $small);
restore($standby, $restored);
$holder_of{ $restored->next_machine_id } = 'restored';
is(join(',', sort keys %holder_of),
	'0,1,2', 'a promoted standby and its dump take free machine IDs');
is($primary->next_machine_id, $first, 'the original keeps its own');
like($restored->status('free_machine_ids, detail'),
	qr/^0\|.*Few machine IDs are free/, 'the status warns');
$standby->stop;
$primary->stop;

my $fourth = $restored->copy('fourth');
$fourth->refuses('55000', qr/no machine ID is free/, 'a fourth server');
is($fourth->sql("SELECT idgen_take_over($first)"), $first, 'it takes one over');
is($fourth->next_machine_id, $first, 'and uses it');
$_->stop for $restored, $fourth;

# One directory never runs out.
my $mover = IdgenNode->create('mover', conf => $small);
my @used = map { $mover->sql('SELECT idgen_switch_machine_id()') } 1 .. 3;
$mover->next_id;
move_directory($mover);
isnt($mover->next_machine_id, $used[-1], 'a moved server reuses one it left');
$mover->stop;

# Pinned.
$primary = IdgenNode->create('pinned', allows_streaming => 1,
	conf => 'idgen.machine_id = 7');
$primary->sql('CREATE DATABASE other TEMPLATE postgres');
is($primary->next_machine_id($_), 7, "the pin is taken in $_")
  for qw(postgres other);

move_directory($primary);
is($primary->next_machine_id, 7, 'a moved server keeps its pin');
ok($primary->log_contains(qr/LOG:  idgen keeps machine ID 7 although/),
	'with a line in the log');

my $staging = $primary->copy('staging');
$staging->refuses('55000', qr/held by another server.*"pinned"/s, 'a copy');
like(
	$staging->messages_of('SELECT snowflake_next()'),
	qr/HINT:.*ALTER SYSTEM SET idgen.machine_id.*idgen_take_over/,
	'the hint offers a new machine ID first');
$staging->configure(machine_id => 8);
is($staging->next_machine_id, 8, 'which works');
$staging->stop;

$standby = $primary->copy('successor', has_streaming => 1);
like($standby->status('detail'), qr/would be refused.*idgen_take_over/,
	'a pinned standby tells that promotion would be refused');
$primary->stop;
$standby->promote;
$standby->refuses('55000', qr/held by another server/, 'after promotion');
my $rows = $standby->sql('SELECT count(*) FROM idgen_leases');
is($standby->sql('SELECT idgen_take_over()'), 7, 'a take-over');
is($standby->sql('SELECT count(*) FROM idgen_leases'), $rows + 1, 'is a row');
$standby->crash_and_start;
is($standby->next_machine_id('other'), 7, 'and covers every database');

# A dump that names another holder stops sessions that are running already.
$primary->start;
my $session = $primary->background_psql('postgres', on_error_stop => 0);
$session->query('SELECT snowflake_next()');
restore($standby, $primary);
is($session->query("SELECT snowflake_next();\n\\echo :SQLSTATE"),
	'55000', 'a running session hears of restored rows');
$session->quit;
$primary->refuses('55000', qr/held by another/, 'in every database', 'other');
$primary->stop;

# A dump knows its layout, and stops only the database that it is in.
my $twitter = IdgenNode->create('twitter',
	conf => "idgen.layout = twitter\nidgen.machine_id = 9");
$twitter->sql('CREATE DATABASE restored');
restore($standby, $twitter, 'restored');
$twitter->refuses('55000', qr/idgen_accept_layout/, 'another layout', 'restored');
is($twitter->next_machine_id, 9, 'other databases go on');
$twitter->sql('SELECT idgen_accept_layout()', 'restored');
is($twitter->next_machine_id('restored'), 9, 'until it is accepted');

done_testing();
