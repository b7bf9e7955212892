# The releases in test/upgrade/releases, and the database that each one stores.
package Releases;

use strict;
use warnings;

use Exporter 'import';
use File::Basename;
use PostgreSQL::Test::Utils;
use Test::More;
use version;

our @EXPORT = qw(releases release_file why_unbuildable rows_of interface_of check_database
  check_order @ORDERED);

# The columns of the table "keys" whose values ascend.
our @ORDERED = qw(id typed later ticket hlc lamport ordered ulid);

# The oldest first.
sub releases
{
	my @releases = sort { version->parse($a) <=> version->parse($b) }
	  map { basename $_ } glob 'test/upgrade/releases/*';
	return @releases ? @releases : die 'found no release';
}

sub release_file
{
	my ($release, $name) = @_;
	return slurp_file("test/upgrade/releases/$release/$name");
}

# Returns nothing if Installation can build the release for this server.
sub why_unbuildable
{
	my ($release) = @_;
	my ($commit, $newest) = map { release_file($release, $_) =~ s/\n//r } qw(commit newest_postgres);
	my ($server) = (run_command([qw(pg_config --version)]))[0] =~ /(\d+)/;

	return "$release does not build for PostgreSQL $server" if $server > $newest;
	return "$release is built from commit $commit, which is not in this checkout's git history"
	  if !-d "test/upgrade/releases/$release/source";
	return;
}

sub rows_of
{
	my ($node, $database) = @_;
	return $node->sql(
		'SELECT * FROM keys ORDER BY id; SELECT tableoid::regclass, * FROM events ORDER BY id;
		 SELECT * FROM adopted ORDER BY id; SELECT * FROM summary', $database);
}

sub interface_of
{
	my ($node, $database) = @_;
	return [ split /\n/, $node->sql(slurp_file('sql/interface.sql'), $database) ];
}

# Inserts rows, and checks that in these columns each is above all earlier ones.
# Their Snowflake IDs enter the ledger.
sub check_order
{
	my ($node, $database, $name, @columns) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	my $fallen = join ', ',
	  map { "(SELECT '$_' FROM added JOIN keys ON added.$_ <= keys.$_ LIMIT 1)" } @columns;
	my ($got, $ids) = split /\|/, $node->sql(
		"WITH added AS (INSERT INTO keys SELECT FROM generate_series(1, 20) RETURNING *)
		 SELECT concat_ws(' ', $fallen), string_agg(concat_ws(' ', id, typed, later), ' ') FROM added", $database);

	$node->note_ids(split ' ', $ids);
	return is($got, '', "$name: new values are above the rows' in @columns");
}

# After an upgrade: indexes find the old rows, and the defaults make new ones.
sub check_database
{
	my ($node, $database, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	my $count = $node->sql('SELECT count(*) FROM keys', $database);

	for my $column (qw(typed ulid version layout))
	{
		is( $node->sql(
				"SET enable_seqscan = off; SELECT count(*) FROM keys wanted
				 WHERE (SELECT true FROM keys WHERE $column = wanted.$column LIMIT 1)", $database),
			$count,
			"$name: an index finds each $column");
	}
	is( $node->sql(
			'CREATE EXTENSION IF NOT EXISTS amcheck;
			 SELECT count(bt_index_check(indexrelid, heapallindexed => true)) > 10
			 FROM pg_index JOIN pg_class ON oid = indexrelid
			 WHERE indrelid = \'keys\'::regclass AND pg_indexam_has_property(relam, \'can_unique\')', $database),
		't',
		"$name: the B-trees are sound");
	is( $node->sql(
			'SELECT bool_and(snowflake_from_base62(code) = id AND snowflake_from_base32(short_code) = id) FROM keys',
			$database),
		't',
		"$name: text forms decode");
	is( $node->sql(
			'WITH new AS (INSERT INTO keys SELECT FROM generate_series(1, 500) RETURNING *)
			 SELECT count(*) FROM new WHERE id > (SELECT max(id) FROM keys) AND ticket > (SELECT max(ticket) FROM keys);
			 INSERT INTO events (key_id) SELECT max(id) FROM keys RETURNING tableoid::regclass;
			 INSERT INTO adopted DEFAULT VALUES RETURNING id > 2^32', $database),
		"500\nnew_events\nt",
		"$name: every default works");
	return;
}

1;
