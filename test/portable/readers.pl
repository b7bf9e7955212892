# Layout text and every reader have the same outcome in both editions, for random inputs that crowd around the limits.
use strict;
use warnings;

use Editions;
use List::Util qw(min shuffle);
use Test::More;

# IDGEN_ROWS makes a longer run.
my $ROWS = $ENV{IDGEN_ROWS} // 400;
my @PRESETS = qw(default js53 twitter discord instagram mastodon sonyflake sonyflake2 pgedge tsid snowid);
my ($FIRST_EPOCH, $LAST_EPOCH, $END_OF_TIME) = (-62135596800000, 253402300799999, 9200000000000000);
my $HIGHEST = ~0 >> 1;

my $editions = Editions->new;

sub pick { my (@choices) = @_; return $choices[ rand @choices ] }
sub below { my ($limit) = @_; return (int(rand 1 << 31) << 32 | int rand 1 << 32) % $limit }
sub rows { my ($make) = @_; return [ map { [ $make->() ] } 1 .. $ROWS ] }

# Settings that must not matter.
sub odd_settings
{
	return sprintf "SET TimeZone = '%s'; SET DateStyle = '%s'; SET IntervalStyle = %s",
	  pick(qw(Pacific/Kiritimati America/St_Johns Australia/Lord_Howe)),
	  pick('German', 'SQL, DMY', 'Postgres, MDY'), pick(qw(iso_8601 sql_standard));
}

sub two_digits
{
	my ($highest) = @_;
	return sprintf pick('%d', '%02d', '%02d'), pick(0, $highest, $highest + 1, (1 + below($highest)) x 9);
}

sub typed_date
{
	my $date = join pick('-', '-', '/'), pick(qw(0000 0001 1900 1969 2000 2024 2025 9999)),
	  pick(2, two_digits(12)), pick(29, two_digits(31), two_digits(31));
	my $time = pick('T', 't', ' ', 'T ', '  ') . two_digits(23) . ':' . two_digits(59);
	my $seconds = ':' . two_digits(59) . pick('', '', qw(. .5 .05 .123 .120000 .1234));
	my $offset = pick('+', '-') . two_digits(15) . pick('', pick('', ':') . two_digits(59));

	return $date . pick('', $time, ($time . $seconds) x 2) . pick('', '', ' ') . pick('', qw(Z utc GMT), ($offset) x 3);
}

sub typed_unix_time
{
	my $number = pick(0, $FIRST_EPOCH, $LAST_EPOCH, -62135596800, 253402300799, $HIGHEST, below(10**(1 + below(16))));
	my $separator = pick('', '', split //, ",._' ");

	return ($number + pick(-1, 0, 0, 1)) =~ s/(?<=\d)(?=(\d{3})+$)/$separator/gr . pick('', '', ' s', qw(ms s sec MIN));
}

sub typed_layout
{
	my %values = (
		epoch => pick(typed_date(), typed_date(), typed_unix_time()),
		tick => pick(qw(0 1 7 010 60 60000 60001 1ms 10ms 1s 60sec 1min 2min), '10 ms'),
		time => pick(0, 63, 64, (1 + below(41)) x 9),
		machine => pick(-1, '-0', 31, 32, (below(11)) x 12),
		region => pick(0, below(6)),
		sequence => pick(31, 32, (below(13)) x 9),
		order => pick(qw(machine-sequence sequence-machine)));
	my @keys = grep { rand() < ($_ eq 'epoch' ? 0.7 : 0.3) } shuffle sort keys %values;
	my @pairs = map { $_ . pick('=', '=', ' = ') . sprintf pick('%s', '%s', "'%s'", '"%s"'), $values{$_} } @keys;
	my $text = join pick(' ', ',', ', ', ';', "\r\n\t"), pick('', pick(@PRESETS)), @pairs;

	return pick($text, $text, uc $text);
}

sub mutated
{
	my ($text) = @_;
	my @characters = split //, "=,; '\":-+./_019tzs\\%(\x7f\x01";
	my $insert = pick('', @characters, 'time=4 ', ' ' x (1000 - length $text), ' ' x 1000);

	substr $text, below(1 + length $text), pick(0, 1, 1, 5), $insert;
	return $text;
}

# The strays lie at the ends of the runs of characters that have a stand-in.
sub pasted
{
	my ($text) = @_;
	my @strays = map { hex } qw(9 d a0 ab ad bb 2000 200f 2010 2015 2018 201b 201c 201f 2028 202f 205f 2069 2212 3000
	  feff ff01 ff5e 1f600);

	$text =~ s/([!-~])/rand() < 0.1 ? chr(ord($1) - ord('!') + 0xff01) : $1/ge;
	$text =~ s/ /pick(' ', "\x{a0}", "\x{200b}", "\x{3000}")/ge;
	$text =~ s/-/pick('-', "\x{2013}", "\x{2212}")/ge;
	substr $text, pick(0, below(1 + length $text)), 0, chr(pick(@strays) + pick(-1, 0, 1)) if rand() < 0.4;
	$text = sprintf pick('(%s)', '[%s]', '{ %s }', '<%s>', '`%s`', "\x{201c}%s\x{201d}", "\x{feff}%s\n", '(%s'), $text
	  for 1 .. below(3);
	return $text;
}

my %texts = (
	typed => \&typed_layout,
	mutated => sub { mutated(typed_layout()) },
	pasted => sub { pasted(typed_layout()) });
$editions->agree(
	"$_ layouts",
	columns => [ typed => 'text' ],
	rows => rows($texts{$_}),
	expression => 'snowflake_layout(typed)',
	settings => odd_settings()) for sort keys %texts;

sub random_layout
{
	my %layout = (
		epoch => pick($FIRST_EPOCH, $LAST_EPOCH, -1, 946684800000, $FIRST_EPOCH + below($LAST_EPOCH - $FIRST_EPOCH)),
		tick => pick(1, 1, 7, 10, 60000, 1 + below(60000)),
		machine => pick(0, 31, below(12), below(32)),
		sequence => pick(0, 31, below(12), below(32)),
		order => pick(qw(machine-sequence sequence-machine)));

	$layout{region} = below($layout{machine} + 1);
	$layout{time} = 63 - $layout{machine} - $layout{sequence};
	$layout{time} = pick($layout{time}, 1 + below($layout{time}));
	return \%layout;
}

sub text_of
{
	my ($layout) = @_;
	return join ' ', map { "$_=$layout->{$_}" . ($_ eq 'epoch' ? 'ms' : '') } sort keys %$layout;
}

sub some_tick
{
	my ($layout) = @_;
	use integer;
	my $final = min((1 << $layout->{time}) - 1, ($END_OF_TIME - $layout->{epoch}) / $layout->{tick});

	return pick(-1, 0, 1, below($final), below($final), $final - 1, $final, $final + 1);
}

sub some_id
{
	my ($layout) = @_;
	use integer;
	my $size = 1 << ($layout->{machine} + $layout->{sequence});

	return pick(undef, $HIGHEST, -$HIGHEST - 1, (some_tick($layout) * $size + pick(0, below($size), $size - 1)) x 17);
}

sub some_field
{
	my ($bits) = @_;
	return pick(undef, -1, min(1 << $bits, 2**31 - 1), (0, below(1 << $bits), (1 << $bits) - 1) x 6);
}

# A time as a Julian day, which needs no calendar.
sub time_near
{
	my ($layout, $tick) = @_;
	use integer;
	my $ms = $layout->{epoch} + $tick * $layout->{tick} + 2440588 * 86400000;
	my $us = $ms % 86400000 * 1000 + pick(-1, 0, 0, 1, 999, below($layout->{tick} * 1000)) + 86400000000;
	my $day = $ms / 86400000 + $us / 86400000000 - 1;

	$us %= 86400000000;
	return sprintf 'J%d %02d:%02d:%02d.%06d+00', $day, $us / 3600000000, $us / 60000000 % 60, $us / 1000000 % 60,
	  $us % 1000000;
}

sub some_time
{
	my ($layout, $tick) = @_;
	return pick(undef, '-infinity', 'infinity', '4714-11-24 00:00+00 BC', '294276-12-31 23:59:59.999999+00')
	  if rand() < 0.2;
	return time_near($layout, $tick // some_tick($layout));
}

# The ID and the bounds are often of the same tick.
sub reader_row
{
	my ($layout) = @_;
	my $tick = some_tick($layout);
	my $id = do { use integer; $tick << ($layout->{machine} + $layout->{sequence}) };

	return pick(undef, (text_of($layout)) x 40), pick($id, some_id($layout)),
	  some_time($layout, $tick), some_time($layout, pick($tick, undef)), pick(qw<[) [] () (]>),
	  some_field($layout->{machine}), some_field($layout->{sequence});
}

my $RANGE = 'CASE WHEN at > other THEN tstzrange(other, at, ends)
	WHEN id IS NOT NULL THEN tstzrange(at, other, ends) END';
my %ARGUMENTS = (
	decode => 'id',
	time => 'id',
	floor => 'at',
	compose => 'at, machine_id, sequence',
	first => $RANGE,
	last => $RANGE,
	during => "id, $RANGE");

sub readers_agree
{
	my ($name, $last_argument, $rows) = @_;

	$editions->agree(
		"snowflake_$_ $name",
		columns => [qw(layout text id bigint at timestamptz other timestamptz ends text machine_id int sequence int)],
		rows => $rows,
		expression => "snowflake_$_($ARGUMENTS{$_}$last_argument)",
		settings => odd_settings()) for sort keys %ARGUMENTS;
	return;
}

readers_agree('with a layout', ', layout::snowflake_layout', rows(sub { reader_row(random_layout()) }));

my %own = (epoch => 1409529600123, tick => 7, time => 39, machine => 9, region => 2, sequence => 8,
	order => 'sequence-machine');
$editions->{extension}->append_conf('postgresql.conf', "idgen.layout = '${\ text_of(\%own)}'");
$editions->{extension}->restart;
$editions->{portable}->sql("SELECT idgen_configure('${\ text_of(\%own)}')");
readers_agree('with none', '', rows(sub { reader_row(\%own) }));

$editions->agree(
	'snowflake_shard',
	columns => [ id => 'bigint', shards => 'integer' ],
	rows => rows(sub { some_id(random_layout()), pick(undef, -1, 0, 1, 2, 2**31 - 1, below(100), below(2**31)) }),
	expression => 'snowflake_shard(id, shards)');

done_testing();
