-- Built by make from the files in sql/upgrade, and those in sql/extension that are new since 0.1.0.
\echo Use "ALTER EXTENSION idgen UPDATE" to load this file. \quit

