-- Built by make from the files in sql/extension.
\echo Use "CREATE EXTENSION idgen" to load this file. \quit

