# A superuser's DDL on idgen_leases neither crashes the server nor loses a lease.
use strict;
use warnings;

use Scenario;
use Test::More;

my $ALTERED = qr/has been altered/;
my $ADD_NULL = 'ALTER TABLE idgen_leases ALTER holder DROP NOT NULL;
	INSERT INTO idgen_leases SELECT machine_id, NULL, label, layout, valid_from, valid_until,
		displaces, holder_term, layout_term, kind FROM idgen_leases';

sub acquire
{
	my ($holder) = @_;
	return "SELECT machine_id FROM idgen_lease_acquire('$holder', 'default', '1h', machine_id => 5)";
}

automatic_scenario 'another table in its place' => sub {
	my $node = server('main');
	my $first = $node->draw;

	# From 17 on it can name an access method, though it has no storage.
	my %tables = (partitioned => 'TABLE idgen_leases (LIKE aside) PARTITION BY HASH (machine_id)'
		  . ($node->pg_version >= 17 ? ' USING heap' : ''),
		unlogged => 'UNLOGGED TABLE idgen_leases (LIKE aside)',
		generated => 'TABLE idgen_leases (LIKE head, grantor bigint GENERATED ALWAYS AS (1) STORED)');

	$node->sql('CREATE TABLE head (LIKE idgen_leases); ALTER TABLE head DROP grantor');
	for my $kind (sort keys %tables)
	{
		$node->sql("ALTER TABLE idgen_leases RENAME TO aside; CREATE $tables{$kind}");
		$node->refuses('55000', $ALTERED, "$kind: no ID");
		$node->fails(acquire('a'), '55000', $ALTERED, "$kind: no lease");
		$node->sql('DROP TABLE idgen_leases; ALTER TABLE aside RENAME TO idgen_leases');
	}
	cmp_ok($node->draw, '>', $first, 'IDs flow once the table is back');
};

automatic_scenario 'a null in a column that claims to have none' => sub {
	my $node = server('main');
	my $first = $node->draw;

	$node->sql($ADD_NULL);
	$node->fails('ALTER TABLE idgen_leases ALTER holder SET NOT NULL, ADD CHECK (snowflake_next() > 0)',
		'55000', $ALTERED, 'while NOT NULL is verified');

	$node->sql('ALTER TABLE idgen_leases ADD NOT NULL holder NOT VALID') if $node->pg_version >= 18;
	$node->refuses('55000', $ALTERED, 'afterwards');
	$node->sql('DELETE FROM idgen_leases WHERE holder IS NULL');
	cmp_ok($node->draw, '>', $first, 'IDs flow once the row is gone');
};

automatic_scenario 'an index, through which CLUSTER would lose a lease' => sub {
	my $node = server('main');

	$node->sql('CREATE INDEX unkept ON idgen_leases (machine_id)');
	$node->fails(acquire('a'), '55000', qr/has an index/, 'a coordinator');
	$node->sql('DROP INDEX unkept');
	is($node->sql(acquire('a')), 5, 'leases flow once it is dropped');
	isnt($node->machine_id_of($node->draw), 5, 'and the server keeps off that one');
};

# REPACK (CONCURRENTLY) would miss the rows that come meanwhile, as idgen keeps
# them from logical decoding. It needs an index, which stops all grants.
automatic_scenario 'REPACK' => sub {
	my $node = server('main');
	my $first = $node->draw;

  SKIP:
	{
		skip 'REPACK came with PostgreSQL 19', 1 if $node->pg_version->major < 19;

		is($node->sql(acquire('a')), 5, 'a lease is granted');
		like($node->messages_of('REPACK (CONCURRENTLY) idgen_leases'),
			qr/ERROR: .*cannot .* "idgen_leases".*identity/is,
			'the server refuses to repack concurrently');
		$node->sql('REPACK idgen_leases');
		$node->fails(acquire('b'), '55006', qr/leased to another holder/, 'a plain REPACK keeps the lease');
		cmp_ok($node->draw, '>', $first, 'and IDs flow');
	}
};

automatic_scenario 'a copy takes its place while a lease waits' => sub {
	my $node = server('main');
	my $swap = 'ALTER TABLE idgen_leases RENAME TO aside; CREATE TABLE idgen_leases (LIKE aside)';

	like($node->after_commit_of($swap, acquire('a')), qr/^5$/m, 'the lease is granted');
	$node->fails(acquire('b'), '55006', qr/leased to another holder/, 'and is in the new table');
	isnt($node->machine_id_of($node->draw), 5, 'where the server sees it too');
};

automatic_scenario 'its trigger on a view' => sub {
	my $node = server('main');

	$node->draw;
	$node->fails(
		'CREATE VIEW v AS SELECT 1 AS a;
		CREATE TRIGGER t INSTEAD OF INSERT ON v FOR EACH ROW EXECUTE FUNCTION idgen_leases_receive();
		INSERT INTO v VALUES (1)', '39P01', qr/only for a trigger on idgen_leases/, 'an insert');
};

done_testing();
