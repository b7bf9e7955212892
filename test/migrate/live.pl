# pg_idgen migrate beside an application.
use strict;
use warnings;

use IdgenNode;
use Migration;
use Test::More;

my $node = IdgenNode->create('live');

create_app($node);
as_app($node, 'CREATE TABLE t (id serial PRIMARY KEY); INSERT INTO t DEFAULT VALUES');
migrates($node, "the tables' owner migrates them");
cmp_ok(as_app($node, 'INSERT INTO t DEFAULT VALUES RETURNING id'), '>', 2**32, 'a new key is a Snowflake');

done_testing();
