# The SQL in the manual of 0.1.0 still runs and gives the rows that it shows,
# both on a new extension and on one that was updated from 0.1.0. So do its
# queries for monitoring, and all that its reference lists is still there.
use strict;
use warnings;

use Fleet qw(conninfo_of wait_for_lease);
use IdgenNode;
use Installation;
use Manual qw(code_blocks);
use PostgreSQL::Test::Utils;
use Releases;
use Test::More;

my $SOURCE = 'test/upgrade/releases/0.1.0/source';

plan skip_all => "0.1.0 is not in this checkout's git history" if !-d $SOURCE;

# The clause that CREATE EXTENSION gets, and what follows it.
my %EXTENSIONS = (new => ';', updated => " VERSION '0.1.0-manual'; ALTER EXTENSION idgen UPDATE;");

# What a section takes for granted, as SQL or as a function that is given the server.
my %FIXTURES = (
	'After a crash' => 'CREATE TABLE documents AS SELECT lamport_next() AS version',
	'1. Choose the epoch' => 'CREATE ROLE shop_owner; CREATE ROLE shop_app; CREATE ROLE shop_reports;'
	  . slurp_file("$SOURCE/test/lib/shop.sql"),
	'Leaving' => \&wait_for_lease,
	'Setting up' => \&make_key,
	'With a coordinator' => 'CREATE ROLE idgen_keeper; CREATE ROLE app');

# How a line of that release's expected/interface.out may read today, under the
# words in which the changelog tells of it. "…" stands for any text.
my %CHANGES = (
	'`idgen_leases` is now a view' => sub {
		s/^(column of idgen_leases.*) not null$/$1/ or s/^table (idgen_leases: )(.*)/view $1…$2…/;
	},
	'the schema `idgen_catalog`' => sub { s/^extension .*/extension idgen …: dumps {idgen_catalog.…}/ },
	"owner of the coordinator's database" =>
	  sub { s/^(function idgen_lease_.*)no grants$/$1security definer, execute to pg_database_owner/ },
	'`idgen_status` has more columns' => sub { s/^function idgen_status\(.*\K(?=\) -> record)/, …/ },
	'`idgen.sequence_start = zero`' => sub { s/^setting idgen.sequence_start: enum, default '\Kzero/random/ });

sub blocks_of
{
	my ($page, $language) = @_;
	return grep { $_->{language} eq $language } code_blocks("$SOURCE/$page");
}

sub make_key
{
	my ($node) = @_;
	my ($command) = blocks_of('docs/masking.md', 'sh');

	return system_or_bail('sh', '-c', "cd \"\$0\" && $command->{code}", $node->data_dir);
}

# Comments on the lines right below a statement are its rows. psql prints them
# again after its own, so each such result must appear twice.
sub run_block
{
	my ($node, $script, $name) = @_;
	my $reloads = $script =~ /pg_reload_conf/;
	my $loaded = $reloads && $node->sql('SELECT pg_conf_load_time()');
	my $conninfo = conninfo_of($node);
	my @results;

	$script =~ s/'host=[^']*'/'$conninfo'/g;
	$script =~ s{;(?: +--.*)?\n\K(?:-- .*\n)+}{
		push @results, $& =~ s/^-- //mgr;
		"\\echo result $#results has :ROW_COUNT rows\n"
	}ge;

	my ($status, $output, $errors) = $node->psql('postgres', $script, extra_params => [ '--field-separator', ' | ' ]);

	ok($status == 0 && $errors !~ /WARNING/, "$name runs") or return diag $errors;
	while (my ($number, $rows) = each @results)
	{
		my $count = $rows =~ tr/\n//;
		like($output, qr/^\Q$rows\Eresult $number has $count rows$/m, "$name gives the rows that it shows");
	}
	$node->wait_for_sql("SELECT pg_conf_load_time() <> '$loaded'") if $reloads;
	return;
}

sub start_server
{
	my ($name) = @_;
	my $node = IdgenNode->create($name =~ s/\W/_/gr, empty => 1);

	$node->start;
	return $node;
}

sub run_page
{
	my ($page, $kind, $common) = @_;

	# Only the suite "services" installs pg_partman.
	my @blocks = grep { $_->{heading} ne 'With pg_partman' } blocks_of($page, 'sql') or return;
	my $all_sql = join '', map { $_->{code} } @blocks;
	my $node = $all_sql =~ /^ALTER SYSTEM/m ? start_server("${kind}_$page") : $common;
	my %fixtures = %FIXTURES;

	$node->sql("CREATE EXTENSION idgen$EXTENSIONS{$kind}") if $all_sql !~ /^CREATE EXTENSION idgen\b/m;
	for my $block (@blocks)
	{
		if (my $fixture = delete $fixtures{ $block->{heading} })
		{
			ref $fixture ? $fixture->($node) : $node->sql($fixture);
		}
		run_block(
			$node,
			$block->{code} =~ s/^CREATE EXTENSION idgen\b[^;]*\K;/$EXTENSIONS{$kind}/mr,
			"$kind: $page:$block->{line}");
	}
	run_monitoring_queries($node, $kind) if $page eq 'docs/fleets.md';
	return $node == $common ? $node->sql('DROP SCHEMA public CASCADE; CREATE SCHEMA public') : $node->stop('immediate');
}

# That page leaves a server that is both a member and a coordinator, so every query has a row.
sub run_monitoring_queries
{
	my ($node, $kind) = @_;
	my %queries = slurp_file("$SOURCE/monitoring/queries.yaml") =~ /^(\w+):\n.*\n  query: \|\n((?: {4}.*\n)+)/mg;

	ok(keys %queries > 1, "$kind: there are queries for monitoring");
	$node->sql('CREATE ROLE prometheus');
	isnt($node->sql("SET ROLE prometheus; $queries{$_}"), '', "$kind: the query $_ has a row") for sort keys %queries;
	return;
}

# PL/pgSQL needs INOUT where C could have an argument and a result of one name.
# Callers cannot tell the two apart, so this lists arguments first, then results.
sub as_called
{
	my ($line) = @_;
	my ($head, $list, $tail) = $line =~ /^(function \w+\()(.*)(\) -> .*)/ or return $line;
	my @parameters = split /, /, $list;
	my @arguments = map { s/^INOUT //r } grep { !/^OUT / } @parameters;
	my @results = map { s/^INOUT/OUT/r =~ s/ DEFAULT .*//r } grep { /^(IN)?OUT / } @parameters;

	return $head . join(', ', @arguments, @results) . $tail;
}

# releases.pl shows that an updated extension has the same interface as a new one.
sub check_interface
{
	my $today = join "\n", map { as_called($_) } @{ interface_of(IdgenNode->create('interface')) };
	my $changelog = slurp_file('CHANGELOG.md') =~ s/\s+/ /gr;
	my @lines = grep { !/^\\set/ } split /\n/, slurp_file("$SOURCE/expected/interface.out");

	for my $words (sort keys %CHANGES)
	{
		my $changed = grep { $CHANGES{$words}->() } @lines;
		ok($changed && index($changelog, $words) >= 0, "the changelog says: $words");
	}
	my @lost = grep { my $pattern = join '.*', map { quotemeta } split /…/, $_, -1; $today !~ /^$pattern$/m } @lines;
	return is(join("\n", @lost), '', 'nothing else has changed in the ' . @lines . ' lines of the interface');
}

install_script('0.1.0-manual', release_file('0.1.0', 'install.sql'));
install_script('0.1.0-manual--0.1.0', '');

for my $kind (sort keys %EXTENSIONS)
{
	# It serves all pages that change no setting.
	my $common = start_server($kind);

	run_page($_, $kind, $common) for map { s{^\Q$SOURCE\E/}{}r } "$SOURCE/README.md", glob "$SOURCE/docs/*.md";
	$common->stop('immediate');
}
check_interface();

done_testing();
