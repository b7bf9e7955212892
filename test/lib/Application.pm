# A project that uses a framework: a skeleton from test/frameworks/, with the
# files of docs/clients.md in it. It has a server of its own, where it is the
# role "app", which may create databases and is no superuser.
#
# Each skeleton has a program that gets the keys of a customer, an order and a
# parcel. It saves three such rows with generated keys, and three with the given
# ones. Then it finds each parcel by its key, follows it to its order and its
# customer, and prints the three keys as psql -At would.
package Application;

use strict;
use warnings;

use Cwd 'abs_path';
use File::Basename 'dirname';
use File::Path 'make_path';
use Files;
use IdgenNode;
use Manual 'example_files';
use PostgreSQL::Test::Utils;
use Test::More;

# A double holds neither number.
my @KEYS = qw(9007199254740993 9223372036854775807 01ARZ3NDEKTSV4RRFFQ69G5FAV);

# The framework's tables have the names in "tables", if it gives them its own.
sub new
{
	my ($class, $skeleton, %options) = @_;
	my $self = bless {
		node => IdgenNode->create('main', empty => 1),
		folder => abs_path(PostgreSQL::Test::Utils::tempdir()) . "/$skeleton",
		tables => $options{tables} // [qw(customers orders parcels)]
	}, $class;

	$self->{node}->start;
	$self->{node}->sql('CREATE ROLE app LOGIN CREATEDB; CREATE DATABASE shop OWNER app');
	system_or_bail('cp', '-R', "test/frameworks/$skeleton", $self->{folder});
	symlink abs_path('test/clients/node_modules'), $self->path('node_modules') or die "symlink: $!";
	return $self;
}

sub path
{
	my ($self, $file) = @_;
	return "$self->{folder}/$file";
}

# Writes the files under a heading of the manual: those named, or else all.
sub copy_from_manual
{
	my ($self, $heading, @files) = @_;
	my %examples = example_files('clients', $heading);

	for my $file (@files ? @files : keys %examples)
	{
		make_path(dirname($self->path($file)));
		replace_file($self->path($file), $examples{$file} // die "'$heading' has no file $file");
	}
	return;
}

sub sql
{
	my ($self, $sql, $database) = @_;
	return $self->{node}->sql("SET SESSION AUTHORIZATION app; $sql", $database // 'shop');
}

# Names the server's layout in the Snowflake defaults of the tables, and copies
# what PostgreSQL makes of that into a file.
sub name_layout
{
	my ($self, $file) = @_;
	my ($customers, $orders) = @{ $self->{tables} };

	$self->sql("ALTER TABLE $_ ALTER id SET DEFAULT snowflake_next('default')") for $customers, $orders;
	my $stored = $self->sql("SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE adrelid = '$orders'::regclass");
	return replace_file($self->path($file), slurp_file($self->path($file)) =~ s/snowflake_next\(\)/$stored/gr);
}

sub databases
{
	my ($self) = @_;
	return $self->sql("SELECT string_agg(datname, ' ' ORDER BY datname) FROM pg_database "
		  . "WHERE datdba = 'app'::regrole", 'postgres');
}

# Returns whether the command succeeded, and its output with its errors.
sub attempt
{
	my ($self, @command) = @_;
	my ($host, $port) = ($self->{node}->host, $self->{node}->port);
	my $output;

	local @ENV{qw(PGHOST PGPORT PGUSER PGDATABASE)} = ($host, $port, 'app', 'shop');
	local $ENV{DATABASE_URL} = "postgresql://app\@localhost:$port/shop?host=$host";
	my $succeeded = IPC::Run::run(
		\@command, '<' => \undef, '>&' => \$output,
		init => sub { chdir $self->{folder} or die "chdir: $!" },
		IPC::Run::timeout($PostgreSQL::Test::Utils::timeout_default));

	return $succeeded, $output;
}

# Tests that the command succeeds, and returns its output.
sub run
{
	my ($self, @command) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	my ($succeeded, $output) = $self->attempt(@command);

	ok($succeeded, join(' ', map { s{^.*/\.?bin/}{}r } @command)) or diag $output;
	return $output;
}

sub keys_in
{
	my ($self, $database) = @_;
	my ($customers, $orders, $parcels) = @{ $self->{tables} };

	return $self->sql("SELECT c.id, o.id, p.id FROM $customers c
		FULL JOIN $orders o ON o.customer_id = c.id FULL JOIN $parcels p ON p.order_id = o.id
		ORDER BY p.id DESC", $database);
}

# Runs the skeleton's program on empty tables.
sub check_keys
{
	my ($self, $database, @command) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	my $printed = $self->run(@command, @KEYS);
	my $stored = $self->keys_in($database);
	my ($generated, $given) = map { [ split /\|/ ] } split /\n/, $stored;

	is($printed, "$stored\n", "$database: it reads every digit");
	is_deeply($given, \@KEYS, "$database: it writes every digit");
	is( $self->sql("SELECT $generated->[0] > 2 ^ 53, $generated->[1] = last_id FROM idgen_status", $database),
		't|t', "$database: the generated keys are idgen's");
	is( $self->sql(join(' UNION ALL ',
				map { "(SELECT pg_typeof(id) FROM $_ LIMIT 1)" } @{ $self->{tables} }), $database),
		"bigint\nsnowflake\nulid", "$database: the keys have the three types");
	return;
}

1;
